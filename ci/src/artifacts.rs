//! The folder that a job leaves, and what it tells GitHub.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use fixseal_audit::Report;

use crate::{Error, Outcome, Result, Variables, summary};

const SUMMARY: &str = "summary.md";
const JUNIT: &str = "junit.xml";
const SARIF: &str = "findings.sarif";
const PROOFS: &str = "proofs";

pub(crate) struct Artifacts {
    folder: PathBuf,
}

impl Artifacts {
    /// Removes what an earlier job left there, and refuses a folder that holds anything else.
    pub(crate) fn in_folder(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder).map_err(Error::io("find", folder))?;
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let entries = entries.map_err(Error::io("list", &folder))?;
        let is_ours =
            |entry: &fs::DirEntry| [SUMMARY, JUNIT, SARIF, PROOFS].iter().any(|name| entry.file_name() == *name);
        let has_our_summary =
            || fs::read(folder.join(SUMMARY)).is_ok_and(|page| page.starts_with(summary::HEADING.as_bytes()));
        let is_free = entries.is_empty() || entries.iter().all(is_ours) && has_our_summary();
        if !is_free {
            return Err(Error::TakenFolder(folder));
        }
        for path in entries.iter().map(fs::DirEntry::path) {
            let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            removed.map_err(Error::io("remove", &path))?;
        }
        Ok(Self { folder })
    }

    pub(crate) fn proof_folder(&self, id: &str) -> PathBuf {
        self.folder.join(PROOFS).join(id)
    }

    /// GitHub looks for a result's file from the top of the repository, of which the project may be a folder.
    pub(crate) fn write_sarif(&self, report: &Report, project_folder: &str) -> Result<()> {
        let mut report = report.clone();
        let files = report.findings.iter_mut().map(|finding| &mut finding.location.file);
        for file in files.chain(report.skipped.iter_mut().map(|skipped| &mut skipped.file)) {
            file.insert_str(0, project_folder);
        }
        self.write(SARIF, &fixseal_report::sarif(&report))
    }

    pub(crate) fn write_outcome(&self, outcome: &Outcome) -> Result<()> {
        self.write(SUMMARY, &summary::markdown(outcome))?;
        self.write(JUNIT, &summary::junit(outcome))
    }

    /// No output holds text of the project's or the pull request's.
    pub(crate) fn tell_github(&self, outcome: &Outcome, variables: &Variables) -> Result<()> {
        let sarif = Some(self.folder.join(SARIF)).filter(|path| path.exists());
        let outputs = [
            ("verdict", outcome.verdict().map(|verdict| verdict.to_string())),
            ("sarif", sarif.map(|path| path.display().to_string())),
            ("cache-key", outcome.cache_key.clone()),
        ];
        let outputs = outputs.into_iter().filter_map(|(name, value)| Some(format!("{name}={}\n", value?))).collect();
        for (variable, text) in [("GITHUB_STEP_SUMMARY", summary::markdown(outcome)), ("GITHUB_OUTPUT", outputs)] {
            if let Some(path) = variables.get(variable).map(Path::new) {
                let file = File::options().create(true).append(true).open(path);
                file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(Error::io("write", path))?;
            }
        }
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        fixseal_project::write_atomically(&path, text.as_bytes()).map_err(Error::io("write", &path))
    }
}
