//! fixseal's own requests to the fixed app. A fix's tests may assert anything, or nothing.

use fixseal_project::{Settings, Tree, UserSettings};
use fixseal_reproducer::Outcome;
use fixseal_reproducer::app::Probe;
use fixseal_scanner::Finding;

use super::{App, trial};
use crate::ledger::Entry;
use crate::survey::Survey;
use crate::trial::Trial;
use crate::{Rescan, Result, Rig};

/// Adds what it sees to the second scan. Gives new trials of the other findings whose code the fix touches.
pub(crate) async fn recheck(
    rescan: &mut Rescan,
    [(old, base), (new, after)]: [(&Survey, &Tree); 2],
    targets: &[Entry],
    user: &UserSettings,
    rig: &Rig,
) -> Result<Vec<Trial>> {
    let (settings, mut trials) = (Settings::from_tree(base)?, Vec::new());
    let is_target = |it: &Finding| targets.iter().any(|entry| entry.fingerprint() == it.fingerprint);
    let touched = new.apps(|it| !is_target(it) && new.key_of(it) != old.key_of(it));
    for app in old.apps(is_target) {
        // The fix may bring a migration. One that removes the database has been refused already.
        let Some((scanned, _)) = new.triable_at(&app.scanned.database.root) else {
            continue;
        };
        let others = touched.iter().filter(|it| it.folder == app.folder).flat_map(|it| &it.findings);
        let findings = app.findings.iter().chain(others).copied().collect();
        let mut fixed = App { scanned, findings, ..app }.probe(after, &settings, user, rig).await?;
        trials.extend(fixed.drain(app.findings.len()..).filter(|it| it.has_run).filter_map(|it| trial(new, it)));
        // What fails with the fix counts against it only if it works without.
        let has_failure = fixed.iter().any(|it| it.breakdown.is_some() || it.lost_right.is_some());
        let unfixed = if has_failure { app.probe(base, &settings, user, rig).await? } else { Vec::new() };
        for (index, Probe { finding, outcome, breakdown, lost_right, has_run, .. }) in fixed.into_iter().enumerate() {
            rescan.tried |= has_run;
            if let Outcome::Reproduced { evidence } | Outcome::Observed { evidence } = outcome {
                rescan.still_found.push(format!("{} in the running app: {}", finding.id, evidence.summary));
            }
            let Some(before) = unfixed.get(index).filter(|it| it.has_run) else { continue };
            rescan.newly_skipped.extend(breakdown);
            rescan.access.lost.extend(lost_right.filter(|_| before.lost_right.is_none()));
        }
    }
    Ok(trials)
}
