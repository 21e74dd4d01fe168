//! Tries each way to close a hole in the lab, and offers the best that does no harm.

use std::collections::{BTreeMap, BTreeSet};

use fixseal_project::{RelPath, Tree};
use fixseal_runners::SqlScript;
use fixseal_scanner::database::model::{Name, Operation};
use fixseal_scanner::database::{Database, Hole};
use fixseal_scanner::{Finding, Severity};
use jiff::Timestamp;

use super::Change;
use crate::attempt::{Attempt, Caller, Response};
use crate::bench::Bench;
use crate::error::{Error, Result};
use crate::report::{Fix, Outcome, Remedy, Reproduction};
use crate::sql::distinct;

/// A request, and whether it must get through.
pub(super) type Expectation = (Attempt, bool);

pub(crate) struct Workshop {
    pub(super) bench: Bench,
    pub(super) tree: Tree,
    pub(super) database: Database,
    /// Those whose access happened, by fingerprint.
    findings: BTreeMap<String, Finding>,
    /// What the test of each fix that was written expects, by the test's path.
    offered: BTreeMap<RelPath, Vec<Expectation>>,
    /// The same for the fixes that were adopted, with the tables behind each.
    promised: Vec<(BTreeSet<Name>, Vec<Expectation>)>,
}

impl Workshop {
    pub(crate) fn new(bench: Bench, tree: Tree, database: Database, reproduction: &Reproduction) -> Self {
        let shown = reproduction
            .findings
            .iter()
            .filter(|it| matches!(it.outcome, Outcome::Reproduced { .. } | Outcome::Observed { .. }));
        let findings = shown.map(|it| (it.finding.fingerprint.clone(), it.finding.clone())).collect();
        Self { bench, tree, database, findings, offered: BTreeMap::new(), promised: Vec::new() }
    }

    pub(crate) fn fix(&mut self, fingerprint: &str, now: Timestamp) -> Result<Remedy> {
        let Some((finding, hole)) = self.findings.get(fingerprint).and_then(|it| Some((it, it.hole.as_ref()?))) else {
            return Ok(Remedy::NotReproduced);
        };
        let bench = &self.bench;
        let mut attacks = bench.successful(bench.plan(hole)?.attacks)?;
        if attacks.is_empty() {
            return Ok(if self.promised.is_empty() { Remedy::NotReproduced } else { Remedy::AlreadyClosed });
        }
        for other in self.findings.values().filter(|it| it.fingerprint != fingerprint && it.severity >= Severity::High)
        {
            if let Some(other) = other.hole.as_ref().filter(|other| share_a_policy(hole, other)) {
                attacks.extend(bench.successful(bench.plan(other)?.attacks)?);
            }
        }
        let draft = bench.draft(hole, &attacks, &self.tree)?;
        let expecting = |attempts: Vec<Attempt>, wanted| attempts.into_iter().map(move |it| (it, wanted));
        let attacks = distinct([attacks, bench.successful(draft.forbidden)?].concat());
        let mut tested: Vec<Expectation> =
            expecting(attacks, false).chain(expecting(bench.successful(draft.rightful)?, true)).collect();
        let mut expected = tested.clone();
        expected.extend(expecting(bench.successful(draft.unchanged)?, true).chain(self.surroundings(hole)?));

        let (welcome, mut objection, mut best) =
            (bench.successful(draft.welcome)?, None, None::<(Change, Vec<Attempt>)>);
        for change in distinct(draft.changes) {
            if best.as_ref().is_some_and(|(_, kept)| kept.len() == welcome.len()) {
                break;
            }
            if let Some(why) = bench.objection(&change.sql, &expected, tested.len())? {
                objection.get_or_insert(why);
                continue;
            }
            let responses = welcome.iter().zip(bench.session.attempt_all(Some(&change.sql), &welcome)?);
            let kept: Vec<Attempt> = responses.filter(|(_, it)| it.happened()).map(|(it, _)| it.clone()).collect();
            if best.as_ref().is_none_or(|(_, most)| kept.len() > most.len()) {
                best = Some((change, kept));
            }
        }
        if let Some((change, kept)) = best {
            tested.extend(expecting(kept, true));
            let (test, migration) =
                (self.test_file(finding, &change.sql, &mut tested)?, self.migration_file(finding, &change, now)?);
            self.offered.insert(test.path.clone(), tested);
            return Ok(Remedy::Fix(Fix { summary: self.summary(&change), migration, test }));
        }
        let objection = objection.map(|it| format!(" The obvious fix was tried, and {it}.")).unwrap_or_default();
        Ok(Remedy::Decide { question: draft.question + &objection, test: self.test_file(finding, "", &mut tested)? })
    }

    pub(crate) fn adopt(&mut self, fix: &Fix) -> Result<()> {
        let script = SqlScript::new(fix.migration.path.as_str(), &fix.migration.text);
        let failures = self.bench.session.apply(&[script])?;
        self.bench.refresh()?;
        if let Some(failure) = failures.into_iter().next() {
            return Err(Error::StaleFix(failure.error));
        }
        self.tree = fix.test.added_to(&fix.migration.added_to(&self.tree));
        self.database.files.push(fix.migration.path.as_str().to_owned());
        let expected = self.offered.remove(&fix.test.path).unwrap_or_default();
        let statements: String = expected.iter().map(|(it, _)| format!("{}\n", it.statement)).collect();
        self.promised.push((self.bench.tables_behind(&statements).into_iter().cloned().collect(), expected));
        Ok(())
    }

    /// What a fix must leave as it is: strangers stay out of the table and of those that depend on it,
    /// owners keep the use of the latter, and the tests of earlier fixes keep passing.
    fn surroundings(&self, hole: &Hole) -> Result<Vec<Expectation>> {
        let (bench, object) = (&self.bench, hole.object());
        let dependents = bench.catalogue.dependents(&object);
        let (mut strangers, mut owners) = (Vec::new(), Vec::new());
        for row in dependents
            .iter()
            .chain([&object])
            .flat_map(|table| bench.world.targets(table))
            .filter(|it| it.table != Name::auth_users())
        {
            strangers.extend(bench.accesses(&Caller::STRANGERS, row, &Operation::ALL)?);
            if row.table != object {
                owners.extend(bench.accesses(&[Caller::User(row.owner)], row, &Operation::ALL)?);
            }
        }
        let mut expected: Vec<Expectation> = bench.unsuccessful(strangers)?.into_iter().map(|it| (it, false)).collect();
        expected.extend(bench.successful(owners)?.into_iter().map(|it| (it, true)));
        let touched: BTreeSet<&Name> =
            bench.catalogue.tables_in(&object.quoted()).iter().map(|it| &it.name).chain(&dependents).collect();
        let related = self.promised.iter().filter(|(tables, _)| touched.iter().any(|it| tables.contains(it)));
        expected.extend(related.flat_map(|(_, promises)| promises.iter().cloned()));
        Ok(expected)
    }
}

/// Such holes get one fix, so that the policy is rewritten once.
fn share_a_policy(one: &Hole, other: &Hole) -> bool {
    match (one, other) {
        (Hole::Bucket { policies, .. }, Hole::Bucket { policies: others, .. })
        | (Hole::OpenPolicy { policies, .. }, Hole::OpenPolicy { policies: others, .. }) => {
            one.object() == other.object() && policies.iter().any(|it| others.contains(it))
        }
        _ => false,
    }
}

impl Bench {
    /// Why `change` will not do, as a clause. The first `tested` go into a test, where an error is no refusal.
    fn objection(&self, change: &str, expected: &[Expectation], tested: usize) -> Result<Option<String>> {
        let attempts: Vec<Attempt> = expected.iter().map(|(attempt, _)| attempt.clone()).collect();
        let responses = self.session.attempt_all(Some(change), &attempts)?;
        let mut wrong = expected.iter().zip(responses).enumerate().filter(|(place, ((_, wanted), response))| {
            *wanted != response.happened() || *place < tested && matches!(response, Response::Failed(_))
        });
        Ok(wrong.next().map(|(_, ((attempt, wanted), response))| {
            if let Response::Failed(error) = &response {
                return format!("then the database reported an error ({error})");
            }
            let error = response.error().map(|it| format!(" ({it})")).unwrap_or_default();
            format!(
                "then {} could {} {}{error}",
                attempt.who.name(),
                if *wanted { "no longer" } else { "still" },
                attempt.aim
            )
        }))
    }
}
