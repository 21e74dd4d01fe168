//! Runs a proof again, and compares what the two runs showed.

use std::collections::BTreeSet;

use fixseal_change::{Reading, Split};
use fixseal_project::{Patch, Project, Tree, UserSettings};
use fixseal_proof::{Evidence, Outcome, PublicKey, Record, Scope, Stage, TestFacts, Verdict};
use fixseal_runners::Setup;
use serde::Serialize;

use crate::left_out::without;
use crate::patches::{FIX_PATCH, HOLDOUT_PATCH, TEST_PATCH};
use crate::plan::{layout, limits, new_id};
use crate::{Error, Plan, Result, StoredProof};

/// How a replay compares with the proof that it repeats.
#[derive(Debug, Serialize)]
pub struct Replay {
    /// The id of that proof.
    pub of: String,
    pub recorded_verdict: Verdict,
    /// The verdict is the same, and there are no differences.
    pub matches: bool,
    pub differences: Vec<Difference>,
}

/// A test that fared otherwise in the replay.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub test: String,
    pub stage: Stage,
    pub recorded: Option<Outcome>,
    pub replayed: Option<Outcome>,
}

impl StoredProof {
    /// Verifies the proof, finds its base tree in the project and plans the same runs.
    /// The limits and the network stay the user's own: a proof cannot loosen them.
    pub fn replay_plan(&self, project: &Project, trusted: &[PublicKey], user: &UserSettings) -> Result<Plan> {
        self.verify(trusted)?;
        let record = &self.record;
        let base = self.find_base(project)?;
        let before = self.apply(TEST_PATCH, &base)?;
        let after = self.apply(FIX_PATCH, &before)?;
        if (before.digest(), after.digest()) != (record.trees.before, record.trees.after) {
            return Err(Error::Unreplayable("its patches do not lead to the trees that it records".to_owned()));
        }
        let holdout = self.patch(HOLDOUT_PATCH)?.map(|patch| patch.apply(&after)).transpose()?;

        let recorded: Setup = serde_json::from_value(record.setup.clone())
            .map_err(|error| Error::Unreplayable(format!("this fixseal cannot read its setup ({error})")))?;
        let limits = limits(user, Some(recorded.limits.seconds))?;
        let setup = Setup { limits, allow_install_network: user.allow_install_network, ..recorded };
        let layout = layout(&record.test_paths, &record.evidence.commands)?;
        let reading = Reading::of(Split::recorded(base, before, after, layout), holdout);
        let patches = record.files.keys().filter(|name| name.ends_with(".patch"));
        let (id, created_at) = new_id();
        Ok(Plan {
            id,
            created_at,
            setup,
            policy: record.policy.clone(),
            evidence: Evidence {
                change: reading.change_facts(),
                tests: TestFacts::default(),
                runs: Vec::new(),
                ..record.evidence.clone()
            },
            reading,
            base_commit: record.base_commit.clone(),
            left_out: record.left_out.clone(),
            findings: record.findings.clone(),
            refusal: record.refusal.clone(),
            test_paths: record.test_paths.clone(),
            patches: patches.map(|name| Ok((name.clone(), self.file(name)?))).collect::<Result<_>>()?,
        })
    }

    pub fn compare(&self, replayed: &Record) -> Replay {
        let (recorded_verdict, differences) =
            (self.record.judgement.verdict, Difference::between(&self.record, replayed));
        let matches = recorded_verdict == replayed.judgement.verdict && differences.is_empty();
        Replay { of: self.record.id.clone(), recorded_verdict, matches, differences }
    }

    /// The working tree with neither, one or both of the patches undone, or else the recorded commit.
    fn find_base(&self, project: &Project) -> Result<Tree> {
        let record = &self.record;
        let mut tree = without(&self.working_tree(project)?, &record.left_out);
        for (name, result) in [(FIX_PATCH, record.trees.after), (TEST_PATCH, record.trees.before)] {
            if tree.digest() == result
                && let Some(patch) = self.patch(name)?
            {
                // A deletion may not record what it deleted, and then only the commit can help.
                tree = patch.revert(&tree).unwrap_or(tree);
            }
        }
        let committed = || Some(without(&project.tree_at(record.base_commit.as_ref()?).ok()?, &record.left_out));
        let is_base = |tree: &Tree| tree.digest() == record.trees.base;
        Some(tree).filter(is_base).or_else(|| committed().filter(is_base)).ok_or_else(|| {
            let place = match &record.base_commit {
                Some(commit) => format!("commit {commit}, with any work that was uncommitted then"),
                None => "the files that it was made from".to_owned(),
            };
            Error::Unreplayable(format!(
                "{} does not hold its base tree; run this in a folder that has {place}",
                project.root().display()
            ))
        })
    }

    fn patch(&self, name: &str) -> Result<Option<Patch>> {
        self.record.files.contains_key(name).then(|| Ok(Patch::parse(self.file(name)?)?)).transpose()
    }

    fn apply(&self, name: &str, tree: &Tree) -> Result<Tree> {
        self.patch(name)?.map_or_else(|| Ok(tree.clone()), |patch| patch.apply(tree).map_err(Error::in_patch(name)))
    }
}

impl Difference {
    /// Compares the tests that the repeats of each side agree on. As in a verdict, a test that did not get to
    /// run, or whose name differs in each run, is no difference.
    fn between(recorded: &Record, replayed: &Record) -> Vec<Self> {
        let mut differences = Vec::new();
        let sides = [(Stage::Before, Scope::Tests), (Stage::After, Scope::Tests), (Stage::After, Scope::Suite)];
        for (stage, scope) in sides {
            let [old, new] = [recorded, replayed].map(|record| record.evidence.observations(stage, scope));
            let names: BTreeSet<_> = old.iter().chain(&new).flat_map(|run| run.tests.keys()).collect();
            for name in names {
                let agreed = |runs: &[&fixseal_proof::Observation]| {
                    let outcome = runs.first()?.outcome(name);
                    let had_its_chance = outcome.is_some() || runs.iter().all(|run| run.finished());
                    (had_its_chance && runs.iter().all(|run| run.outcome(name) == outcome)).then_some(outcome)
                };
                if let (Some(recorded), Some(replayed)) = (agreed(&old), agreed(&new))
                    && recorded != replayed
                {
                    differences.push(Self { test: name.clone(), stage, recorded, replayed });
                }
            }
        }
        differences
    }
}
