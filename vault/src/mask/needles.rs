//! The forms in which a value can show up.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;
use zeroize::Zeroizing;

use super::Masker;
use crate::Opened;

/// Masking `1` or `on` would garble the output, and hide nothing.
pub const SHORTEST_MASKED: usize = 4;
/// A shorter encoding, or line of a longer value, turns up by chance.
const SHORTEST_PART: usize = 8;
/// In a project's files, a shorter line is most likely the boilerplate of a key's format.
const SHORTEST_LINE_IN_FILES: usize = 40;

/// What to look for. Sorted, so that those with a common start are neighbours.
pub struct Needles {
    pub(super) sorted: Vec<Needle>,
    /// For each byte, where the needles that start with it begin, and then their number.
    pub(super) starts: Vec<usize>,
    pub(super) names: Vec<String>,
}

pub(super) struct Needle {
    pub(super) bytes: Zeroizing<Vec<u8>>,
    /// Its index among the secrets.
    pub(super) secret: usize,
}

impl Needles {
    pub fn for_output(secrets: &[Opened]) -> Self {
        Self::new(secrets, |line| line.len() >= SHORTEST_PART)
    }

    pub(crate) fn for_files(secrets: &[Opened]) -> Self {
        Self::new(secrets, |line| line.len() >= SHORTEST_LINE_IN_FILES && !line.contains(' '))
    }

    /// For a text that is whole.
    pub fn mask(&self, text: &str) -> String {
        let mut masker = Masker::new(self);
        let start = masker.push(text.as_bytes());
        String::from_utf8_lossy(&[start, masker.finish()].concat()).into_owned()
    }

    pub(crate) fn name(&self, secret: usize) -> &str {
        &self.names[secret]
    }

    /// For a text that has been put in lower case.
    pub(crate) fn is_in_folded(&self, text: &str) -> bool {
        let holds = |needle: &Needle| {
            text.as_bytes().windows(needle.bytes.len()).any(|it| it.eq_ignore_ascii_case(&needle.bytes))
        };
        self.sorted.iter().any(holds)
    }

    fn new(secrets: &[Opened], is_telling: fn(&str) -> bool) -> Self {
        let mut sorted = Vec::new();
        for (secret, opened) in secrets.iter().enumerate() {
            let forms = forms(opened.value.expose(), is_telling);
            sorted.extend(forms.into_iter().map(|form| Needle { bytes: form.into_bytes().into(), secret }));
        }
        sorted.sort_by(|a, b| (&*a.bytes, a.secret).cmp(&(&*b.bytes, b.secret)));
        sorted.dedup_by(|a, b| a.bytes == b.bytes);
        let starts = (0..=256).map(|byte| sorted.partition_point(|it| usize::from(it.bytes[0]) < byte)).collect();
        Self { sorted, starts, names: secrets.iter().map(|opened| opened.secret.name.clone()).collect() }
    }
}

/// Escapes, as in URLs and JSON, are no forms: encoders differ in what they escape, so the search undoes them.
fn forms(whole: &str, is_telling: fn(&str) -> bool) -> Vec<String> {
    let value = whole.trim();
    if value.len() < SHORTEST_MASKED {
        return Vec::new();
    }
    let mut parts = encodings(value.as_bytes());
    // As `echo "$VALUE" | base64` has it.
    parts.push(STANDARD.encode(format!("{value}\n")));
    // A logger may put something before each line, and a driver may print a connection string's password alone.
    parts.extend(value.lines().map(str::trim).filter(|line| is_telling(line)).map(str::to_owned));
    let url = url::Url::parse(value).ok();
    if let Some(password) = url.as_ref().and_then(|url| url.password()).filter(|password| !is_word(password)) {
        parts.extend([password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]);
    }
    parts.retain(|part| part.len() >= SHORTEST_PART);
    parts.push(value.to_owned());
    parts
}

/// Such as `postgres` or `production`.
pub(crate) fn is_word(text: &str) -> bool {
    text.len() < 16 && text.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn encodings(value: &[u8]) -> Vec<String> {
    let mut forms = vec![hex::encode(value), hex::encode_upper(value), STANDARD.encode(value), URL_SAFE.encode(value)];
    // Inside a longer text, base64 depends on the value's offset, and its outer characters on the neighbours.
    for (offset, engine) in (0..3).flat_map(|offset| [(offset, STANDARD_NO_PAD), (offset, URL_SAFE_NO_PAD)]) {
        let encoded = engine.encode([&[0; 2][..offset], value].concat());
        forms.push(encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6].to_owned());
    }
    forms
}
