//! The tools that answer with a report, a page at a time.

use fixseal_audit::{Finding, FindingId, Report, Status};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::workplace::stamp;
use crate::answer::{size, value, within};
use crate::error::{Error, Result};
use crate::tool::{Effect, Tool};
use crate::worker::{Workplace, tell_progress};

const PAGE_BYTES: usize = 22_000;
const FINDING_BYTES: usize = 8_000;
/// For all of a report but its findings.
const REST_BYTES: usize = 8_000;

/// Scans the project for security holes, such as missing or open row-level security in Supabase. Answers with a
/// summary, a risk score and the first page of findings, the most severe first. Needs no Docker unless `reproduce`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scan {
    /// Also attack each database finding on a real PostgreSQL in Docker, which confirms or clears it.
    #[serde(default)]
    reproduce: bool,
}

impl Tool for Scan {
    const NAME: &str = "audit_scan";
    const TITLE: &str = "Scan the project";
    const EFFECT: Effect = Effect::Records;
    const IS_SLOW: bool = true;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let auditor = here.auditor()?;
        tell_progress("Scanning");
        let report = if self.reproduce && auditor.has_database()? {
            auditor.reproduce(&here.rig().await?).await?
        } else {
            auditor.scan()?
        };
        page(report, None, None)
    }

    fn stamp(&self, here: &Workplace) -> Result<Value> {
        stamp(here.auditor()?.project(), Vec::new(), ())
    }
}

/// Lists the findings of the last scan, with each status as it stands now, a page at a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetFindings {
    /// Only the findings with this status.
    #[serde(default)]
    #[schemars(with = "Option<String>", extend("enum" = Status::ALL))]
    status: Option<Status>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl Tool for GetFindings {
    const NAME: &str = "audit_get_findings";
    const TITLE: &str = "List findings";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, here: &Workplace) -> Result<Value> {
        page(here.auditor()?.findings()?, self.status, self.cursor.as_deref())
    }
}

/// A cursor names the page's first finding, so that none is skipped when earlier ones change status between pages.
fn page(mut report: Report, status: Option<Status>, cursor: Option<&str>) -> Result<Value> {
    let findings = std::mem::take(&mut report.findings);
    let start = cursor.map_or(Some(0), |it| findings.iter().position(|f| Some(f.finding_id) == FindingId::parse(it)));
    let start = start.ok_or_else(|| Error::Usage("cursor: it is not from these findings; leave it out".to_owned()))?;
    let is_wanted = |finding: &&Finding| status.is_none_or(|status| status == finding.status);

    let (mut wanted, mut listed, mut bytes) = (findings[start..].iter().filter(is_wanted), Vec::new(), 0);
    for finding in wanted.by_ref() {
        listed.push(within(with_next_step(finding), FINDING_BYTES));
        bytes += listed.last().map_or(0, size);
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    let next_cursor = wanted.next().map(|finding| finding.finding_id);

    if cursor.is_some() {
        (report.skipped, report.cleared) = Default::default();
    }
    let mut answer = value(&report);
    for database in answer["databases"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        // These would crowd out the findings, and `skipped` tells of the statements that matter.
        database.retain(|name, _| name != "access_matrix" && name != "failed_statements");
    }
    let mut answer = within(answer, REST_BYTES);
    answer["next"] = next_step(&report, &findings, next_cursor.is_some()).into();
    answer["findings"] = listed.into();
    answer["total"] = findings.iter().filter(is_wanted).count().into();
    answer["next_cursor"] = json!(next_cursor);
    Ok(answer)
}

fn with_next_step(finding: &Finding) -> Value {
    let mut listed = value(finding);
    if finding.status == Status::Verified && finding.active {
        let notes = ["Its fix is proven, but not applied: the project still has the hole."].into_iter();
        listed["note"] = notes.chain(finding.note.as_deref()).collect::<Vec<_>>().join(" ").into();
    }
    listed["next"] = finding.next_step().into();
    listed
}

/// About all the findings, on this page or not.
fn next_step(report: &Report, findings: &[Finding], has_more: bool) -> String {
    let is_untried = |finding: &Finding| {
        let mut databases = report.databases.iter();
        let root = finding.database.as_ref().or_else(|| finding.breach.as_ref()?.database.as_ref());
        finding.status == Status::Open && databases.any(|it| !it.tried && Some(&it.root) == root)
    };
    // A verified fix comes first, since applying any other would make its proof lapse.
    let is_ready = |finding: &&Finding| finding.active && finding.status == Status::Verified;
    let has_work = |finding: &&Finding| finding.active && finding.status != Status::Unverified;
    let is_unproven = |finding: &&Finding| {
        finding.status == Status::FixProposed && finding.fix.as_ref().is_some_and(|fix| !fix.edited)
    };
    let first = [&is_ready as &dyn Fn(&&Finding) -> bool, &has_work, &is_unproven];
    let mut next = match first.into_iter().find_map(|is_due| findings.iter().find(is_due)) {
        Some(finding) if is_untried(finding) => format!(
            "With Docker, audit_scan with `reproduce: true` confirms or clears the database's findings. Without it: {}",
            finding.next_step()
        ),
        Some(finding) => format!("{} Each other finding has its own `next`.", finding.next_step()),
        None if findings.iter().any(|it| it.active) => {
            "Only `unverified` findings count now. Ask the user about them.".into()
        }
        None => "No finding counts now. Report each status to the user.".to_owned(),
    };
    if has_more {
        next += " For more findings, call audit_get_findings with `next_cursor` as its `cursor`.";
    }
    if !report.summary.complete {
        next += " Tell the user that the scan is not complete: `skipped`, on the first page, says why.";
    }
    next
}
