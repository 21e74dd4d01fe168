//! The tools that answer with a report.

use fixseal_audit::{Auditor, Report};
use fixseal_project::Project;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::answer::{put_page, value};
use crate::error::{Error, Result};
use crate::tool::{Effect, PathUse, Tool};
use crate::worker::Workplace;

/// Scans a file or a folder, as `fixseal scan PATH` does. Answers with a summary, a risk score, the findings with the
/// most severe first, and under `skipped` whatever could not be read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scan {
    /// Somebody else wrote it: apply every rule to every file, and heed none of its settings, ignore files or comments.
    #[serde(default)]
    untrusted: bool,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

impl Tool for Scan {
    const NAME: &str = "scan";
    const TITLE: &str = "Scan a skill, a plugin or a project";
    const EFFECT: Effect = Effect::Reads;
    const PATH: PathUse = PathUse::Required;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let auditor = Auditor::new(Project::open(here.root())?, here.site.home()?);
        let auditor = if self.untrusted { auditor.untrusted() } else { auditor }.at(&here.place)?;
        let project = auditor.project().root();
        here.boundary.require(project, &project.to_string_lossy())?;
        Ok(page(auditor.glance()?, self.offset))
    }
}

/// Scans a text as if it were a file of that name, such as a skill before it is saved.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScanContent {
    /// The file's text.
    content: String,
    /// Says how the text is read, as in `SKILL.md`, `setup.sh` or `.claude/settings.json`. No file is opened.
    filename: String,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

impl Tool for ScanContent {
    const NAME: &str = "scan_content";
    const TITLE: &str = "Scan a text";
    const EFFECT: Effect = Effect::Reads;
    const PATH: PathUse = PathUse::None;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let name = self.filename.trim().replace('\\', "/");
        let name = name.trim_start_matches("./").trim_matches('/');
        if name.is_empty() {
            return Err(Error::Usage("filename: give the name that the file would have, such as SKILL.md".to_owned()));
        }
        Ok(page(here.auditor_of_text()?.scan_text(name, &self.content)?, self.offset))
    }
}

fn page(report: Report, offset: usize) -> Value {
    let mut answer = value(&Report { findings: Vec::new(), databases: Vec::new(), ..report });
    put_page(&mut answer, "findings", &report.findings, offset);
    answer
}
