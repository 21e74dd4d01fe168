//! Text that the agent reads: Markdown, markup, plain files, and the comments and strings of code.

mod lines;
mod markdown;
mod markup;
mod prose;
mod stance;
pub(super) mod unseen;

pub(super) use lines::{command_lines, crontab, dialect_of, numbered, plain};
pub use markdown::inline_commands;
pub(super) use markdown::markdown;
pub(super) use markup::markup;
pub(super) use prose::{comment, prose, string, tool_description};
pub(super) use stance::{is_deny_list, is_warning};
