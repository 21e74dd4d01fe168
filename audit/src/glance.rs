//! Scans that leave no record: of what is not in the project, and for callers that only read.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;

use fixseal_project::{Project, ScanSettings};
use fixseal_scanner::Files;
use fixseal_scanner::agent::{self, Folder, Snippet};

use crate::ledger::Ledger;
use crate::standing::Standings;
use crate::survey::Survey;
use crate::{Auditor, Error, Report, Result};

/// These files mean little without the rest of their app.
const APP_EXTENSIONS: [&str; 3] = ["sql", "ts", "tsx"];

impl Auditor {
    /// What [`Auditor::scan`] would answer, with nothing written.
    pub fn glance(&self) -> Result<Report> {
        self.take_scan(&mut self.ledger()?, Vec::new(), |_| {})
    }

    /// The skills, hooks and MCP servers that this user's Claude Code, Cursor and Codex load.
    pub fn scan_installed(&self) -> Result<Report> {
        let home = std::env::home_dir().ok_or_else(|| Error::Usage("there is no home folder; set HOME".into()))?;
        let files = Folder::installed(&home).map_err(Error::io("list", &home))?;
        let mut report = self.report_on(&files, &ScanSettings::default())?;
        let count = files.count();
        let noun = if count == 1 { "file" } else { "files" };
        report.notes.push(format!("Claude Code, Cursor and Codex load or run {count} {noun} for {}.", home.display()));
        Ok(report)
    }

    /// One text as the file of that name, under the project's settings.
    pub fn scan_text(&self, name: &str, text: &str) -> Result<Report> {
        let ScanSettings { min_severity, min_confidence, skip_comments, disabled_rules, rules, .. } =
            self.settings()?;
        let settings =
            ScanSettings { min_severity, min_confidence, skip_comments, disabled_rules, rules, ..Default::default() };
        self.report_on(&Snippet { name, text }, &settings)
    }

    /// The project's settings for a scan, with its custom rules.
    pub fn settings(&self) -> Result<ScanSettings> {
        if self.untrusted { Ok(ScanSettings::default()) } else { Ok(self.present()?.settings) }
    }

    /// Changes whenever a file that a scan reads does. Reads none of them but the settings.
    pub fn stamp(&self) -> Result<u64> {
        let (files, mut hasher) = (self.present()?.files, DefaultHasher::new());
        for path in files.paths().into_iter().chain(files.unlisted().0.iter().map(String::as_str)) {
            let facts = self.project.root().join(path).symlink_metadata().ok();
            (path, facts.map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }

    /// All of a stranger's folder, or the one file that was named in it.
    pub(crate) fn whole_folder(&self) -> Result<Folder> {
        let (root, named) = (self.project.root(), self.project.root().join(&self.part));
        let is_of_app = named.extension().is_some_and(|end| APP_EXTENSIONS.iter().any(|it| end == *it));
        let stands_alone = named.is_file() && named.parent() == Some(root) && !is_of_app;
        Folder::list(if stands_alone { &named } else { root }).map_err(Error::io("list", root))
    }

    fn report_on(&self, files: &dyn Files, settings: &ScanSettings) -> Result<Report> {
        let mut ledger = Ledger::default();
        ledger.take_scan(&Survey::of(files, settings));
        Ok(Standings::new(&ledger, files, settings, &self.project, &self.home)?.report(self.fail_on))
    }
}

/// Whether the project is a skill or a plugin that a client has installed, and so is somebody else's.
pub(crate) fn is_third_partys(project: &Project) -> bool {
    agent::is_installed(&project.root().to_string_lossy())
}
