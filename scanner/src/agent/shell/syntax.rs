//! A script as commands and pipelines. Control flow is flattened, since any branch may run.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    Posix,
    /// PowerShell and batch files.
    Windows,
}

/// Ends each item in the text of an array. It is a blank, but none that scripts hold.
pub(super) const ITEM_END: &str = "\u{b}";

pub(super) type Script = Vec<Pipeline>;
pub(super) type Pipeline = Vec<Command>;
pub(super) type Word = Vec<Part>;

#[derive(Default)]
pub(super) struct Command {
    pub(super) at: usize,
    pub(super) words: Vec<Word>,
    pub(super) redirects: Vec<Redirect>,
    /// Of a group, a loop or a function.
    pub(super) body: Option<Rc<Script>>,
    /// The name of the function that it defines.
    pub(super) defines: Option<String>,
    /// It only marks where an arm of a `case` starts. Empty unless the arm has one literal pattern.
    pub(super) pattern: Option<String>,
}

pub(super) enum Part {
    Text(String),
    /// As in `$'\x41'`.
    Escaped(String),
    Variable {
        name: String,
        /// What follows the name between the braces, such as `:-default`.
        operation: Word,
        is_quoted: bool,
    },
    /// `$(…)`, and PowerShell's `(…)`.
    Output(Script),
    /// `<(…)`.
    Pipe(Script),
}

pub(super) enum Redirect {
    From(Word),
    To(Word),
    /// A here-document or a here-string.
    Text(Word),
}

/// The word's text, if it is all literal.
pub(super) fn literal(word: &Word) -> Option<&str> {
    if let [Part::Text(text)] = word.as_slice() { Some(text) } else { None }
}
