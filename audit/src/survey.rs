//! What the rules find in a set of files, put together with what the sandbox showed of the same files.

use std::collections::{HashMap, HashSet};

use fixseal_project::ScanSettings;
use fixseal_proof::Digest;
use fixseal_reproducer::{Outcome, Tried};
use fixseal_scanner::database::{Database, Layout};
use fixseal_scanner::{Files, Finding, Scan, ScannedDatabase, Skipped, scan};
use serde::{Deserialize, Serialize};

use crate::DatabaseReport;
use crate::app::{self, App};
use crate::trial::{self, Trial};

pub(crate) struct Survey {
    scan: Scan,
    /// One for each database.
    keys: Vec<Digest>,
    /// By fingerprint, for the findings in app code that can be tried.
    app_keys: HashMap<String, Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Rules,
    /// Only the real database showed it.
    Sandbox,
    /// The name of another scanner.
    Imported(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    #[serde(flatten)]
    pub(crate) finding: Finding,
    pub(crate) source: Source,
    /// The root of its database.
    pub(crate) database: Option<String>,
    /// Absent unless the files that it was seen in have been tried.
    pub(crate) trial: Option<Outcome>,
}

impl Sighting {
    pub(crate) fn is_cleared(&self) -> bool {
        matches!(self.trial, Some(Outcome::Cleared { .. }))
    }
}

impl Survey {
    pub(crate) fn of(files: &dyn Files, settings: &ScanSettings) -> Self {
        let scan = scan(files, settings);
        let keys = scan.databases.iter().map(|scanned| trial::key(files, &scanned.database, settings)).collect();
        let mut survey = Self { scan, keys, app_keys: HashMap::new() };
        let key = |it: &Finding| Some((it.fingerprint.clone(), app::key(files, it, survey.database_of(it)?.1)));
        survey.app_keys = survey.scan.code.findings.iter().filter_map(key).collect();
        survey
    }

    /// The apps with findings that can be tried and that `wants` picks.
    pub(crate) fn apps(&self, wants: impl Fn(&Finding) -> bool) -> Vec<App<'_>> {
        let mut apps: Vec<App> = Vec::new();
        for finding in self.scan.code.findings.iter().filter(|it| wants(it)) {
            let (Some(breach), Some((scanned, _))) = (&finding.breach, self.database_of(finding)) else { continue };
            match apps.iter_mut().find(|it| it.folder == breach.entry.app) {
                Some(app) => app.findings.push(finding),
                None => apps.push(App { folder: &breach.entry.app, scanned, findings: vec![finding] }),
            }
        }
        apps
    }

    pub(crate) fn key_of(&self, finding: &Finding) -> Option<Digest> {
        self.app_keys.get(&finding.fingerprint).copied()
    }

    fn database_of(&self, finding: &Finding) -> Option<(&ScannedDatabase, Digest)> {
        self.triable_at(finding.breach.as_ref()?.database.as_ref()?)
    }

    fn app_trial<'a>(&self, finding: &Finding, trials: &'a [Trial]) -> Option<&'a Trial> {
        self.key_of(finding).and_then(|key| trials.iter().find(|trial| trial.key == key))
    }

    /// The databases that have SQL to apply, with their keys.
    pub(crate) fn triable(&self) -> Vec<(&ScannedDatabase, Digest)> {
        let all = self.scan.databases.iter().zip(self.keys.iter().copied());
        all.filter(|(scanned, _)| !scanned.database.files.is_empty()).collect()
    }

    pub(crate) fn triable_at(&self, root: &str) -> Option<(&ScannedDatabase, Digest)> {
        self.triable().into_iter().find(|(it, _)| it.database.root == root)
    }

    /// The findings that no trial has disproved.
    pub(crate) fn uncleared(&self, trials: &[Trial]) -> Vec<Finding> {
        self.sightings(trials).into_iter().filter(|it| !it.is_cleared()).map(|it| it.finding).collect()
    }

    /// Each fingerprint once.
    pub(crate) fn sightings(&self, trials: &[Trial]) -> Vec<Sighting> {
        let by_rules: HashSet<&str> = self.scan.findings().map(|finding| finding.fingerprint.as_str()).collect();
        let sighting = |finding: &Finding, database: Option<&Database>, trial: Option<&Outcome>| Sighting {
            source: if by_rules.contains(finding.fingerprint.as_str()) { Source::Rules } else { Source::Sandbox },
            finding: finding.clone(),
            database: database.map(|database| database.root.clone()),
            trial: trial.cloned(),
        };
        let mut sightings = Vec::new();
        for (ScannedDatabase { database, findings, .. }, trial) in self.with_trials(trials) {
            let tried = trial.iter().flat_map(|trial| &trial.reproduction.findings);
            sightings.extend(tried.map(|Tried { finding, outcome }| sighting(finding, Some(database), Some(outcome))));
            sightings.extend(findings.iter().map(|finding| sighting(finding, Some(database), None)));
        }
        let outcome = |it| self.app_trial(it, trials)?.reproduction.findings.first().map(|tried| &tried.outcome);
        sightings.extend(self.scan.findings().map(|finding| sighting(finding, None, outcome(finding))));
        let mut seen = HashSet::new();
        sightings.retain(|sighting| seen.insert(sighting.finding.fingerprint.clone()));
        sightings
    }

    /// Where the parser and PostgreSQL stumble on the same line, PostgreSQL's words are kept.
    pub(crate) fn skipped(&self, trials: &[Trial]) -> Vec<Skipped> {
        let of_apps = self.scan.code.findings.iter().filter_map(|it| self.app_trial(it, trials));
        let tried = self.with_trials(trials).filter_map(|(_, trial)| trial).chain(of_apps);
        let tried = tried.flat_map(|it| &it.reproduction.skipped);
        let mut skipped: Vec<Skipped> = tried.cloned().collect();
        let places: HashSet<_> = skipped.iter().filter_map(|it| Some((it.file.clone(), it.line?))).collect();
        let is_told = |it: &Skipped| it.line.is_some_and(|line| places.contains(&(it.file.clone(), line)));
        skipped.extend(self.scan.skipped().filter(|it| !is_told(it)).cloned());
        skipped.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        skipped.dedup();
        skipped
    }

    pub(crate) fn databases(&self, trials: &[Trial]) -> Vec<DatabaseReport> {
        let report = |(scanned, trial): (&ScannedDatabase, Option<&Trial>)| DatabaseReport {
            root: scanned.database.root.clone(),
            files: scanned.database.files.len(),
            tried: trial.is_some(),
            access_matrix: trial.map(|trial| trial.reproduction.matrix.clone()).unwrap_or_default(),
            failed_statements: trial.map(|trial| trial.reproduction.failed_statements.clone()).unwrap_or_default(),
            deploy: deploy(&scanned.database),
        };
        self.with_trials(trials).map(report).collect()
    }

    fn with_trials<'a>(
        &'a self,
        trials: &'a [Trial],
    ) -> impl Iterator<Item = (&'a ScannedDatabase, Option<&'a Trial>)> {
        let trials = self.keys.iter().map(|key| trials.iter().find(|trial| trial.key == *key));
        self.scan.databases.iter().zip(trials)
    }
}

fn deploy(database: &Database) -> String {
    match database.layout {
        Layout::Migrations if database.migrations_folder.ends_with("supabase/migrations") => match &*database.root {
            "" => "run `supabase db push`".to_owned(),
            root => format!("run `supabase db push` in {root}"),
        },
        Layout::Migrations => format!("apply the new migration as you do the others in {}", database.migrations_folder),
        Layout::Declarative | Layout::Dump | Layout::Missing => "run the fix's SQL in Supabase's SQL editor".to_owned(),
    }
}
