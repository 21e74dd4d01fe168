//! Skills, hooks, subagents, plugins and MCP settings: what they would do, and whether anyone is asked first.

mod bytes;
mod catalogue;
mod code;
mod custom;
mod findings;
mod flow;
mod folder;
mod format;
mod leaked;
mod links;
mod manifest;
mod review;
mod scope;
mod secrets;
mod shell;
mod snippet;
mod survey;
mod text;

use std::panic::resume_unwind;
use std::thread;

use fixseal_project::ScanSettings;

pub use self::catalogue::{AgentRule, rules};
pub use self::custom::{documented, remarks};
pub use self::folder::Folder;
pub(crate) use self::folder::overlooked;
pub use self::leaked::{WrittenSecret, secrets_on_line};
pub use self::scope::is_installed;
pub use self::snippet::{Snippet, check_rule, rewrite};
pub use self::text::inline_commands;
use crate::files::Files;
use crate::finding::{Finding, Skipped};

/// Room for the deepest nesting that the parsers allow, in a debug build. Only what is used is touched.
const STACK_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, Default)]
pub struct ScannedFiles {
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
}

/// Applies every rule to every file of a stranger's [`Folder`], or of a tree in memory. Nothing among the files,
/// be it a setting, an ignore file or a comment, has a say.
pub fn scan_untrusted(files: &dyn Files) -> ScannedFiles {
    check(&folder::Distrusted(files), &ScanSettings::default(), false)
}

/// `is_app` says that the project has a database or routes, and so is more than its agent files.
pub(crate) fn check(files: &dyn Files, settings: &ScanSettings, is_app: bool) -> ScannedFiles {
    thread::scope(|scope| {
        match thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || survey::survey(files, settings, is_app))
        {
            Ok(worker) => worker.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(error) => {
                let reason = format!("Agent files were not checked, because their thread could not start: {error}.");
                ScannedFiles {
                    findings: Vec::new(),
                    skipped: vec![Skipped { file: ".".to_owned(), line: None, reason }],
                }
            }
        }
    })
}
