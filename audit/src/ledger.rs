//! What `.audit/scan.json` holds: the facts about every finding that the project has had.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use fixseal_project::Tree;
use fixseal_reproducer::{Evidence, Outcome};
use fixseal_scanner::{Files, Skipped};
use serde::{Deserialize, Serialize};

use crate::footprint::Footprint;
use crate::own_fix::AUTHOR;
use crate::proposal::{Placement, Proposal};
use crate::survey::{Sighting, Source, Survey};
use crate::trial::Trial;
use crate::{DatabaseReport, Decision, Error, FindingId, Result, Review};

/// Enough for a database or a route as it is, as it was, and as a fix would leave it.
const TRIALS_KEPT: usize = 3;
/// A file that came with a repository cannot use up the numbers.
const MAX_INHERITED_ID: FindingId = FindingId(1_000_000);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) scanned_at: Option<jiff::Timestamp>,
    /// In the order of their ids. None is ever removed, so that one which comes back has its old id.
    pub(crate) findings: Vec<Entry>,
    pub(crate) skipped: Vec<Skipped>,
    /// By scanner: what its last import left out.
    #[serde(default)]
    pub(crate) not_imported: BTreeMap<String, Vec<Skipped>>,
    pub(crate) databases: Vec<DatabaseReport>,
    /// By name.
    pub(crate) proposals: BTreeMap<String, Proposal>,
    /// The newest first.
    pub(crate) trials: Vec<Trial>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) finding_id: FindingId,
    /// As it was last seen.
    #[serde(flatten)]
    pub(crate) sighting: Sighting,
    /// The last scan saw it.
    pub(crate) present: bool,
    /// From the last trial that reproduced it, on whatever files.
    pub(crate) evidence: Option<Evidence>,
    pub(crate) review: Option<Review>,
    pub(crate) decision: Option<Decision>,
    /// The name of its proposed fix.
    pub(crate) proposal: Option<String>,
    pub(crate) attempt: Option<Attempt>,
    /// Once the project has had that fix: the fix's files as the last scan saw them.
    pub(crate) applied_as: Option<Footprint>,
}

/// The last proof of a finding's fix. It only says where to look: the proof itself decides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) proof_id: String,
    pub(crate) problem: Option<String>,
}

impl Ledger {
    /// What can be taken from a stranger's file: the names, and where the proofs are.
    pub(crate) fn inherited(self) -> Self {
        let (mut ids, mut fingerprints) = (HashSet::new(), HashSet::new());
        let mut findings = Vec::new();
        for Entry { finding_id, sighting, attempt, .. } in self.findings {
            if finding_id <= MAX_INHERITED_ID
                && ids.insert(finding_id)
                && fingerprints.insert(sighting.finding.fingerprint.clone())
            {
                let attempt = attempt.map(|attempt| Attempt { problem: None, ..attempt });
                findings.push(Entry { attempt, ..Entry::new(finding_id, Sighting { trial: None, ..sighting }) });
            }
        }
        Self { findings, ..Self::default() }
    }

    /// The findings with their ids, and nothing that is known of them.
    pub(crate) fn names(self) -> Self {
        let mut names = self.inherited();
        names.findings.iter_mut().for_each(|entry| entry.attempt = None);
        names
    }

    /// Gives the findings that only the other ledger has their ids there, where those are free.
    pub(crate) fn take_names(&mut self, other: &Self) {
        for theirs in &other.findings {
            let last = self.findings.last().map_or(FindingId(0), |entry| entry.finding_id);
            if theirs.finding_id > last && self.find(theirs.fingerprint()).is_err() {
                self.findings.push(Entry::new(theirs.finding_id, Sighting { trial: None, ..theirs.sighting.clone() }));
            }
        }
    }

    /// The question takes the place of a fix that fixseal wrote earlier.
    pub(crate) fn leave_to_decide(&mut self, name: &str, decision: Decision, project: &Tree) -> Result<()> {
        let is_own = self.proposal_of(self.find(name)?).is_some_and(|proposal| proposal.author == AUTHOR);
        let entry = self.find_mut(name)?;
        // An earlier run may have left its test in the project, and one is enough.
        let left = entry.decision.take().map(|earlier| earlier.test).filter(|test| project.contains(test));
        entry.decision = Some(Decision { test: left.unwrap_or(decision.test), ..decision });
        if is_own {
            (entry.proposal, entry.attempt) = (None, None);
        }
        Ok(())
    }

    /// By its id or its fingerprint.
    pub(crate) fn find(&self, name: &str) -> Result<&Entry> {
        let id = FindingId::parse(name);
        let found = self.findings.iter().find(|entry| Some(entry.finding_id) == id || entry.fingerprint() == name);
        found.ok_or_else(|| match self.scanned_at {
            Some(_) => Error::UnknownFinding(name.chars().take(100).collect()),
            None => Error::NotScanned,
        })
    }

    pub(crate) fn find_mut(&mut self, name: &str) -> Result<&mut Entry> {
        let id = self.find(name)?.finding_id;
        self.findings.iter_mut().find(|entry| entry.finding_id == id).ok_or(Error::Gone(id))
    }

    pub(crate) fn proposal_of(&self, entry: &Entry) -> Option<&Proposal> {
        self.proposals.get(entry.proposal.as_ref()?)
    }

    /// Makes it the fix of these findings, and forgets the proposals that no finding has any more.
    pub(crate) fn propose(&mut self, proposal: &Proposal, findings: &[FindingId]) {
        let name = proposal.name();
        for entry in self.findings.iter_mut().filter(|entry| findings.contains(&entry.finding_id)) {
            // The very same fix, sent again to be applied, keeps its proof.
            entry.attempt.take_if(|_| entry.proposal.as_ref() != Some(&name));
            entry.applied_as.take_if(|_| entry.proposal.as_ref() != Some(&name));
            entry.proposal = Some(name.clone());
        }
        self.proposals.insert(name, proposal.clone());
        self.proposals.retain(|name, _| self.findings.iter().any(|entry| entry.proposal.as_ref() == Some(name)));
    }

    pub(crate) fn add_trials(&mut self, trials: Vec<Trial>) {
        let mut kept: Vec<Trial> = Vec::new();
        for trial in trials.into_iter().chain(self.trials.drain(..)) {
            let is_new = kept.iter().all(|other| other.key != trial.key);
            if is_new && kept.iter().filter(|other| other.subject == trial.subject).count() < TRIALS_KEPT {
                kept.push(trial);
            }
        }
        self.trials = kept;
    }

    pub(crate) fn take_scan(&mut self, survey: &Survey) {
        self.scanned_at = Some(jiff::Timestamp::now());
        (self.skipped, self.databases) = (survey.skipped(&self.trials), survey.databases(&self.trials));
        for entry in &mut self.findings {
            match entry.sighting.source {
                Source::Rules => entry.present = false,
                // The rules never saw it, so their silence says nothing. It stands until its database is tried again.
                Source::Sandbox => {
                    let untried = |it: &DatabaseReport| entry.sighting.database.as_ref() == Some(&it.root) && !it.tried;
                    entry.present &= !entry.sighting.is_cleared() && self.databases.iter().any(untried);
                    entry.sighting.trial = None;
                }
                Source::Imported(_) => {}
            }
        }
        self.see(survey.sightings(&self.trials));
    }

    /// Squares the last scan with the findings whose verified fix the project has.
    pub(crate) fn take_fixed(&mut self, fixed: &[FindingId]) {
        for entry in self.findings.iter_mut().filter(|entry| entry.present && fixed.contains(&entry.finding_id)) {
            match (&entry.sighting.trial, &mut entry.attempt) {
                (Some(Outcome::Reproduced { .. }), Some(attempt)) => {
                    attempt.problem = Some("It was proven, but has been reproduced with the fix in place.".to_owned());
                }
                // No rule will ever say that it is gone, so its proof does.
                _ => entry.present = entry.sighting.source == Source::Rules,
            }
        }
    }

    /// Notes which fixes the project has, so that a later edit of one is seen.
    pub(crate) fn take_applied(&mut self, files: &dyn Files) {
        for entry in &mut self.findings {
            let proposal = entry.proposal.as_ref().and_then(|name| self.proposals.get(name));
            let had_it = |proposal: &&Proposal| match proposal.placement(files) {
                Placement::Applied => true,
                Placement::Elsewhere => entry.applied_as.is_some(),
                Placement::Pending => false,
            };
            entry.applied_as = proposal.filter(had_it).map(|proposal| proposal.footprint(files));
        }
    }

    /// What the last scan and the last imports left out.
    pub(crate) fn all_skipped(&self) -> Vec<Skipped> {
        self.not_imported.values().flatten().chain(&self.skipped).cloned().collect()
    }

    /// These take the place of all that the same tool reported before.
    pub(crate) fn take_import(&mut self, tool: &str, findings: Vec<fixseal_scanner::Finding>, skipped: Vec<Skipped>) {
        self.not_imported.insert(tool.to_owned(), skipped);
        let source = Source::Imported(tool.to_owned());
        self.findings.iter_mut().for_each(|entry| entry.present &= entry.sighting.source != source);
        let sighting = |finding| Sighting { finding, source: source.clone(), database: None, trial: None };
        self.see(findings.into_iter().map(sighting).collect());
    }

    fn see(&mut self, mut sightings: Vec<Sighting>) {
        sightings.sort_by_cached_key(|Sighting { finding, .. }| {
            (Reverse(finding.severity), finding.location.file.clone(), finding.location.line)
        });
        let mut places: HashMap<String, usize> =
            self.findings.iter().enumerate().map(|(place, entry)| (entry.fingerprint().to_owned(), place)).collect();
        let mut last = self.findings.iter().map(|entry| entry.finding_id.0).max().unwrap_or(0);
        for sighting in sightings {
            let place = *places.entry(sighting.finding.fingerprint.clone()).or_insert_with(|| {
                last = last.saturating_add(1);
                self.findings.push(Entry::new(FindingId(last), sighting.clone()));
                self.findings.len() - 1
            });
            self.findings[place].see(sighting);
        }
    }
}

impl Entry {
    fn new(finding_id: FindingId, sighting: Sighting) -> Self {
        let (evidence, review, decision, proposal, attempt, applied_as) = Default::default();
        Self { finding_id, sighting, present: false, evidence, review, decision, proposal, attempt, applied_as }
    }

    pub(crate) fn fingerprint(&self) -> &str {
        &self.sighting.finding.fingerprint
    }

    fn see(&mut self, sighting: Sighting) {
        // A model's verdict is about the code that it read.
        if sighting.finding.code != self.sighting.finding.code {
            self.review = None;
        }
        match &sighting.trial {
            Some(Outcome::Reproduced { evidence }) => self.evidence = Some(evidence.clone()),
            Some(Outcome::Cleared { .. } | Outcome::Observed { .. }) if self.proposal.is_none() => self.evidence = None,
            _ => {}
        }
        (self.sighting, self.present) = (sighting, true);
    }
}
