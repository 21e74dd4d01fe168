//! Has the reproducer write fixes, proves them, and applies those that hold.

use std::collections::BTreeSet;

use fixseal_project::{Mode, RelPath, Settings};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::claim::is_database_test;
use crate::job::Job;
use crate::own_fix::AUTHOR;
use crate::proposal::Part;
use crate::survey::Survey;
use crate::{Auditor, Decision, Error, Finding, FindingId, Report, Result, Rig, Status, proposal, trial};

/// The one finding to repair, in place of all that are reproduced.
#[derive(Serialize, Deserialize)]
pub(crate) struct Only {
    fingerprint: String,
    database: Option<String>,
}

impl Auditor {
    /// Scans, reproduces, and writes and proves a fix for each hole that was reproduced.
    /// With `apply`, the verified fixes and the failing tests of open decisions go into the project, all or none.
    pub async fn audit(&self, apply: bool, rig: &Rig) -> Result<Report> {
        let targets = self.repair(None, rig).await?;
        self.conclude(&targets, apply, rig)
    }

    /// The same for one finding, and the report is about it alone. A fix that it has already is proven, not replaced,
    /// unless fixseal wrote that fix and it has failed or is tied to other findings.
    pub async fn fix(&self, name: &str, apply: bool, rig: &Rig) -> Result<Report> {
        self.scan()?;
        let Finding { finding_id: id, status, fix, fingerprint, database, hole, breach, .. } = self.finding(name)?;
        let stands = |fix: &crate::Fix| {
            fix.applied || fix.author != AUTHOR || (fix.shared_with.is_empty() && fix.problem.is_none())
        };
        match fix.filter(stands) {
            _ if status == Status::Suppressed => {
                return Err(Error::WrongStatus { id, status, needs: "a suppressed finding takes no fix" });
            }
            Some(_) if status == Status::Verified => {}
            Some(_) => drop(self.verify(name, rig).await?),
            None if hole.is_none() && breach.is_none_or(|it| it.owner_filter.is_none()) => {
                return Err(Error::NotMechanical(id));
            }
            None => drop(self.repair(Some(Only { fingerprint, database }), rig).await?),
        }
        Ok(self.conclude(&[id], apply, rig)?.narrowed(|other, _| other == id))
    }

    /// Gives the findings that it worked on.
    pub(crate) async fn repair(&self, only: Option<Only>, rig: &Rig) -> Result<Vec<FindingId>> {
        self.store()?.read()?;
        if let Some(courier) = rig.courier() {
            return self.repair_on_server(only, courier, rig).await;
        }
        let wants_database = |root: &str| only.as_ref().is_none_or(|only| only.database.as_deref() == Some(root));
        let wants = |it: &Finding| only.as_ref().map_or(it.reproduced, |only| only.fingerprint == it.fingerprint);
        let base = self.project.snapshot()?;
        let settings = Settings::from_tree(&base)?.scan;
        let survey = Survey::of(&base, &settings);
        let mut worked_on = Vec::new();
        for (scanned, _) in survey.triable() {
            let root = &scanned.database.root;
            if !wants_database(root) {
                continue;
            }
            rig.step("Reproducing", &trial::title(&scanned.database));
            let job = Job { auditor: self, base: &base, scanned, settings: &settings, rig, now: Timestamp::now() };
            let (lab, trial) = job.open_lab().await?;
            let mut findings = self.scan_with(vec![trial], |_| {})?.findings;
            findings.retain(|it| it.active && it.database.as_ref() == Some(root) && wants(it));
            let ledger = self.ledger()?;
            let targets = findings.iter().map(|finding| ledger.find(&finding.fingerprint).cloned());
            Box::pin(job.run(lab, &targets.collect::<Result<Vec<_>>>()?)).await?;
            worked_on.extend(findings.iter().map(|finding| finding.finding_id));
        }
        let only = only.as_ref().map(|only| only.fingerprint.as_str());
        worked_on.extend(Box::pin(self.repair_apps(&base, &survey, only, rig)).await?);
        Ok(worked_on)
    }

    /// Whether a proof already verifies one fix of just these findings. The user may have read it, so it is kept.
    pub(crate) fn has_verified_fix(&self, parts: &[Part]) -> Result<bool> {
        let (ledger, present) = (self.ledger()?, self.present()?);
        let standings = present.standings(&ledger)?;
        let fingerprints = |parts: &[Part]| parts.iter().map(|part| part.fingerprint.clone()).collect::<BTreeSet<_>>();
        let is_covered = |part: &Part| {
            ledger.find(&part.fingerprint).ok().and_then(|entry| standings.verified(entry)).is_some_and(|(fix, _)| {
                fingerprints(&fix.parts) == fingerprints(parts) && fix.load(&self.project).is_ok()
            })
        };
        Ok(parts.iter().all(is_covered))
    }

    pub(crate) fn conclude(&self, targets: &[FindingId], apply: bool, rig: &Rig) -> Result<Report> {
        let written = if apply { self.apply(targets)? } else { Vec::new() };
        written.iter().for_each(|path| rig.step("Wrote", path));
        Ok(Report { written, ..self.scan()? })
    }

    /// Under the lock, so that two audits cannot each add their own migration for one hole.
    pub(crate) fn apply(&self, targets: &[FindingId]) -> Result<Vec<String>> {
        self.store()?.update(|ledger| {
            let present = self.present()?;
            let standings = present.standings(ledger)?;
            let now = self.project.snapshot()?;
            let mut tree = now.clone();
            // Two proofs about one database or one app say nothing about both fixes together.
            let mut fixed = BTreeSet::new();
            for entry in ledger.findings.iter().filter(|entry| targets.contains(&entry.finding_id)) {
                let app = entry.sighting.finding.breach.as_ref().map(|it| &it.entry.app);
                match (standings.verified(entry), standings.finding(entry).and_then(|finding| finding.decision)) {
                    (Some((proposal, false)), _) if fixed.insert((&entry.sighting.database, app)) => {
                        [_, tree] = proposal.sides(&proposal.load(&self.project)?, &tree)?;
                    }
                    // Nothing signs a decision, so it may move only a test, and only out of its own folder.
                    (None, Some(Decision { test, saved, .. }))
                        if !tree.contains(&test) && is_database_test(&test) && saved.starts_with(proposal::FOLDER) =>
                    {
                        let text = self.project.read(&RelPath::new(&saved)?)?;
                        tree.insert(RelPath::new(&test)?, fixseal_project::Entry::from_bytes(Mode::File, text));
                    }
                    _ => {}
                }
            }
            self.project.write_changes(&now, &tree)?;
            Ok(now.changed_paths(&tree).iter().map(RelPath::to_string).collect())
        })
    }
}
