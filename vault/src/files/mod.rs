//! `.env` and CSV files. No error quotes a file, since any part of it may be a value.

mod dotenv;
mod guess;
mod table;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::usage;
use crate::{Draft, Error, Opened, Result, Tags};

pub const MAX_FILE_BYTES: usize = 8 << 20;
pub(crate) const MAX_ENTRIES: usize = 10_000;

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
}

impl Format {
    pub fn of_file(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        match name.rsplit('.').next() {
            Some("csv" | "tsv") => Some(Self::Csv),
            _ => name.contains(".env").then_some(Self::Env),
        }
    }

    /// The text that [`parse`] reads back to the same secrets.
    pub fn render(self, secrets: &[Opened]) -> String {
        match self {
            Self::Env => secrets.iter().map(|it| dotenv::line(&it.secret.name, it.value.expose())).collect(),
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
pub fn parse(bytes: &[u8], file_name: &str, format: Option<Format>, tags: &Tags) -> Result<Vec<Draft>> {
    if bytes.len() > MAX_FILE_BYTES {
        return usage(format!("a file to import has at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER) {
        return Err(invalid(text[..at].matches('\n').count() + 1, "this is not UTF-8 text; save the file as UTF-8"));
    }
    // Only in a file without any line feed does a carriage return end a line.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
    let Entries { drafts, has_tags } = match format.or(Format::of_file(file_name)) {
        Some(Format::Env) => dotenv::parse(&text),
        Some(Format::Csv) => table::parse(&text),
        None if table::has_header(&text) => dotenv::parse(&text).or_else(|_| table::parse(&text)),
        None => dotenv::parse(&text),
    }?;
    if !(1..=MAX_ENTRIES).contains(&drafts.len()) {
        return usage(format!("the file has {} secrets, and an import takes 1 to {MAX_ENTRIES}", drafts.len()));
    }
    let complete = |draft: Draft| {
        let guessed = if has_tags { Tags::default() } else { guess::tags(file_name, &draft.name) };
        let draft = Draft { tags: guessed.changed_by(&draft.tags)?.changed_by(tags)?, ..draft };
        draft.secret(jiff::Timestamp::UNIX_EPOCH).map(|_| draft)
    };
    drafts.into_iter().map(|(line, draft)| complete(draft).map_err(|error| invalid(line, error))).collect()
}

/// All of it or nothing, on the disk, and readable by the owner alone. A link is replaced, not followed.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        if path.symlink_metadata().is_ok_and(|about| !about.is_file() && !about.is_symlink()) {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(Error::io("write", path))
}

fn invalid(line: usize, problem: impl ToString) -> Error {
    Error::InvalidFile { line, problem: problem.to_string() }
}
