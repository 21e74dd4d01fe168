//! Files that are not text: archives are opened, and the rest are searched for text.

mod archive;
mod bytecode;
mod opaque;

pub(super) use archive::{Allowance, Archive, Member};
pub(super) use bytecode::Bytecode;
pub(super) use opaque::{check, strings};

/// How much of a file's start tells whether it is text.
const SAMPLE_BYTES: usize = 4096;

pub(super) fn looks_like_text(bytes: &[u8]) -> bool {
    let sample = fixseal_project::decode(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    let is_noise = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    // A shell passes over NULs, so they do not make a script harmless.
    let characters = || sample.chars().filter(|c| *c != '\0');
    !bytes.starts_with(b"%PDF") && characters().filter(is_noise).count() * 20 <= characters().count()
}
