//! What a job found, and whether the pull request passes.

use fixseal_audit::Report;
use fixseal_orchestrator::{Answer, StoredProof};
use fixseal_proof::{CaveatKind, Judgement, Requirement, Verdict};
use serde::{Serialize, Serializer};

use crate::commits::Commits;

const UNMARK: &str = "If it fixes nothing that a test can show, take the mark off.";
const REVIEW: &str = "Review that, or forbid it with the `strict` policy on the base branch.";

#[derive(Default, Serialize)]
pub struct Outcome {
    /// The job came to its end, and every check passed.
    pub passed: bool,
    /// Why it did not come to its end.
    pub(crate) problem: Option<String>,
    /// `None` on the base branch.
    pub commits: Option<Commits>,
    /// What marks the pull request as a fix.
    pub(crate) marked_as_fix: Option<String>,
    pub checks: Vec<Check>,
    pub proofs: Vec<ProjectProof>,
    pub scan: Option<Report>,
    pub notes: Vec<String>,
    /// A name to store the cache's folder under, if the job changed it.
    pub(crate) cache_key: Option<String>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub passed: bool,
    /// Backticks mark names.
    pub detail: String,
}

#[derive(Serialize)]
pub struct ProjectProof {
    pub project: String,
    #[serde(flatten, serialize_with = "as_answer")]
    pub proof: StoredProof,
}

fn as_answer<S: Serializer>(proof: &StoredProof, serializer: S) -> Result<S::Ok, S::Error> {
    Answer::of(proof).serialize(serializer)
}

impl Outcome {
    fn judgements(&self) -> impl Iterator<Item = &Judgement> {
        self.proofs.iter().map(|it| &it.proof.record.judgement)
    }

    /// The first that objects, or else the best.
    fn deciding(&self) -> Option<&Judgement> {
        self.judgements().min_by_key(|it| (it.verdict.meets(Requirement::NoRegression), it.verdict != Verdict::Proven))
    }

    pub(crate) fn verdict(&self) -> Option<Verdict> {
        self.deciding().map(|it| it.verdict)
    }

    /// Deleting the tests that a change breaks passes under the default policy, but never unremarked.
    fn changed_expectations(&self) -> Option<String> {
        let caveats = self.judgements().flat_map(|it| &it.caveats);
        let details: Vec<&str> =
            caveats.filter(|it| it.kind == CaveatKind::ExpectationsChanged).map(|it| it.detail.as_str()).collect();
        (!details.is_empty()).then(|| format!("{} {REVIEW}", details.join(" ")))
    }

    /// No project may regress, and a fix must be proven in one of them.
    pub(crate) fn tests_check(&self) -> Check {
        let (changed, reason) = (self.changed_expectations(), self.deciding().map_or("", |it| &it.reason));
        let (passed, detail) = match (self.verdict(), &self.marked_as_fix) {
            (Some(Verdict::Proven), Some(mark)) => {
                let remark = changed.map(|it| format!(" {it}")).unwrap_or_default();
                (true, format!("Marked as a fix by {mark}, and proven.{remark}"))
            }
            (Some(Verdict::Proven | Verdict::NotReproduced), None) => {
                let remark = changed.as_deref().unwrap_or("Nothing did.");
                (true, format!("Not marked as a fix, so it only must not regress. {remark}"))
            }
            (None, None) => (true, "Not marked as a fix, and there was no test to run.".to_owned()),
            (Some(Verdict::NotReproduced) | None, Some(mark)) => {
                let cure = "Add a test that fails on the old code, and uses only names that exist there.";
                (false, format!("Marked as a fix by {mark}, but no test shows the bug. {cure} {UNMARK}"))
            }
            (Some(verdict), _) => (false, format!("The verdict is `{verdict}`. {reason}")),
        };
        Check { name: "tests", passed, detail }
    }
}

impl Check {
    pub(crate) fn of_findings(report: &Report) -> Self {
        let detail = match (report.summary.passed, report.summary.errors) {
            (true, _) if report.databases.is_empty() && report.findings.is_empty() => "None.".to_owned(),
            (true, _) => report.notes.join(" "),
            (false, 0) => format!("{} What the scan cannot read might hold a hole.", report.notes.join(" ")),
            (false, _) => format!(
                "{} `fixseal audit` writes and proves fixes. A suppression counts once it is on the base branch.",
                report.notes.join(" ")
            ),
        };
        Self { name: "findings", passed: report.summary.passed, detail }
    }

    /// Once merged, broken settings would fail every pull request, even the one that mends them.
    pub(crate) fn of_changed_settings(problem: Option<String>) -> Self {
        let detail = match &problem {
            Some(problem) => format!("The changed settings cannot be used: {problem}"),
            None => "The changed settings are valid. They apply once they are on the base branch.".to_owned(),
        };
        Self { name: "settings", passed: problem.is_none(), detail }
    }
}
