//! fixseal's own requests to the fixed app. A fix's tests may assert anything, or nothing.

use fixseal_project::{Settings, Tree, UserSettings};
use fixseal_reproducer::Outcome;
use fixseal_reproducer::app::Probe;

use super::App;
use crate::ledger::Entry;
use crate::survey::Survey;
use crate::{Rescan, Result, Rig};

/// Adds what it sees to the second scan.
pub(crate) async fn recheck(
    rescan: &mut Rescan,
    [(old, base), (new, after)]: [(&Survey, &Tree); 2],
    targets: &[Entry],
    user: &UserSettings,
    rig: &Rig,
) -> Result<()> {
    let settings = Settings::from_tree(base)?;
    for app in old.apps(|it| targets.iter().any(|entry| entry.fingerprint() == it.fingerprint)) {
        // The fix may bring a migration. One that removes the database has been refused already.
        let Some((scanned, _)) =
            new.triable().into_iter().find(|(it, _)| it.database.root == app.scanned.database.root)
        else {
            continue;
        };
        let fixed = App { scanned, findings: app.findings.clone(), ..app }.probe(after, &settings, user, rig).await?;
        // What fails with the fix counts against it only if it works without.
        let has_failure = fixed.iter().any(|it| it.breakdown.is_some() || it.unserved_owner.is_some());
        let unfixed = if has_failure { app.probe(base, &settings, user, rig).await? } else { Vec::new() };
        for (index, Probe { finding, outcome, breakdown, unserved_owner, has_run, .. }) in fixed.into_iter().enumerate()
        {
            rescan.tried |= has_run;
            if let Outcome::Reproduced { evidence } | Outcome::Observed { evidence } = outcome {
                rescan.still_found.push(format!("{} in the running app: {}", finding.id, evidence.summary));
            }
            let Some(before) = unfixed.get(index).filter(|it| it.has_run) else { continue };
            rescan.newly_skipped.extend(breakdown);
            let lost = unserved_owner.filter(|_| before.unserved_owner.is_none());
            rescan.access.lost.extend(lost.map(|aim| format!("Alice can no longer {aim}")));
        }
    }
    Ok(())
}
