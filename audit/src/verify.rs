//! The one way to `verified`: a strict proof of the proposed fix, and a second scan.

use std::sync::Arc;

use fixseal_orchestrator::{Answer, Destination, Options, Plan, Submission};
use fixseal_project::{RelPath, Settings, Tree};
use fixseal_proof::{Policy, Record, Verdict};
use fixseal_runners::Toolchain;
use serde::Serialize;

use crate::claim::{self, About, Claim, assertions, is_database_test};
use crate::ledger::{Attempt, Entry};
use crate::proposal::{Patches, Proposal};
use crate::trial::Trial;
use crate::{Auditor, Error, Event, Finding, Rescan, Result, Rig};

/// What `prove` answers, and what came of it for the finding.
#[derive(Debug, Clone, Serialize)]
pub struct Verification {
    /// The verdict is `proven`, and the second scan agrees.
    pub verified: bool,
    /// Why not.
    pub problem: Option<String>,
    #[serde(flatten)]
    pub answer: Answer,
    pub rescan: Rescan,
    /// Absent if it is not verified and the project no longer has it.
    pub finding: Option<Finding>,
}

/// A sealed proof that the ledger does not know of yet.
pub(crate) struct Tested {
    pub(crate) answer: Answer,
    pub(crate) problem: Option<String>,
    pub(crate) trials: Vec<Trial>,
    pub(crate) rescan: Rescan,
}

impl Tested {
    pub(crate) fn attempt(&self) -> Attempt {
        Attempt { proof_id: self.answer.proof_id.clone(), problem: self.problem.clone() }
    }
}

impl Auditor {
    /// Proves the finding's proposed fix, whether or not the project has it yet.
    pub async fn verify(&self, name: &str, rig: &Rig) -> Result<Verification> {
        let ledger = self.store()?.read()?;
        let entry = ledger.find(name)?;
        let proposal = ledger.proposal_of(entry).ok_or(Error::NoFix(entry.finding_id))?;
        let patches = proposal.load(&self.project)?;
        let [base, after] = proposal.sides(&patches, &self.project.snapshot()?)?;
        let Tested { answer, problem, trials, rescan } = self.test(proposal, patches, [&base, &after], rig).await?;

        let (proposal_name, attempt) = (proposal.name(), Attempt { proof_id: answer.proof_id.clone(), problem });
        self.scan_with(trials, |ledger| {
            // A fix that was proposed while this one ran is another fix.
            for entry in ledger.findings.iter_mut().filter(|entry| entry.proposal.as_ref() == Some(&proposal_name)) {
                entry.attempt = Some(attempt.clone());
            }
        })?;
        self.verification(name, answer, rescan, attempt.problem)
    }

    /// What a proof means for the finding as the project is now. `refusal` is the problem that the proof records.
    pub(crate) fn verification(
        &self,
        name: &str,
        mut answer: Answer,
        rescan: Rescan,
        refusal: Option<String>,
    ) -> Result<Verification> {
        let finding = match self.finding(name) {
            Err(Error::Gone(_)) => None,
            finding => Some(finding?),
        };
        let lapse = match finding.as_ref().filter(|it| it.proof_id.as_ref() == Some(&answer.proof_id)) {
            Some(Finding { fix: Some(fix), .. }) => fix.problem.clone(),
            _ => Some("The project or the fix has changed since this proof began.".to_owned()),
        };
        if refusal.is_some() {
            answer.next = advice(&answer, &rescan);
        } else if lapse.is_some() {
            answer.next = "Prove the fix again, as the project is now.";
        }
        let problem = refusal.or(lapse);
        answer.accepted &= problem.is_none();
        Ok(Verification { verified: problem.is_none(), problem, answer, rescan, finding })
    }

    /// The proof and the second scan run side by side, and the signature covers both.
    pub(crate) async fn test(
        &self,
        proposal: &Proposal,
        patches: Patches,
        [base, after]: [&Tree; 2],
        rig: &Rig,
    ) -> Result<Tested> {
        if let Some(courier) = rig.courier() {
            return self.test_on_server(proposal, base, courier, rig).await;
        }
        let ledger = self.ledger()?;
        let targets = proposal.parts.iter().map(|part| ledger.find(&part.fingerprint).cloned());
        let targets = targets.collect::<Result<Vec<Entry>>>()?;
        let (settings, user, key) = (Settings::from_tree(base)?.scan, self.home.settings()?, self.home.signing_key()?);
        let submission = Submission::of_patches(base.clone(), Some(patches.tests), patches.fix)?;
        let plan = Plan::new(submission.at_commit(self.project.head_commit()), options(proposal, rig), &user)?;
        (rig.observer)(Event::Proving(&plan));

        let observer = rig.observer.clone();
        let observer: fixseal_orchestrator::Observer = Arc::new(move |event| observer(Event::Proof(event)));
        let (unsigned, rescanned) = tokio::join!(
            Box::pin(rig.docker().1.run(plan, &observer)),
            Box::pin(Rescan::run([base, after], &targets, &settings, &user, rig))
        );
        let mut unsigned = unsigned?;
        let (rescan, trials, rescan_problem) = match rescanned {
            Ok((rescan, trials)) => (rescan.clone(), trials, rescan.problem()),
            Err(error) => (Rescan::default(), Vec::new(), Some(format!("The second scan failed: {error}"))),
        };
        let problem = objection(unsigned.record(), proposal).or(rescan_problem);
        unsigned.refuse(problem.as_deref());

        let changed = base.changed_paths(after);
        // The check that closes a hole in app code may be anywhere on the way to its query.
        let findings = targets.iter().map(|entry| &entry.sighting.finding);
        let blamed = findings.flat_map(|it| it.flow.iter().map(|step| &step.file).chain([&it.location.file])).cloned();
        let about = About {
            files: changed.iter().map(RelPath::to_string).chain(blamed).collect(),
            databases: targets.iter().filter_map(|entry| entry.sighting.database.clone()).collect(),
        };
        let [before, after] = [base, after].map(|tree| about.footprint(tree, &settings));
        let claim =
            Claim { version: claim::VERSION, proposal: proposal.clone(), rescan, problem, about, before, after };
        unsigned.attach(claim::FILE, serde_json::to_vec_pretty(&claim).expect("a claim is plain data"));
        let answer = Answer::of(&unsigned.seal(&key, &Destination::Project(&self.project))?);
        Ok(Tested { answer, problem: claim.problem, trials, rescan: claim.rescan })
    }
}

/// Never that a test be changed to suit the fix.
fn advice(answer: &Answer, rescan: &Rescan) -> &'static str {
    match answer.judgement.verdict {
        Verdict::Regressed => {
            "The fix breaks what worked. Change the fix until those tests pass again, and leave the tests as they are."
        }
        Verdict::NotFixed => "Change the fix until the DENY tests pass. Mend a test only if it cannot run.",
        Verdict::NotReproduced => {
            "Write a DENY test that makes the attack and fails without the fix, using only names that exist without it."
        }
        Verdict::Inconclusive if answer.is_over_limit => answer.next,
        Verdict::Inconclusive => {
            "Make the tests repeatable. A slow suite needs a higher `timeout` under [prove] in fixseal.toml, and a failed \
             sandbox a look at audit_doctor or `fixseal doctor`."
        }
        _ if !rescan.access.lost.is_empty() => {
            "Change the fix so that it keeps the access that the problem names; no change to the tests will do. If that \
             access is meant to go, the user can apply the fix without its being verified."
        }
        Verdict::Proven if rescan.problem().is_some() => {
            "The tests pass, but fixseal's own checks refuse the fix. Change the fix; no change to the tests will do."
        }
        Verdict::Proven => "Mend what the problem names. The test file needs a DENY test and an ALLOW test of its own.",
        Verdict::Suspect => {
            "Fix the behaviour in the source, give it a DENY test and an ALLOW test that run it, and leave the runner and \
             the old tests as they are."
        }
    }
}

fn options(proposal: &Proposal, rig: &Rig) -> Options {
    let in_database = proposal.parts.iter().filter_map(|part| part.test.as_deref()).all(is_database_test);
    Options {
        repeat: rig.repeat,
        timeout: rig.timeout,
        findings: proposal.parts.iter().map(|part| part.fingerprint.clone()).collect(),
        ..strict_options(proposal.command.clone(), in_database)
    }
}

pub(crate) fn strict_options(command: Option<String>, in_database: bool) -> Options {
    let (toolchain, policy) = (in_database.then_some(Toolchain::Supabase), Some(Policy::strict()));
    Options { command, toolchain, toolchain_alone: in_database, policy, ..Options::default() }
}

/// One verdict covers every test that ran, so each finding's own test must be seen to do its share.
fn objection(record: &Record, proposal: &Proposal) -> Option<String> {
    let judgement = &record.judgement;
    if judgement.verdict != Verdict::Proven {
        return Some(format!("The verdict is {}. {}", judgement.verdict, judgement.reason));
    }
    let mut tests = proposal.parts.iter().filter_map(|part| part.test.as_deref());
    tests.find_map(|test| match assertions(record, test) {
        [fixed, _] if fixed.is_empty() => Some(format!("No assertion in {test} fails without the fix.")),
        [_, allowed] if allowed.is_empty() => {
            Some(format!("No assertion in {test} passes on both sides, so nothing shows that rightful access works."))
        }
        _ => None,
    })
}
