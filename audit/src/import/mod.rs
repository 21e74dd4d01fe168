//! Other scanners' findings, from SARIF.

mod convert;
mod paths;
mod rating;
mod sarif;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use convert::{Reported, line_of};
use fixseal_project::decode;
use fixseal_scanner::{Files, Skipped};
use paths::Paths;
use sarif::{Alert, Log, Rules, Run};

use crate::agent::parse_json;
use crate::{Auditor, Error, Finding, Report, Result, Status, disarm};

const MAX_BYTES: u64 = 100 << 20;
const MAX_RESULTS: usize = 25_000;
const MAX_SKIPPED: usize = 20;
/// Where a result with no location is filed.
const WHOLE_PROJECT: &str = ".";
/// Begins the `fix_hint` of a finding that has a code flow.
const FLOW_START: &str = "The scanner followed the data through ";

impl Auditor {
    /// Scans, with each scanner's results in place of those that it reported before.
    pub fn import_sarif(&self, path: &Path) -> Result<Report> {
        let refuse = |problem: String| Error::InvalidSarif { path: path.to_owned(), problem };
        let runs = read(path).map_err(refuse)?;
        let Imported { by_tool, notes, .. } = {
            let present = self.present()?;
            Imported::of(&runs, self.project.root(), &*present.files).map_err(refuse)?
        };
        let reported: HashSet<String> =
            by_tool.values().flat_map(|(findings, _)| findings).map(|it| it.fingerprint.clone()).collect();
        let report = self.scan_with(Vec::new(), |ledger| {
            by_tool.into_iter().for_each(|(tool, (findings, skipped))| ledger.take_import(&tool, findings, skipped));
        })?;
        let is_disputed =
            |it: &&Finding| it.status == Status::Verified && !it.active && reported.contains(&it.fingerprint);
        let disputed = report.findings.iter().filter(is_disputed).map(|it| {
            format!("{} is in this report, though its proven fix is applied. If the report is newer than the fix, review it.", it.finding_id)
        });
        let notes = report.notes.iter().cloned().chain(notes).chain(disputed).collect();
        Ok(Report { notes, ..report })
    }
}

fn read(path: &Path) -> Result<Vec<Run>, String> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(|it| it.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is over the limit of {} MiB; scan with fewer rules", MAX_BYTES >> 20));
    }
    let advice = "have the scanner write SARIF 2.1.0 to a file";
    let log: Log =
        parse_json(&decode(&bytes)).map_err(|error| format!("it is not SARIF ({}); {advice}", line_of(&error, 300)))?;
    let runs = log.runs.filter(|runs| !runs.is_empty()).ok_or_else(|| format!("it has no `runs`; {advice}"))?;
    if !log.version.starts_with("2.1") {
        return Err(format!("its version is {:?}; {advice}", line_of(&log.version, 20)));
    }
    if runs.iter().map(|run| alerts(run).len()).sum::<usize>() > MAX_RESULTS {
        return Err(format!("it has more than {MAX_RESULTS} results; scan with fewer rules"));
    }
    for run in &runs {
        let name = line_of(run.tool.driver.name.trim(), 100);
        if name.is_empty() {
            return Err("a run does not name its scanner in `tool.driver.name`".to_owned());
        }
        if name.eq_ignore_ascii_case("fixseal") {
            return Err("it is fixseal's own report; run `fixseal scan` in its place".to_owned());
        }
        // Taking these as "nothing found" would clear the scanner's earlier findings.
        if run.results.is_none() || (has_failed(run) && alerts(run).is_empty()) {
            return Err(format!("{name} did not finish, and gave no results; run it again"));
        }
    }
    Ok(runs)
}

fn alerts(run: &Run) -> &[Alert] {
    run.results.as_deref().unwrap_or_default()
}

fn has_failed(run: &Run) -> bool {
    run.invocations.iter().any(|invocation| invocation.execution_successful == Some(false))
}

fn uri(run: &Run, locations: &[sarif::Location]) -> Option<String> {
    paths::uri(run, &locations.first()?.physical_location.artifact_location)
}

/// A run's category, such as CodeQL's language, keeps it from replacing the scanner's other runs.
fn source(run: &Run) -> String {
    let category = run.automation_details.id.rsplit_once('/').map(|(category, _)| format!(" ({category})"));
    line_of(&format!("{}{}", run.tool.driver.name.trim(), category.unwrap_or_default()), 200)
}

#[derive(Default)]
struct Imported {
    by_tool: BTreeMap<String, (Vec<fixseal_scanner::Finding>, Vec<Skipped>)>,
    /// Of the scanner in hand.
    skipped: Vec<Skipped>,
    notes: Vec<String>,
}

impl Imported {
    fn of(runs: &[Run], root: &Path, files: &dyn Files) -> Result<Self, String> {
        let uris: BTreeSet<String> =
            runs.iter().flat_map(|run| alerts(run).iter().filter_map(|it| uri(run, &it.locations))).collect();
        let paths = Paths::new(root, files.paths(), &uris);
        if let Some(Err(example)) =
            uris.first().filter(|_| uris.iter().all(|it| paths.find(it).is_err())).map(|it| paths.find(it))
        {
            return Err(format!(
                "none of its paths, such as {}, is a file of this project; run the scanner from the project's top",
                line_of(&example, 200)
            ));
        }
        let mut imported = Self { notes: paths.note().into_iter().collect(), ..Self::default() };
        let mut by_source: BTreeMap<String, Vec<&Run>> = BTreeMap::new();
        runs.iter().for_each(|run| by_source.entry(source(run)).or_default().push(run));
        by_source.into_iter().for_each(|(source, runs)| imported.add(source, &runs, &paths, files));
        Ok(imported)
    }

    fn add(&mut self, source: String, runs: &[&Run], paths: &Paths, files: &dyn Files) {
        let rules: Vec<Rules> = runs.iter().map(|run| Rules::of(&run.tool)).collect();
        let (mut by_file, mut suppressed) = (BTreeMap::<_, Vec<Reported>>::new(), 0);
        let place = |run, locations| uri(run, locations).map_or(Ok(WHOLE_PROJECT), |uri| paths.find(&uri));
        for (&run, rules) in runs.iter().zip(&rules) {
            for alert in alerts(run).iter().filter(|alert| !alert.is_void()) {
                if alert.is_suppressed() {
                    suppressed += 1;
                } else {
                    by_file.entry(place(run, &alert.locations)).or_default().push(Reported { run, rules, alert });
                }
            }
            if has_failed(run) {
                self.skip(WHOLE_PROJECT, format!("{source} did not finish, so its results may be incomplete."));
            }
            let notifications = run
                .invocations
                .iter()
                .flat_map(|it| [&it.tool_execution_notifications, &it.tool_configuration_notifications]);
            for error in notifications.flatten().filter(|it| it.level == "error") {
                let file = place(run, &error.locations).unwrap_or(WHOLE_PROJECT);
                self.skip(file, format!("{source} reported an error: {}", error.message.plain().unwrap_or_default()));
            }
        }
        let mut findings = Vec::new();
        for (file, alerts) in by_file {
            match file {
                Ok(file) => findings.extend(convert::findings(
                    file,
                    &disarm(&files.read_text(file).unwrap_or_default()),
                    &alerts,
                    paths,
                )),
                Err(path) => {
                    let why = "It is outside the project, missing, ignored by git or a file of credentials";
                    self.skip(
                        &path,
                        format!("{why}, so {source}'s results in it ({}) were not imported.", alerts.len()),
                    );
                }
            }
        }
        let passed_over =
            if suppressed == 0 { String::new() } else { format!(" Left out as suppressed there: {suppressed}.") };
        self.notes.push(format!("Imported from {source}: {}.{passed_over}", findings.len()));
        if self.skipped.len() > MAX_SKIPPED {
            let more = self.skipped.split_off(MAX_SKIPPED).len();
            self.skip(WHOLE_PROJECT, format!("And {more} more like these from {source}."));
        }
        self.by_tool.insert(source, (findings, std::mem::take(&mut self.skipped)));
    }

    fn skip(&mut self, file: &str, reason: String) {
        self.skipped.push(Skipped { file: line_of(file, 300), line: None, reason: line_of(&reason, 500) });
    }
}

/// The files and lines, from 0, through which the scanner followed the data.
pub(crate) fn flow(finding: &Finding) -> impl Iterator<Item = (&str, usize)> {
    let steps = finding.fix_hint.strip_prefix(FLOW_START).unwrap_or_default().split(", ");
    steps.filter_map(|step| {
        step.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<usize>().ok()?.checked_sub(1)?)))
    })
}
