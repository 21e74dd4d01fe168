//! Writes an owner filter for each finding that one closes, and proves them as one patch for each app.

use fixseal_project::{Entry as File, Mode, RelPath, ScanSettings, Settings, Tree};
use fixseal_reproducer::app::{AppTest, Maturity, with_owner_filter};
use fixseal_scanner::scan;

use crate::ledger::Entry;
use crate::own_fix::Held;
use crate::proposal::Part;
use crate::survey::Survey;
use crate::{Auditor, FindingId, Rescan, Result, Rig};

/// One flaw may let an id reach several queries: a read, and then a write.
const MOST_FILTERS: usize = 6;

#[derive(Clone)]
struct Stack {
    parts: Vec<Part>,
    tree: Tree,
}

impl Auditor {
    /// Gives the findings that it wrote a fix for. `only` is a fingerprint.
    pub(crate) async fn repair_apps(
        &self,
        base: &Tree,
        survey: &Survey,
        only: Option<&str>,
        rig: &Rig,
    ) -> Result<Vec<FindingId>> {
        let (settings, user) = (Settings::from_tree(base)?, self.home.settings()?);
        let wants = |it: &fixseal_scanner::Finding| only.is_none_or(|only| only == it.fingerprint);
        let trials = super::trials(survey, wants, (base, &settings), &user, rig).await?;
        if trials.is_empty() {
            return Ok(Vec::new());
        }
        let findings = self.scan_with(trials.clone(), |_| {})?.findings;
        let (ledger, mut worked_on) = (self.ledger()?, Vec::new());
        for app in survey.apps(wants) {
            let mut targets = Vec::new();
            for found in app.findings {
                let test = trials.iter().find(|it| it.subject == found.fingerprint).and_then(|it| it.test.as_ref());
                let is_open =
                    findings.iter().any(|it| it.fingerprint == found.fingerprint && it.active && it.reproduced);
                if let Some(test) = test.filter(|it| is_open && it.maturity == Maturity::ForOwnerAlone) {
                    targets.push((ledger.find(&found.fingerprint)?, test));
                }
            }
            worked_on.extend(Box::pin(self.prove_filters(base, &targets, &settings.scan, rig)).await?);
        }
        Ok(worked_on)
    }

    /// All in one proof, or if that fails, one more at a time.
    async fn prove_filters(
        &self,
        base: &Tree,
        targets: &[(&Entry, &AppTest)],
        settings: &ScanSettings,
        rig: &Rig,
    ) -> Result<Vec<FindingId>> {
        let mut all = Stack { parts: Vec::new(), tree: base.clone() };
        let mut proven = all.clone();
        for (entry, test) in targets {
            all = all.with_filter(entry, test, settings)?.unwrap_or(all);
        }
        all.parts
            .iter()
            .for_each(|part| rig.step("Fixing", &format!("{} with a filter on the owner", part.finding_id)));
        let is_settled = all.parts.is_empty()
            || self.has_verified_fix(&all.parts)?
            || self.prove_own(&all.parts, [base, &all.tree], all.parts.len() == 1, rig).await? != Held::No
            || all.parts.len() == 1;
        for (entry, test) in targets.iter().filter(|_| !is_settled) {
            if let Some(higher) = proven.with_filter(entry, test, settings)?
                && self.prove_own(&higher.parts, [base, &higher.tree], true, rig).await? == Held::Yes
            {
                proven = higher;
            }
        }
        Ok(all.parts.iter().map(|part| part.finding_id).collect())
    }
}

impl Stack {
    /// `None` unless the rules then see the hole closed, and nothing new.
    fn with_filter(&self, entry: &Entry, test: &AppTest, settings: &ScanSettings) -> Result<Option<Self>> {
        let Some(breach) = &entry.sighting.finding.breach else { return Ok(None) };
        let mut tree = self.tree.clone();
        for _ in 0..MOST_FILTERS {
            let found =
                scan(&tree, settings).code.findings.into_iter().find(|it| it.fingerprint == entry.fingerprint());
            // Only of this table is it known that the rows are their owner's alone.
            let filter =
                found.and_then(|it| it.breach).filter(|it| it.table == breach.table).and_then(|it| it.owner_filter);
            let Some(filtered) = filter.and_then(|it| with_owner_filter(&tree, &it)) else { break };
            tree = filtered;
        }
        let [old, new] = [&self.tree, &tree].map(|tree| Survey::of(tree, settings));
        if Rescan::compare([&old, &new], std::slice::from_ref(entry), &[], settings).problem().is_some() {
            return Ok(None);
        }
        let (Some(table), Some(filter)) = (&breach.table, &breach.owner_filter) else { return Ok(None) };
        let summary = format!("Limits the query on {table} to the rows whose `{}` is the caller's id.", filter.column);
        let path = RelPath::new(&test.path)?;
        tree.insert(path.clone(), File::from_bytes(Mode::File, test.text.as_str()));
        let part = Part::new(entry, summary, &self.tree, &tree, Some(&path))?;
        Ok(Some(Self { parts: [&self.parts[..], &[part]].concat(), tree }))
    }
}
