//! Finds needles in a stream, however it is cut into pieces.
//!
//! It keeps the matches that are under way. Where bytes could be read in two ways, as an escape or as themselves, it
//! follows both.

use std::ops::Range;

use super::Needles;

/// Encoders wrap their lines at 60, 64 or 76 characters. After a shorter run, a line's end is one.
const SHORTEST_WRAPPED_LINE: usize = 56;

pub(crate) struct Search<'a> {
    needles: &'a Needles,
    /// How many bytes it has seen.
    position: u64,
    partials: Vec<Partial>,
    escapes: Vec<Escape>,
    /// How many bytes of base64 or hex led up to here, or up to the line break that is under way.
    run: usize,
    follows_return: bool,
}

/// The needles from `low` to `high` all begin with the `depth` bytes that were read since `start`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Partial {
    low: usize,
    high: usize,
    depth: usize,
    start: u64,
}

/// What began with `%` or `\`, and the matches that were under way before it.
struct Escape {
    start: u64,
    text: Vec<u8>,
    partials: Vec<Partial>,
}

pub(crate) struct Match {
    pub(crate) span: Range<u64>,
    pub(crate) secret: usize,
}

enum Reading {
    Unfinished,
    NoEscape,
    Means(Vec<u8>),
}

impl<'a> Search<'a> {
    pub(crate) fn new(needles: &'a Needles) -> Self {
        Self { needles, position: 0, partials: Vec::new(), escapes: Vec::new(), run: 0, follows_return: false }
    }

    /// No later match can begin before this.
    pub(crate) fn settled(&self) -> u64 {
        let in_escapes = self.escapes.iter().flat_map(|it| it.partials.iter().map(|it| it.start).chain([it.start]));
        self.partials.iter().map(|it| it.start).chain(in_escapes).min().unwrap_or(self.position)
    }

    pub(crate) fn push(&mut self, bytes: &[u8], found: &mut Vec<Match>) {
        let (starts, mut spare) = (&self.needles.starts, Vec::new());
        for &byte in bytes {
            self.position += 1;
            let starts_one = starts[usize::from(byte)] < starts[usize::from(byte) + 1] || matches!(byte, b'%' | b'\\');
            if starts_one || !self.partials.is_empty() || !self.escapes.is_empty() {
                let mut before = std::mem::take(&mut self.partials);
                self.step(&before, byte, &mut spare, found);
                before.clear();
                self.partials = std::mem::replace(&mut spare, before);
            }
            self.run = match byte {
                b'\r' if !self.follows_return => self.run,
                b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | b'/' | b'-' | b'_' => self.run + 1,
                _ => 0,
            };
            self.follows_return = byte == b'\r';
        }
    }

    /// Takes the matches `before` this byte through each way of reading it.
    fn step(&mut self, before: &[Partial], byte: u8, next: &mut Vec<Partial>, found: &mut Vec<Match>) {
        let here = self.position - 1;
        self.advance(before, Some(here), byte, next, found);
        let plainly = next.len();
        match byte {
            b'+' => self.advance(before, None, b' ', next, found),
            b'\n' if self.run >= SHORTEST_WRAPPED_LINE => next.extend(before),
            // A terminal puts one before each line feed.
            b'\r' => next.extend(before),
            _ => {}
        }
        if !self.escapes.is_empty() {
            self.go_on_with_escapes(byte, next, found);
        }
        if matches!(byte, b'%' | b'\\') {
            self.escapes.push(Escape { start: here, text: vec![byte], partials: before.to_vec() });
        }
        if next.len() > plainly {
            next.sort_unstable();
            next.dedup_by_key(|it| (it.low, it.high, it.depth));
        }
    }

    fn go_on_with_escapes(&mut self, byte: u8, next: &mut Vec<Partial>, found: &mut Vec<Match>) {
        for mut escape in std::mem::take(&mut self.escapes) {
            escape.text.push(byte);
            match read(&escape.text) {
                Reading::Unfinished => self.escapes.push(escape),
                Reading::NoEscape => {}
                Reading::Means(bytes) => {
                    let (mut partials, mut start) = (escape.partials, Some(escape.start));
                    for byte in bytes {
                        self.advance(&std::mem::take(&mut partials), start.take(), byte, &mut partials, found);
                    }
                    next.extend(partials);
                }
            }
        }
    }

    /// Reads one more byte in each match, and with a `start`, as the first of a new one.
    fn advance(
        &self,
        partials: &[Partial],
        start: Option<u64>,
        byte: u8,
        next: &mut Vec<Partial>,
        found: &mut Vec<Match>,
    ) {
        let Needles { sorted, starts, .. } = self.needles;
        let mut keep = |mut partial: Partial| {
            // A needle that ends here sorts before those that go on.
            if partial.low < partial.high && sorted[partial.low].bytes.len() == partial.depth {
                found.push(Match { span: partial.start..self.position, secret: sorted[partial.low].secret });
                partial.low += 1;
            }
            if partial.low < partial.high {
                next.push(partial);
            }
        };
        for &Partial { low, high, depth, start } in partials {
            let candidates = &sorted[low..high];
            let first = candidates.partition_point(|needle| needle.bytes[depth] < byte);
            let count = candidates[first..].partition_point(|needle| needle.bytes[depth] == byte);
            keep(Partial { low: low + first, high: low + first + count, depth: depth + 1, start });
        }
        if let Some(start) = start {
            keep(Partial { low: starts[usize::from(byte)], high: starts[usize::from(byte) + 1], depth: 1, start });
        }
    }
}

/// The escapes of URLs, JSON, and quoted strings in most languages.
fn read(text: &[u8]) -> Reading {
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    match text {
        [b'%', digits @ ..] | [b'\\', b'x', digits @ ..] if is_hex(digits) => match digits.len() {
            2 => hex::decode(digits).map_or(Reading::NoEscape, Reading::Means),
            _ => Reading::Unfinished,
        },
        [b'\\', b'u', rest @ ..] => {
            let fits = |(index, byte): (usize, &u8)| match index {
                4 | 5 => *byte == b"\\u"[index - 4],
                _ => byte.is_ascii_hexdigit(),
            };
            match serde_json::from_slice::<String>(&[b"\"", text, b"\""].concat()) {
                Ok(character) => Reading::Means(character.into_bytes()),
                // A character outside the basic plane takes two such escapes.
                Err(_) if rest.len() < 10 && rest.iter().enumerate().all(fits) => Reading::Unfinished,
                Err(_) => Reading::NoEscape,
            }
        }
        [b'\\', b'n'] => Reading::Means(vec![b'\n']),
        [b'\\', b'r'] => Reading::Means(vec![b'\r']),
        [b'\\', b't'] => Reading::Means(vec![b'\t']),
        [b'\\', byte] if byte.is_ascii_punctuation() || *byte == b' ' => Reading::Means(vec![*byte]),
        _ => Reading::NoEscape,
    }
}
