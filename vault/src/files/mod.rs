//! `.env` and CSV files. No error quotes a file, since any part of it may be a value.

mod dotenv;
mod guess;
mod private;
mod table;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::private::{check_destination, write_private};
use crate::error::usage;
use crate::{Draft, Error, Opened, Result, Tags};

pub const MAX_FILE_BYTES: usize = 8 << 20;
pub(crate) const MAX_ENTRIES: usize = 10_000;
const MOST_WARNINGS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Env,
    Csv,
}

/// A file's secrets, each with the line on which it starts.
struct Entries {
    drafts: Vec<(usize, Draft)>,
    /// It says what the tags are, so none is guessed.
    has_tags: bool,
    /// What may have been read otherwise than it was meant, by line.
    warnings: Vec<(usize, String)>,
    is_table: bool,
}

#[derive(Debug)]
pub struct Parsed {
    pub drafts: Vec<Draft>,
    /// Each names a line, and none quotes a value.
    pub warnings: Vec<String>,
    /// Two rows of a table have one name and different values. In an `.env` file, a later line is meant to win.
    pub loses_a_value: bool,
}

impl Format {
    pub fn of_file(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        match name.rsplit('.').next() {
            Some("csv" | "tsv") => Some(Self::Csv),
            _ => name.contains(".env").then_some(Self::Env),
        }
    }

    /// The text that [`parse`] reads back to the same values. In an `.env` file, their names are variables.
    pub fn render(self, secrets: &[Opened]) -> String {
        match self {
            Self::Env => secrets.iter().map(|it| dotenv::line(&it.secret.variable(), it.value.expose())).collect(),
            Self::Csv => table::render(secrets),
        }
    }
}

/// An `.env` file for a shell to source. A name that is no variable would make the shell print the line.
pub fn render_exports(secrets: &[Opened]) -> String {
    secrets.iter().map(|it| dotenv::line(&format!("export {}", it.secret.variable()), it.value.expose())).collect()
}

/// At most one byte more than [`parse`] takes.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(Error::io("read", path))
}

/// `file_name` may be empty. It hints at the format and at tags, and the given `tags` win over all others.
pub fn parse(bytes: &[u8], file_name: &str, format: Option<Format>, tags: &Tags) -> Result<Parsed> {
    if bytes.len() > MAX_FILE_BYTES {
        return usage(format!("a file to import has at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return usage("this is a workbook or an archive; save the table as CSV");
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER) {
        return Err(invalid(text[..at].matches('\n').count() + 1, "this is not UTF-8 text; save the file as UTF-8"));
    }
    // In quotes, a carriage return is a line's end only if the file has no line feed.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
    let Entries { drafts, has_tags, mut warnings, is_table } = match format.or(Format::of_file(file_name)) {
        Some(Format::Env) => dotenv::parse(&text),
        Some(Format::Csv) => table::parse(&text),
        None if table::has_header(&text) => dotenv::parse(&text).or_else(|_| table::parse(&text)),
        None => dotenv::parse(&text),
    }?;
    if !(1..=MAX_ENTRIES).contains(&drafts.len()) {
        return usage(format!("the file has {} secrets, and an import takes 1 to {MAX_ENTRIES}", drafts.len()));
    }
    let complete = |draft: Draft| {
        let (guessed, by_name) = if has_tags { Default::default() } else { guess::tags(file_name, &draft.name) };
        let is_open = |key: &String| draft.tags.get(key).or(tags.get(key)).is_none();
        let guessed_from_name = by_name.into_iter().filter(is_open).collect();
        let draft = Draft { tags: guessed.changed_by(&draft.tags)?.changed_by(tags)?, guessed_from_name, ..draft };
        draft.secret(jiff::Timestamp::UNIX_EPOCH).map(|_| draft)
    };
    let drafts =
        drafts.into_iter().map(|(line, draft)| Ok((line, complete(draft).map_err(|error| invalid(line, error))?)));
    let drafts = drafts.collect::<Result<Vec<_>>>()?;
    let overridden = overridden(&drafts);
    let loses_a_value = is_table && !overridden.is_empty();
    warnings.extend(overridden);
    warnings.sort();
    let mut warnings: Vec<_> = warnings.into_iter().map(|(line, words)| format!("line {line}: {words}")).collect();
    shorten(&mut warnings);
    Ok(Parsed { drafts: drafts.into_iter().map(|(_, draft)| draft).collect(), warnings, loses_a_value })
}

pub(crate) fn shorten(warnings: &mut Vec<String>) {
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.split_off(MOST_WARNINGS).len();
        warnings.push(format!("and {more} more"));
    }
}

/// A warning for each value that gives way to another, of a later entry for the same secret.
fn overridden(drafts: &[(usize, Draft)]) -> Vec<(usize, String)> {
    let (mut last, mut warnings) = (HashMap::new(), Vec::new());
    for (line, draft) in drafts.iter().rev() {
        let (later, value) = *last.entry((&draft.name, draft.tags.identity())).or_insert((line, &draft.value));
        if *value != draft.value {
            warnings.push((
                *line,
                format!(
                    "its value is not stored, since line {later} has the same name and tags; rename one to keep both"
                ),
            ));
        }
    }
    warnings
}

fn invalid(line: usize, problem: impl ToString) -> Error {
    Error::InvalidFile { line, problem: problem.to_string() }
}
