//! Scans a project with a fix and without it: the findings must be gone, nothing else may have come, and rightful
//! access must be as it was.

use std::collections::HashSet;

use fixseal_project::{ScanSettings, Tree, UserSettings};
use fixseal_reproducer::{Outcome, Tried};
use fixseal_scanner::{Finding, ScannedDatabase, Skipped};
use serde::{Deserialize, Serialize};

use crate::access::{self, AccessChanges};
use crate::ledger::Entry;
use crate::suppression::Suppressions;
use crate::survey::Survey;
use crate::trial::{self, Trial};
use crate::{Error, Result, Rig, app};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rescan {
    /// The fixed database or app was attacked again in the sandbox, as well as read.
    pub tried: bool,
    /// The findings that the fix was meant to close and did not, each as a line of text.
    pub still_found: Vec<String>,
    pub newly_found: Vec<String>,
    /// What can be checked without the fix, and not with it.
    pub newly_skipped: Vec<Skipped>,
    pub access: AccessChanges,
}

impl Rescan {
    /// Also gives the trials that it made. Both sides are tried afresh, so that nothing unsigned bears on the result.
    pub(crate) async fn run(
        [base, after]: [&Tree; 2],
        targets: &[Entry],
        settings: &ScanSettings,
        user: &UserSettings,
        rig: &Rig,
    ) -> Result<(Self, Vec<Trial>)> {
        let (old, new) = (Survey::of(base, settings), Survey::of(after, settings));
        let (mut trials, mut access) = (Vec::new(), AccessChanges::default());
        for (was, key) in old.triable() {
            let root = &was.database.root;
            let own: Vec<&Entry> = targets.iter().filter(|it| it.sighting.database.as_ref() == Some(root)).collect();
            let fixed = new.triable_at(root);
            // The fix of any finding may change a database.
            if own.is_empty() && fixed.is_some_and(|(_, fixed_key)| fixed_key == key) {
                continue;
            }
            let Some((is, _)) = fixed else {
                access.lost.push("the database has no SQL left".to_owned());
                continue;
            };
            let focus = access::focus([&was.schema, &is.schema], &own);
            let open = async |tree: &Tree, scanned: &ScannedDatabase| {
                let (lab, trial) = trial::open(tree, scanned, settings, user, rig).await?;
                let abilities = lab.abilities(focus.clone()).await?;
                Ok::<_, Error>((lab, trial, abilities))
            };
            let ((lab, unfixed, before), (fixed_lab, fixed, now)) =
                tokio::try_join!(Box::pin(open(base, was)), Box::pin(open(after, is)))?;
            fixed_lab.close().await?;
            let leeway = lab.leeway(closed(&unfixed, &fixed, &own), focus, access::changed(&before, &now)).await?;
            lab.close().await?;
            access.add_remade_tables([&was.schema, &is.schema]);
            access.add([&before, &now], &leeway);
            trials.extend([fixed, unfixed]);
        }
        let compared = Self::compare([&old, &new], targets, &trials, settings);
        let mut rescan = Self { tried: !trials.is_empty(), access, ..compared };
        trials.extend(Box::pin(app::recheck(&mut rescan, [(&old, base), (&new, after)], targets, user, rig)).await?);
        Ok((rescan, trials))
    }

    pub(crate) fn compare(surveys: [&Survey; 2], targets: &[Entry], trials: &[Trial], settings: &ScanSettings) -> Self {
        let [old, new] = surveys.map(|survey| survey.uncleared(trials));
        let suppressions = Suppressions::of(settings);
        let is_target = |finding: &&Finding| targets.iter().any(|entry| entry.fingerprint() == finding.fingerprint);
        // A finding that has become more severe, or reaches further, is a new one.
        let is_new = |finding: &&Finding| {
            let mut same = old.iter().filter(|old| old.fingerprint == finding.fingerprint);
            !same.any(|old| old.severity >= finding.severity && old.exposure().is_superset(&finding.exposure()))
                && suppressions.reason(finding).is_none()
        };
        let [skipped_before, mut newly_skipped] = surveys.map(|survey| survey.skipped(trials));
        let skipped_before: HashSet<_> = skipped_before.iter().map(|it| (&it.file, &it.reason)).collect();
        newly_skipped.retain(|it| !skipped_before.contains(&(&it.file, &it.reason)));
        Self {
            tried: false,
            still_found: new.iter().filter(is_target).map(describe).collect(),
            newly_found: new.iter().filter(|it| !is_target(it)).filter(is_new).map(describe).collect(),
            newly_skipped,
            access: AccessChanges::default(),
        }
    }

    pub(crate) fn problem(&self) -> Option<String> {
        let still = self.still_found.first().map(|it| format!("With the fix, the scan still reports {it}"));
        let new = || self.newly_found.first().map(|it| format!("The fix brings a new finding, {it}"));
        let unread = |it: &Skipped| format!("With the fix, part of {} cannot be checked: {}", it.file, it.reason);
        still.or_else(new).or_else(|| self.access.problem()).or_else(|| self.newly_skipped.first().map(unread))
    }
}

/// The findings that the fix is for, and any other that it closes along with them.
fn closed(unfixed: &Trial, fixed: &Trial, targets: &[&Entry]) -> Vec<Finding> {
    let stands = |it: &&Tried| !matches!(it.outcome, Outcome::Cleared { .. });
    let remains = |finding: &Finding| {
        fixed.reproduction.findings.iter().filter(stands).any(|it| it.finding.fingerprint == finding.fingerprint)
    };
    let is_target = |finding: &Finding| targets.iter().any(|entry| entry.fingerprint() == finding.fingerprint);
    let found = unfixed.reproduction.findings.iter().filter(stands).map(|it| &it.finding);
    found.filter(|it| is_target(it) || !remains(it)).cloned().collect()
}

fn describe(finding: &Finding) -> String {
    format!("{} at {}:{}: {}", finding.id, finding.location.file, finding.location.line, finding.message)
}
