//! Findings in app code, in the running app: tried, fixed where one filter does it, and attacked again with a fix.

mod recheck;
mod repair;

use fixseal_project::{Settings, Tree, UserSettings};
use fixseal_proof::Digest;
use fixseal_reproducer::app::{self, Probe};
use fixseal_reproducer::{Reproduction, Subject, Tried};
use fixseal_scanner::{Files, Finding, ScannedDatabase};

pub(crate) use self::recheck::recheck;
use crate::footprint::Footprint;
use crate::suppression::Suppressions;
use crate::survey::Survey;
use crate::trial::Trial;
use crate::{Result, Rig};

/// One app's findings, and the database that it uses.
pub(crate) struct App<'a> {
    pub(crate) folder: &'a str,
    pub(crate) scanned: &'a ScannedDatabase,
    pub(crate) findings: Vec<&'a Finding>,
}

/// Changes with the database, and with the code on the way to the finding.
pub(crate) fn key(files: &dyn Files, finding: &Finding, database: Digest) -> Digest {
    let on_the_way = Footprint::of(files, finding.flow.iter().map(|step| step.file.as_str()));
    let parts = (env!("CARGO_PKG_VERSION"), &finding.fingerprint, &finding.breach, database, on_the_way);
    Digest::of(serde_json::to_vec(&parts).expect("a key is plain data"))
}

impl App<'_> {
    pub(crate) async fn probe(
        &self,
        tree: &Tree,
        settings: &Settings,
        user: &UserSettings,
        rig: &Rig,
    ) -> Result<Vec<Probe>> {
        let subject = Subject {
            tree: tree.clone(),
            database: self.scanned.database.clone(),
            schema: self.scanned.schema.clone(),
            findings: self.findings.iter().copied().cloned().collect(),
            settings: settings.scan.clone(),
        };
        Ok(Box::pin(app::reproduce(&rig.docker().0, subject, settings, user, &rig.details())).await?)
    }
}

/// One trial for each finding that `wants` picks, unless it is suppressed.
pub(crate) async fn trials(
    survey: &Survey,
    wants: impl Fn(&Finding) -> bool,
    (tree, settings): (&Tree, &Settings),
    user: &UserSettings,
    rig: &Rig,
) -> Result<Vec<Trial>> {
    let suppressions = Suppressions::of(&settings.scan);
    let mut trials = Vec::new();
    for app in survey.apps(|it| wants(it) && suppressions.reason(it).is_none()) {
        let count =
            if app.findings.len() == 1 { "1 finding".to_owned() } else { format!("{} findings", app.findings.len()) };
        let place = if app.folder.is_empty() { String::new() } else { format!(" {}", app.folder) };
        rig.step("Reproducing", &format!("{count} in the running app{place}"));
        for Probe { finding, outcome, test, breakdown, .. } in app.probe(tree, settings, user, rig).await? {
            let (subject, Some(key)) = (finding.fingerprint.clone(), survey.key_of(&finding)) else { continue };
            let (findings, skipped) = (vec![Tried { finding, outcome }], breakdown.into_iter().collect());
            let reproduction = Reproduction { findings, skipped, matrix: Vec::new(), failed_statements: Vec::new() };
            trials.push(Trial { subject, key, reproduction, test: Some(test) });
        }
    }
    Ok(trials)
}
