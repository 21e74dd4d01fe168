//! The forms in which a value can show up.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;
use zeroize::Zeroizing;

use super::Masker;
use crate::Opened;

/// Masking `1` or `on` would garble the output, and hide nothing.
pub const SHORTEST_MASKED: usize = 4;
/// A shorter encoding, or line of a longer value, turns up by chance.
const SHORTEST_PART: usize = 8;
/// In a project's files, a shorter line is most likely the boilerplate of a key's format.
const SHORTEST_LINE_IN_FILES: usize = 40;
/// How the names of a JSON value's secret fields end. Its other fields, such as a project's id, belong in files.
const SECRET_FIELDS: [&str; 8] = ["key", "secret", "token", "password", "passphrase", "pass", "pwd", "auth"];

/// Which parts of a value give it away.
#[derive(Clone, Copy)]
struct Telling {
    line: fn(&str) -> bool,
    /// By its name.
    field: fn(&str) -> bool,
}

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
    /// Hex or base64, which separators and line breaks do not change.
    pub(super) is_encoding: bool,
}

impl Needles {
    pub fn for_output(secrets: &[Opened]) -> Self {
        Self::new(secrets, Telling { line: |line| line.len() >= SHORTEST_PART, field: |_| true })
    }

    pub(crate) fn for_files(secrets: &[Opened]) -> Self {
        Self::new(
            secrets,
            Telling {
                line: |line| line.len() >= SHORTEST_LINE_IN_FILES && !line.contains(' '),
                field: |name| SECRET_FIELDS.iter().any(|end| name.to_lowercase().ends_with(end)),
            },
        )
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

    fn new(secrets: &[Opened], telling: Telling) -> Self {
        let mut sorted = Vec::new();
        for (secret, opened) in secrets.iter().enumerate() {
            let value = opened.value.expose().trim();
            let json = serde_json::from_str(value).ok().filter(|json: &Json| json.is_object() || json.is_array());
            let fields = json.iter().flat_map(|json| fields("", json, telling));
            for text in fields.chain([value]).filter(|text| text.len() >= SHORTEST_MASKED) {
                let needle =
                    |form: String, is_encoding| Needle { bytes: form.into_bytes().into(), secret, is_encoding };
                sorted.extend(forms(text, telling).into_iter().map(|form| needle(form, false)));
                sorted.extend(encodings(text.as_bytes()).into_iter().map(|form| needle(form, true)));
            }
        }
        sorted.sort_by(|a, b| (&*a.bytes, a.secret).cmp(&(&*b.bytes, b.secret)));
        sorted.dedup_by(|a, b| a.bytes == b.bytes);
        let starts = (0..=256).map(|byte| sorted.partition_point(|it| usize::from(it.bytes[0]) < byte)).collect();
        Self { sorted, starts, names: secrets.iter().map(|opened| opened.secret.name.clone()).collect() }
    }
}

/// The strings in a value that is JSON, such as a service account's `private_key`.
fn fields<'a>(name: &str, json: &'a Json, telling: Telling) -> Vec<&'a str> {
    match json {
        Json::Object(all) => all.iter().flat_map(|(name, json)| fields(name, json, telling)).collect(),
        Json::Array(all) => all.iter().flat_map(|json| fields(name, json, telling)).collect(),
        Json::String(text) if text.trim().len() >= SHORTEST_PART && !is_word(text) && (telling.field)(name) => {
            vec![text.trim()]
        }
        _ => Vec::new(),
    }
}

/// Escapes, as in URLs and JSON, are no forms: encoders differ in what they escape, so the search undoes them.
fn forms(value: &str, telling: Telling) -> Vec<String> {
    // A logger may put something before each line, and a driver may print a connection string's password alone.
    let mut parts: Vec<_> =
        value.lines().map(str::trim).filter(|line| (telling.line)(line)).map(str::to_owned).collect();
    let url = url::Url::parse(value).ok();
    if let Some(password) = url.as_ref().and_then(|url| url.password()).filter(|password| !is_word(password)) {
        parts.extend([password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]);
    }
    // As the text column of a hex dump has it, unless that is mostly dots.
    if value.bytes().filter(u8::is_ascii_graphic).count() >= SHORTEST_PART {
        parts.push(
            value.bytes().map(|byte| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '.' }).collect(),
        );
    }
    parts.retain(|part| part.len() >= SHORTEST_PART);
    // As an unquoted `echo $VALUE` has it.
    let collapsed = value.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    parts.extend([collapsed, value.to_owned()].into_iter().filter(|form| form.len() >= SHORTEST_MASKED));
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
    // As `echo "$VALUE" | base64` has it.
    forms.push(STANDARD.encode([value, b"\n"].concat()));
    forms.retain(|form| form.len() >= SHORTEST_PART);
    forms
}
