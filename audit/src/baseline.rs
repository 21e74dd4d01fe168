//! What a project had already, so that a scan fails only for what is new.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use fixseal_project::{ScanSettings, Tree, decode};
use fixseal_scanner::database::databases;
use fixseal_scanner::{Files, Severity, Skipped, VISITOR};
use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::standing::Standings;
use crate::survey::{Sighting, Survey};
use crate::trial::Trial;
use crate::{Auditor, Error, Finding, Report, Result};

const REPORT_VERSION: u32 = 1;
const MAX_REPORT_BYTES: u64 = 256 << 20;
/// Each says that a table's rows are open. Closing part of such a hole can turn one into another.
const OPEN_TABLE_RULES: [&str; 4] = ["DB-001", "DB-002", "DB-003", "DB-004"];

/// In SARIF's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BaselineState {
    New,
    /// The baseline has it at a lower severity or with less exposure, so it counts as a new one does.
    Updated,
    Unchanged,
}

pub struct Baseline {
    /// By fingerprint.
    known: HashMap<String, SavedFinding>,
    skipped: Vec<Skipped>,
}

/// What is read of `scan --format json`.
#[derive(Deserialize)]
struct SavedReport {
    schema_version: u32,
    findings: Vec<SavedFinding>,
    skipped: Vec<Skipped>,
}

#[derive(Deserialize)]
struct SavedFinding {
    #[serde(default)]
    id: String,
    object: Option<String>,
    database: Option<String>,
    fingerprint: String,
    severity: Severity,
    exposure: Option<BTreeSet<String>>,
    active: bool,
}

impl SavedFinding {
    fn excuses(&self, finding: &Finding) -> bool {
        self.severity >= finding.severity && self.exposure.as_ref().is_none_or(|it| it.is_superset(&finding.exposure))
    }

    fn growth(&self, finding: &Finding) -> String {
        let more: Vec<_> = self.exposure.iter().flat_map(|old| finding.exposure.difference(old)).cloned().collect();
        match more.is_empty() {
            true => format!(" {} has become more severe.", finding.finding_id),
            false => format!(" {} reaches further: `{}`.", finding.finding_id, more.join("`, `")),
        }
    }
}

impl Finding {
    pub fn is_in_baseline(&self) -> bool {
        self.baseline_state == Some(BaselineState::Unchanged)
    }
}

impl Auditor {
    /// A saved JSON report, or else a revision, which stands for the merge base with it.
    pub fn baseline(&self, name: &Path) -> Result<Baseline> {
        if name.is_file() || name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Baseline::read(name);
        }
        let tree = self.project.tree_at(&self.project.merge_base(&name.to_string_lossy(), "HEAD")?)?;
        Ok(Baseline::of_tree(&tree, &self.present()?.settings, &self.ledger()?.trials))
    }

    /// Scans a tree under settings that it has no say in. Neither reads nor writes `.audit/`.
    pub fn scan_tree(
        &self,
        tree: &Tree,
        base: Option<&Tree>,
        settings: &ScanSettings,
        fail_on: Severity,
    ) -> Result<Report> {
        let mut settings = settings.clone();
        settings.exposed_schemas.extend(base.map(|base| withdrawn_schemas(base, tree, &settings)).unwrap_or_default());
        let mut ledger = Ledger::default();
        ledger.take_scan(&Survey::of(tree, &settings));
        let mut report = Standings::new(&ledger, tree, &settings, &self.project, &self.home)?.report(fail_on);
        if let Some(base) = base {
            Baseline::of_tree(base, &settings, &[]).apply(&mut report);
        }
        Ok(report)
    }
}

/// Taking a schema out of supabase/config.toml would hide its holes, and does not change the live project.
fn withdrawn_schemas(base: &dyn Files, changed: &dyn Files, settings: &ScanSettings) -> Vec<String> {
    let (old, new) = (databases(base, settings), databases(changed, settings));
    let pairs = old.iter().filter_map(|old| Some((old, new.iter().find(|new| new.root == old.root)?)));
    let withdrawn =
        pairs.flat_map(|(old, new)| old.exposed_schemas.iter().filter(|name| !new.exposed_schemas.contains(name)));
    withdrawn.cloned().collect()
}

impl Baseline {
    fn of_tree(tree: &Tree, settings: &ScanSettings, trials: &[Trial]) -> Self {
        let survey = Survey::of(tree, settings);
        let saved = |sighting: Sighting| SavedFinding {
            active: !sighting.is_cleared(),
            exposure: Some(sighting.finding.exposure()),
            id: sighting.finding.id,
            object: sighting.finding.object,
            database: sighting.database,
            fingerprint: sighting.finding.fingerprint,
            severity: sighting.finding.severity,
        };
        // The changed tree may have had no trial, and then has the parser's words for what PostgreSQL stumbled on.
        let mut skipped = survey.skipped(trials);
        let tried: HashSet<_> = skipped.iter().map(|it| (it.file.clone(), it.line, it.reason.clone())).collect();
        let untried = survey.skipped(&[]).into_iter();
        skipped.extend(untried.filter(|it| !tried.contains(&(it.file.clone(), it.line, it.reason.clone()))));
        Self::of(survey.sightings(trials).into_iter().map(saved), skipped)
    }

    fn of(findings: impl IntoIterator<Item = SavedFinding>, skipped: Vec<Skipped>) -> Self {
        let active = findings.into_iter().filter(|finding| finding.active);
        Self { known: active.map(|it| (it.fingerprint.clone(), it)).collect(), skipped }
    }

    fn read(path: &Path) -> Result<Self> {
        let refuse = |problem: String| Error::InvalidBaseline { path: path.to_owned(), problem };
        if std::fs::metadata(path).map_err(|cause| refuse(cause.to_string()))?.len() > MAX_REPORT_BYTES {
            return Err(refuse(format!("it is over the limit of {} MiB", MAX_REPORT_BYTES >> 20)));
        }
        let bytes = std::fs::read(path).map_err(|cause| refuse(cause.to_string()))?;
        let saved: SavedReport = serde_json::from_str(&decode(&bytes))
            .map_err(|cause| refuse(format!("it is not the JSON report of a scan ({cause})")))?;
        if saved.schema_version != REPORT_VERSION {
            return Err(refuse(format!("it has version {}, not {REPORT_VERSION}", saved.schema_version)));
        }
        Ok(Self::of(saved.findings, saved.skipped))
    }

    /// Marks each finding. The old ones become warnings, and what was unchecked before no longer fails the scan.
    pub fn apply(&self, report: &mut Report) {
        let mut growth = String::new();
        for finding in report.findings.iter_mut().filter(|finding| finding.active) {
            finding.baseline_state = Some(match self.known.get(&finding.fingerprint) {
                None if self.is_remainder(finding) => BaselineState::Unchanged,
                None => BaselineState::New,
                Some(old) if old.excuses(finding) => BaselineState::Unchanged,
                Some(old) => {
                    growth += &old.growth(finding);
                    BaselineState::Updated
                }
            });
        }
        let (old, new): (Vec<_>, Vec<_>) =
            report.findings.iter().filter(|finding| finding.active).partition(|finding| finding.is_in_baseline());
        let errors = new.iter().filter(|finding| finding.severity >= report.fail_on).count();
        let newly_skipped = self.newly_skipped(&report.skipped);

        let mut note = format!("Against the baseline: {} new, {} known already.{growth}", new.len(), old.len());
        if let Some(first) = newly_skipped.first() {
            note += &format!(" Newly unchecked: {}, starting in `{}`.", newly_skipped.len(), first.file);
        }
        report.summary.errors = errors as u32;
        report.summary.warnings = (old.len() + new.len() - errors) as u32;
        report.summary.passed = errors == 0 && newly_skipped.is_empty();
        report.notes.push(note);
    }

    /// Whether the table was open already to the same people for each of its operations, if in several findings.
    fn is_remainder(&self, finding: &Finding) -> bool {
        let is_open_table = |id: &str| OPEN_TABLE_RULES.contains(&id);
        if !is_open_table(&finding.id) {
            return false;
        }
        let is_alike = |old: &&SavedFinding| {
            (&old.object, &old.database) == (&finding.object, &finding.database) && is_open_table(&old.id)
        };
        let old: Vec<_> = self.known.values().filter(is_alike).collect();
        let exposures = old.iter().filter_map(|old| old.exposure.as_ref());
        let as_public = exposures.filter(|old| old.contains(VISITOR) || !finding.exposure.contains(VISITOR));
        let open: BTreeSet<_> = as_public.flatten().cloned().collect();
        old.iter().any(|old| old.severity >= finding.severity)
            && !open.is_empty()
            && open.is_superset(&finding.exposure)
    }

    /// Lines move, so each old item excuses one item with its file and reason.
    fn newly_skipped<'a>(&self, skipped: &'a [Skipped]) -> Vec<&'a Skipped> {
        let mut excuses: HashMap<_, i64> = HashMap::new();
        for old in &self.skipped {
            *excuses.entry((&old.file, &old.reason)).or_default() += 1;
        }
        let is_new = |item: &&'a Skipped| {
            let left = excuses.entry((&item.file, &item.reason)).or_default();
            *left -= 1;
            *left < 0
        };
        skipped.iter().filter(is_new).collect()
    }
}
