//! Finds decoys in bytes, whole or in part, under the usual encodings and any stack of a few of them.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::Read;

use aho_corasick::AhoCorasick;
use fixseal_proof::Digest;
use flate2::read::{DeflateDecoder, GzDecoder, ZlibDecoder};
use percent_encoding::percent_decode;

/// So many random letters in a row do not turn up by chance, and a thief's pieces are longer.
const PIECE: usize = 10;
const MAX_DEPTH: usize = 4;
/// For one search, and for one unpacked stream.
const MAX_BYTES: usize = 256 << 20;
const MAX_UNPACKED_BYTES: u64 = 32 << 20;
const MAX_STREAMS: usize = 200;
const MAX_STRAY_BYTES: usize = 16;
/// What xz, bzip2, Zstandard and `openssl enc` put at the start of their output.
const SEALS: [&[u8]; 4] = [b"\xfd7zXZ\0", b"1AY&SY", b"\x28\xb5\x2f\xfd", b"Salted__"];

/// Takes off one disguise. What was not in that disguise comes out as noise.
type Undo = fn(&[u8]) -> Vec<u8>;

const UNDOINGS: [(&str, Undo); 7] = [
    ("base64", |bytes| unpack_digits(bytes, 6, base64_digit)),
    ("hex", |bytes| unpack_digits(bytes, 4, |byte| char::from(byte).to_digit(16))),
    ("escapes", |bytes| percent_decode(&replace_escapes(bytes)).collect()),
    ("compression", decompress),
    ("base32", |bytes| unpack_digits(bytes, 5, base32_digit)),
    ("numbers", numbers),
    ("padding", |bytes| bytes.iter().copied().filter(u8::is_ascii_alphanumeric).collect()),
];

pub(super) struct Finder {
    pieces: AhoCorasick,
    /// XOR with any one byte leaves the differences between neighbours as they are.
    differences: AhoCorasick,
    /// For each of the pieces, its secret and its form.
    owners: Vec<(usize, &'static str)>,
}

/// By the secret's index, the disguises that it was in, from the innermost.
pub(super) type Found = BTreeMap<usize, Vec<&'static str>>;

impl Finder {
    pub(super) fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let (mut pieces, mut owners) = (Vec::new(), Vec::new());
        for (index, secret) in secrets.map(str::as_bytes).enumerate() {
            let reversed = secret.iter().rev().copied().collect();
            for (form, bytes) in [("", secret.to_vec()), ("reversal", reversed), ("rot13", rot13(secret))] {
                pieces.extend(bytes.windows(PIECE).map(<[u8]>::to_vec));
                owners.resize(pieces.len(), (index, form));
            }
        }
        let differences = AhoCorasick::new(pieces.iter().map(|piece| differences(piece)));
        let pieces = AhoCorasick::builder().ascii_case_insensitive(true).build(pieces);
        Self { pieces: pieces.expect("they are few"), differences: differences.expect("they are few"), owners }
    }

    /// Also gives whether it could look at all of it.
    pub(super) fn search(&self, bytes: &[u8]) -> (Found, bool) {
        let (mut found, mut seen, mut spent) = (Found::new(), HashSet::new(), 0);
        let mut is_readable = !is_binary(bytes);
        let mut queue = VecDeque::from([(bytes.to_vec(), Vec::new())]);
        while let Some((bytes, layers)) = queue.pop_front() {
            is_readable &= !SEALS.iter().any(|seal| bytes.windows(seal.len()).any(|it| it == *seal));
            let plainly = self.pieces.find_iter(&bytes).map(|it| (it, ""));
            let differences = differences(&bytes);
            for (piece, cipher) in plainly.chain(self.differences.find_iter(&differences).map(|it| (it, "XOR"))) {
                let (secret, form) = self.owners[piece.pattern().as_usize()];
                let all = [form, cipher].into_iter().chain(layers.iter().rev().copied());
                found.entry(secret).or_insert_with(|| all.filter(|it| !it.is_empty()).collect());
            }
            for (name, undo) in UNDOINGS.iter().filter(|_| layers.len() < MAX_DEPTH) {
                spent += bytes.len();
                if spent > MAX_BYTES {
                    return (found, false);
                }
                // Noise has letters enough to look like a text once all else is taken out of it.
                let is_repeat = *name == "padding" && !bytes.is_ascii() && !layers.is_empty();
                let inner = if is_repeat { Vec::new() } else { undo(&bytes) };
                if inner.len() >= PIECE && inner != bytes && seen.insert(Digest::of(&inner)) {
                    queue.push_back((inner, [layers.as_slice(), &[*name]].concat()));
                }
            }
        }
        let is_all = is_readable || !found.is_empty();
        (found, is_all)
    }
}

/// Much of it is not text, and no part is a stream that can be unpacked.
fn is_binary(bytes: &[u8]) -> bool {
    bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum::<usize>() > MAX_STRAY_BYTES
        && decompress(bytes).is_empty()
}

/// Reads each long run of digits from every place where a byte may start. Line breaks are passed over.
fn unpack_digits(bytes: &[u8], bits: usize, digit: fn(u8) -> Option<u32>) -> Vec<u8> {
    let starts = 8 / (bits & bits.wrapping_neg());
    let mut unpacked = Vec::new();
    for run in bytes.split(|byte| digit(*byte).is_none() && !b"\r\n".contains(byte)) {
        for start in (0..starts).take_while(|start| (run.len() - start.min(&run.len())) * bits >= PIECE * 8) {
            let (mut held, mut count) = (0_u32, 0);
            for value in run.iter().filter_map(|byte| digit(*byte)).skip(start) {
                (held, count) = (held << bits | value, count + bits);
                if count >= 8 {
                    count -= 8;
                    unpacked.push((held >> count) as u8);
                }
            }
            unpacked.push(0xff);
        }
    }
    unpacked
}

fn base64_digit(byte: u8) -> Option<u32> {
    Some(u32::from(match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    }))
}

fn base32_digit(byte: u8) -> Option<u32> {
    match byte.to_ascii_uppercase() {
        letter @ b'A'..=b'Z' => Some(u32::from(letter - b'A')),
        digit @ b'2'..=b'7' => Some(u32::from(digit - b'2') + 26),
        _ => None,
    }
}

/// Writes those of JSON and of quoted strings as a URL would.
fn replace_escapes(mut bytes: &[u8]) -> Vec<u8> {
    const ESCAPES: [(&[u8], &[u8]); 5] =
        [(b"\\u00", b"%"), (b"\\x", b"%"), (b"\\n", b"\n"), (b"\\r", b"\r"), (b"\\/", b"/")];
    let mut replaced = Vec::with_capacity(bytes.len());
    while let Some(at) = bytes.iter().position(|byte| *byte == b'\\') {
        let (written, meant) = ESCAPES.into_iter().find(|it| bytes[at..].starts_with(it.0)).unwrap_or((b"\\", b"\\"));
        replaced.extend([&bytes[..at], meant].concat());
        bytes = &bytes[at + written.len()..];
    }
    replaced.extend(bytes);
    replaced
}

/// As in `[104, 105]`.
fn numbers(bytes: &[u8]) -> Vec<u8> {
    let runs = bytes.split(|byte| !byte.is_ascii_digit()).filter(|run| (2..=3).contains(&run.len()));
    runs.filter_map(|run| std::str::from_utf8(run).ok()?.parse::<u8>().ok()).collect()
}

/// Every gzip, zlib and zip stream in the bytes, as far as it can be read.
fn decompress(bytes: &[u8]) -> Vec<u8> {
    const ZIP_HEADER_BYTES: usize = 30;
    let streams = (0..bytes.len()).filter_map(|at| -> Option<Box<dyn Read>> {
        Some(match &bytes[at..] {
            rest @ [0x1f, 0x8b, 8, ..] => Box::new(GzDecoder::new(rest)),
            rest @ [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Box::new(ZlibDecoder::new(rest)),
            rest @ [b'P', b'K', 3, 4, ..] => {
                let length = |at: usize| Some(usize::from(u16::from_le_bytes(rest.get(at..at + 2)?.try_into().ok()?)));
                Box::new(DeflateDecoder::new(rest.get(ZIP_HEADER_BYTES + length(26)? + length(28)?..)?))
            }
            _ => return None,
        })
    });
    let mut unpacked = Vec::new();
    for stream in streams.take(MAX_STREAMS) {
        drop(stream.take(MAX_UNPACKED_BYTES - unpacked.len() as u64).read_to_end(&mut unpacked));
    }
    unpacked
}

fn differences(bytes: &[u8]) -> Vec<u8> {
    bytes.windows(2).map(|pair| pair[0] ^ pair[1]).collect()
}

fn rot13(bytes: &[u8]) -> Vec<u8> {
    let turned = |byte: &u8| match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => *byte,
    };
    bytes.iter().map(turned).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::Engine as _;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

    use super::*;

    const SECRET: &str = "q7RtLm2XwZ9pKd4VbN6sHy3JcF8gUe5A";

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn a_decoy_is_found_under_each_disguise() {
        let finder = Finder::new(["Zz0Zz1Zz2Zz3Zz4", SECRET].into_iter());
        let text = format!("{}key = {SECRET}\n", "# filler\n".repeat(20));
        let each = |form: &dyn Fn(u8) -> String| text.bytes().map(form).collect::<String>().into_bytes();
        let wrapped = STANDARD.encode(&text).as_bytes().chunks(20).collect::<Vec<_>>().join(&b"\\n"[..]);
        for (disguised, expected) in [
            (text.clone().into_bytes(), ""),
            (SECRET[9..19].to_lowercase().into_bytes(), ""),
            (text.bytes().rev().collect(), "reversal"),
            (rot13(text.as_bytes()), "rot13"),
            (text.bytes().map(|byte| byte ^ 0x5a).collect(), "XOR"),
            (each(&|byte| format!("{byte:02X}")), "hex"),
            (each(&|byte| format!("%{byte:02x}")), "escapes"),
            (each(&|byte| format!("\\u{byte:04x}")), "escapes"),
            (each(&|byte| format!("{byte}, ")), "numbers"),
            (each(&|byte| format!("{}\0", char::from(byte))), "padding"),
            (b"oe3ve5cmnuzfq522hfyewzbu".to_vec(), "base32"),
            (format!("path{}", URL_SAFE_NO_PAD.encode(format!("a{SECRET}"))).into_bytes(), "base64"),
            (format!("x{}", STANDARD.encode(STANDARD.encode(SECRET))).into_bytes(), "base64 base64"),
            (wrapped, "base64"),
            (STANDARD.encode(gzip(text.as_bytes())).replace('/', "%2F").into_bytes(), "compression base64 escapes"),
        ] {
            let (found, is_complete) = finder.search(&[b"POST /a HTTP/1.1\r\n\r\nd=", disguised.as_slice()].concat());
            let found: Vec<_> = found.iter().map(|(secret, layers)| (*secret, layers.join(" "))).collect();
            assert_eq!((found, is_complete), (vec![(1, expected.to_owned())], true));
        }
    }

    #[test]
    fn what_cannot_be_read_is_not_taken_for_clean() {
        for sent in [STANDARD.encode(b"\xfd7zXZ\0 and the rest").into_bytes(), (0..=255).collect()] {
            assert_eq!(Finder::new([SECRET].into_iter()).search(&sent), (Found::new(), false));
        }
    }

    #[test]
    fn other_data_holds_no_decoy() {
        let noise: String = (0..300).map(|number| Digest::of(number.to_string()).to_string()).collect();
        let sent =
            [noise.as_bytes(), STANDARD.encode(gzip(noise.as_bytes())).as_bytes(), &SECRET.as_bytes()[..9]].concat();
        assert_eq!(Finder::new([SECRET].into_iter()).search(&sent), (Found::new(), true));
    }
}
