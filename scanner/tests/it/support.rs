//! Scans of files in memory, and what they give in brief.

use fixseal_project::{Entry, Mode, RelPath, ScanSettings, Tree};
use fixseal_scanner::{Finding, Scan, Skipped, scan};

pub(crate) const MIGRATION: &str = "supabase/migrations/001_init.sql";
const APP: &str = include_str!("../app/project.txt");

pub(crate) fn tree(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::default();
    for (path, text) in files {
        tree.insert(RelPath::new(path).unwrap(), Entry::from_bytes(Mode::File, *text));
    }
    tree
}

pub(crate) fn scan_files(files: &[(&str, &str)]) -> Scan {
    scan(&tree(files), &ScanSettings::default())
}

pub(crate) fn scan_sql(sql: &str) -> Scan {
    scan_files(&[(MIGRATION, sql)])
}

/// Scans `tests/app/project.txt` with these files, each of which starts with `--- PATH`.
pub(crate) fn scan_app(files: &str) -> Scan {
    let all = format!("\n{APP}\n{files}").replace("\r\n", "\n");
    scan_files(&all.split("\n--- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, ""))).collect::<Vec<_>>())
}

/// Each finding as in `DB-004 high notes`, and `skipped` for each thing that was not checked, sorted.
pub(crate) fn briefs<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    skipped: impl IntoIterator<Item = &'a Skipped>,
) -> Vec<String> {
    let brief = |finding: &Finding| {
        let object = finding.object.as_deref().unwrap_or_default().trim_start_matches("public.");
        format!("{} {} {object}", finding.id, format!("{:?}", finding.severity).to_lowercase()).trim_end().to_owned()
    };
    let mut all: Vec<String> = findings.into_iter().map(brief).collect();
    all.extend(skipped.into_iter().map(|_| "skipped".to_owned()));
    all.sort();
    all
}

pub(crate) fn outcome(scan: &Scan) -> Vec<String> {
    briefs(scan.findings(), scan.skipped())
}

/// As [`outcome`], for app code alone.
pub(crate) fn code_outcome(scan: &Scan) -> Vec<String> {
    briefs(&scan.code.findings, &scan.code.skipped)
}
