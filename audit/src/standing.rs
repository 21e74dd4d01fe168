//! From the ledger's facts to each finding's status.

use std::cmp::Reverse;
use std::collections::HashMap;

use fixseal_project::{Home, Project, ScanSettings};
use fixseal_proof::Record;
use fixseal_reproducer::Outcome;
use fixseal_scanner::{Files, Severity};

use crate::claim::{Claim, assertions};
use crate::footprint::Footprint;
use crate::ledger::{Entry, Ledger};
use crate::proposal::{Placement, Proposal};
use crate::suppression::Suppressions;
use crate::survey::Source;
use crate::{Cleared, Finding, Fix, Location, Report, Result, Status};

/// A ledger beside the project as it is now.
pub(crate) struct Standings<'a> {
    ledger: &'a Ledger,
    files: &'a dyn Files,
    suppressions: Suppressions<'a>,
    /// By id: each proof that a finding points to, or why it counts for nothing.
    proofs: HashMap<&'a str, Result<Proven, String>>,
}

struct Proven {
    claim: Claim,
    record: Record,
    /// Of the files that it is about.
    now: Footprint,
}

impl Proven {
    fn placement(&self) -> Placement {
        let Claim { before, after, proposal, .. } = &self.claim;
        // The project may have a fix's failing test before it has the fix.
        let with_tests = before.taking(after, proposal.parts.iter().filter_map(|part| part.test.as_deref()));
        if self.now == with_tests { Placement::Pending } else { Placement::of(&self.now, before, after) }
    }

    fn names(&self, entry: &Entry) -> bool {
        self.record.findings.iter().any(|fingerprint| fingerprint == entry.fingerprint())
    }
}

impl<'a> Standings<'a> {
    pub(crate) fn new(
        ledger: &'a Ledger,
        files: &'a dyn Files,
        settings: &'a ScanSettings,
        project: &Project,
        home: &Home,
    ) -> Result<Self> {
        let attempts = ledger.findings.iter().filter_map(|entry| entry.attempt.as_ref());
        let ids: Vec<&str> = attempts.filter(|it| it.problem.is_none()).map(|it| it.proof_id.as_str()).collect();
        let trusted = if ids.is_empty() { Vec::new() } else { home.trusted_keys()? };
        let mut proofs = HashMap::new();
        for id in ids {
            proofs.entry(id).or_insert_with(|| {
                let (claim, record) = Claim::proven(project, id, &trusted)?;
                Ok(Proven { now: claim.about.footprint(files, settings), claim, record })
            });
        }
        Ok(Self { ledger, files, suppressions: Suppressions::of(settings), proofs })
    }

    pub(crate) fn report(&self, fail_on: Severity) -> Report {
        let (mut findings, mut cleared) = (Vec::new(), Vec::new());
        for entry in &self.ledger.findings {
            match (self.finding(entry), &entry.sighting.trial) {
                (Some(finding), _) => findings.push(finding),
                (None, Some(Outcome::Cleared { reason })) if entry.present => cleared.push(Cleared {
                    id: entry.sighting.finding.id.clone(),
                    finding_id: entry.finding_id,
                    location: Location::of(&entry.sighting.finding),
                    object: entry.sighting.finding.object.clone(),
                    reason: reason.clone(),
                }),
                (None, _) => {}
            }
        }
        findings.sort_by_key(|finding| (Reverse(finding.severity), finding.finding_id));
        let databases = self.ledger.databases.clone();
        Report { cleared, databases, ..Report::new(findings, self.ledger.all_skipped(), fail_on) }
    }

    /// The fix that a proof verifies, as it was signed, and whether the project has it.
    pub(crate) fn verified(&self, entry: &Entry) -> Option<(&Proposal, bool)> {
        let proven = self.proven(entry).filter(|proven| proven.placement() != Placement::Elsewhere)?;
        Some((&proven.claim.proposal, proven.placement() == Placement::Applied))
    }

    /// `None` once it is no longer listed.
    pub(crate) fn finding(&self, entry: &Entry) -> Option<Finding> {
        let verified = self.verified(entry);
        let is_seen = entry.present && !entry.sighting.is_cleared();
        // The last scan vouches only for the fix that it saw.
        let edited_file = self.edited_since_scan(entry).filter(|_| verified.is_none() && !is_seen);
        let is_in_project = verified.map_or(is_seen || edited_file.is_some(), |(_, applied)| !applied);
        let judged = match (&entry.evidence, &entry.review) {
            (Some(_), _) => Status::Confirmed,
            (None, Some(review)) => review.status(),
            (None, None) => Status::Open,
        };
        let fix = self.fix(entry).filter(|fix| {
            // An old fix says nothing about a hole that has been opened again since.
            let is_spent = is_seen && (fix.edited || fix.applied && self.proven(entry).is_some());
            verified.is_some() || (judged != Status::Suppressed && !is_spent)
        });
        if !is_in_project && !fix.as_ref().is_some_and(|fix| fix.applied || fix.edited) {
            return None;
        }
        let suppression = self.suppressions.reason(&entry.sighting.finding).filter(|_| is_in_project);
        let status = match (suppression, verified, &fix) {
            (Some(_), ..) => Status::Suppressed,
            (None, Some(_), _) => Status::Verified,
            (None, None, Some(_)) => Status::FixProposed,
            (None, None, None) => judged,
        };
        let (reproduced, evidence) = match &entry.sighting.trial {
            _ if verified.is_some() || !is_in_project => (entry.evidence.is_some(), entry.evidence.clone()),
            Some(Outcome::Reproduced { evidence }) => (true, Some(evidence.clone())),
            Some(Outcome::Observed { evidence }) => (false, Some(evidence.clone())),
            _ => (false, None),
        };
        Some(Finding {
            status,
            reproduced,
            review: entry.review.clone(),
            proof_id: entry.attempt.as_ref().filter(|_| fix.is_some()).map(|attempt| attempt.proof_id.clone()),
            active: is_in_project && status != Status::Suppressed,
            evidence,
            decision: entry.decision.clone().filter(|_| fix.is_none()),
            fix,
            suppression: suppression.map(str::to_owned),
            note: match edited_file {
                Some(file) => Some(format!(
                    "Its fix was applied, and {file} has changed since the last scan. It counts until the next."
                )),
                None if verified.is_some() => proof_note(entry),
                None => note(entry).filter(|_| is_in_project),
            },
            database: entry.sighting.database.clone(),
            ..Finding::unrecorded(entry.finding_id.0, entry.sighting.finding.clone(), None)
        })
    }

    /// A file of the applied fix that is no longer as the last scan saw it.
    fn edited_since_scan(&self, entry: &Entry) -> Option<String> {
        let (scanned, proposal) = (entry.applied_as.as_ref()?, self.ledger.proposal_of(entry)?);
        let now = proposal.footprint(self.files);
        now.difference(scanned).filter(|_| proposal.placement(self.files) != Placement::Applied).map(str::to_owned)
    }

    fn proven(&self, entry: &Entry) -> Option<&Proven> {
        let proof = self.proofs.get(entry.attempt.as_ref()?.proof_id.as_str())?;
        proof.as_ref().ok().filter(|proven| proven.names(entry))
    }

    fn fix(&self, entry: &Entry) -> Option<Fix> {
        let verified = self.verified(entry);
        let unverified =
            || self.ledger.proposal_of(entry).map(|it| (it, it.placement(self.files) == Placement::Applied));
        let (proposal, applied) = verified.or_else(unverified)?;
        let part = proposal.part(entry.fingerprint())?.clone();
        let record = self.proven(entry).filter(|_| verified.is_some()).map(|proven| &proven.record);
        let [fixed_tests, allow_tests] = match (record, &part.test) {
            (Some(record), Some(test)) => assertions(record, test),
            _ => Default::default(),
        };
        let [patch, test_patch] = proposal.patch_files();
        let others = proposal.parts.iter().filter(|other| other.fingerprint != part.fingerprint);
        let edited = verified.is_none() && !applied && entry.applied_as.is_some();
        Some(Fix {
            edited,
            lapsed: verified.is_none() && entry.attempt.as_ref().is_some_and(|attempt| attempt.problem.is_none()),
            shared_with: others.map(|other| other.finding_id).collect(),
            summary: part.summary,
            author: proposal.author.clone(),
            tokens: proposal.tokens,
            applied,
            files: part.files,
            diff: part.diff,
            test: part.test,
            patch,
            test_patch,
            fixed_tests,
            allow_tests,
            caveats: record.map(|record| record.judgement.caveats.clone()).unwrap_or_default(),
            problem: if verified.is_some() { None } else { self.problem(entry, applied || edited) },
        })
    }

    fn problem(&self, entry: &Entry, applied: bool) -> Option<String> {
        let attempt = entry.attempt.as_ref()?;
        attempt.problem.clone().or_else(|| match self.proofs.get(attempt.proof_id.as_str())? {
            Err(problem) => Some(problem.clone()),
            Ok(proven) if !proven.names(entry) => Some("Its proof is about another finding.".to_owned()),
            Ok(Proven { claim, now, .. }) => {
                let file = now.difference(if applied { &claim.after } else { &claim.before })?;
                Some(format!("It was proven, but {file} has changed since."))
            }
        })
    }
}

fn proof_note(entry: &Entry) -> Option<String> {
    let Source::Imported(tool) = &entry.sighting.source else { return None };
    Some(format!("The proof rests on the tests alone: fixseal cannot run {tool}. For its view, import a new report."))
}

fn note(entry: &Entry) -> Option<String> {
    const AGAIN: &str = "`fixseal scan --reproduce` tries it again.";
    let is_doubted = entry.review.as_ref().is_some_and(|review| review.status() != Status::Confirmed);
    match (&entry.sighting.trial, &entry.evidence) {
        (Some(Outcome::NotTested { cause }), _) if entry.sighting.database.is_none() => {
            Some(format!("Not reproduced: {cause}"))
        }
        (Some(Outcome::NotTested { cause }), _) => Some(format!("Not tested in the sandbox: {cause}")),
        (None, _) if entry.sighting.source == Source::Sandbox => {
            Some(format!("Only the sandbox showed this, and the database has changed since. {AGAIN}"))
        }
        (_, Some(_)) if is_doubted => Some("It was reproduced, so the model's verdict does not count.".to_owned()),
        (None, Some(_)) if entry.sighting.database.is_none() => {
            Some(format!("It was reproduced, and its code or the database has changed since. {AGAIN}"))
        }
        (None, Some(_)) => Some(format!("It was reproduced, and the database has changed since. {AGAIN}")),
        _ => None,
    }
}
