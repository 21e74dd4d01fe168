//! Finds needles in a stream, however it is cut into pieces.
//!
//! It keeps the matches that are under way. Where bytes could be read in two ways, as an escape or as themselves, it
//! follows both.

use std::ops::Range;

use super::Needles;
use super::dump::Dump;
use super::escapes::{Reading, STARTS, TERMINAL_CODE, read};

/// Encoders wrap their lines at 60, 64 or 76 characters. After a shorter run, a line's end may well be one.
const SHORTEST_WRAPPED_LINE: usize = 56;
/// What may stand between the characters of hex or base64.
const SEPARATORS: [u8; 6] = *b" \t\n:,-";
const LONGEST_GAP: usize = 32;
/// Fewer characters of an encoding end a line or a prompt by chance, and must not hold it back.
const SHORTEST_HELD: usize = 4;
/// A quote in JSON inside JSON has three backslashes.
const MOST_LAYERS: u8 = 3;

pub(crate) struct Search<'a> {
    needles: &'a Needles,
    /// How many bytes it has seen.
    position: u64,
    partials: Vec<Partial>,
    escapes: Vec<Escape>,
    /// How many bytes of base64 or hex led up to here, or up to the line break that is under way.
    run: usize,
    follows_return: bool,
    /// How many separators led up to here.
    gap: usize,
    dump: Dump,
}

/// The needles from `low` to `high` all begin with the `depth` bytes that were read since `start`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Partial {
    low: usize,
    high: usize,
    depth: usize,
    /// It has passed over a separator, so only an encoding can complete it.
    is_split: bool,
    start: u64,
}

/// What may be an escape, and the matches that were under way before it.
struct Escape {
    start: u64,
    text: Vec<u8>,
    /// More than 1 if its first byte was itself escaped.
    layers: u8,
    partials: Vec<Partial>,
}

pub(crate) struct Match {
    pub(crate) span: Range<u64>,
    pub(crate) secret: usize,
}

impl<'a> Search<'a> {
    pub(crate) fn new(needles: &'a Needles) -> Self {
        let (partials, escapes, dump) = Default::default();
        Self { needles, position: 0, partials, escapes, run: 0, follows_return: false, gap: 0, dump }
    }

    /// No later match can begin before this.
    pub(crate) fn settled(&self) -> u64 {
        let in_escapes = self.escapes.iter().flat_map(|it| it.partials.iter().map(|it| it.start).chain([it.start]));
        self.partials
            .iter()
            .chain(self.dump.waiting())
            .map(|it| it.start)
            .chain(in_escapes)
            .min()
            .unwrap_or(self.position)
    }

    pub(crate) fn push(&mut self, bytes: &[u8], found: &mut Vec<Match>) {
        let (starts, mut spare) = (&self.needles.starts, Vec::new());
        for &byte in bytes {
            self.position += 1;
            self.dump.meet(byte, &mut self.partials);
            let starts_one = starts[usize::from(byte)] < starts[usize::from(byte) + 1] || STARTS.contains(&byte);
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
            self.gap = if SEPARATORS.contains(&byte) { self.gap + 1 } else { 0 };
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
            // A shell writes a quote as `'\''` or `'"'"'`, and SQL and CSV double it.
            b'\'' | b'"' => next.extend(before),
            _ if SEPARATORS.contains(&byte) && self.gap < LONGEST_GAP => {
                next.extend(before.iter().filter_map(|partial| self.past_separator(*partial, byte)));
            }
            _ => {}
        }
        if !self.escapes.is_empty() {
            self.go_on_with_escapes(byte, next, found);
        }
        if STARTS.contains(&byte) || byte == TERMINAL_CODE && !before.is_empty() {
            self.escapes.push(Escape { start: here, text: vec![byte], layers: 1, partials: before.to_vec() });
        }
        if next.len() > plainly {
            next.sort_unstable();
            next.dedup_by_key(|it| (it.low, it.high, it.depth, it.is_split));
        }
    }

    /// A match that is still doubtful goes on, but lets its first characters be shown.
    fn past_separator(&self, partial: Partial, separator: u8) -> Option<Partial> {
        let needle = self.needles.sorted[partial.low..partial.high].iter().find(|needle| needle.is_encoding)?;
        let is_hex_pair = partial.depth == 2 && self.run <= 4 && needle.bytes[..2].iter().all(u8::is_ascii_hexdigit);
        let is_held = partial.depth >= SHORTEST_HELD || is_hex_pair && separator != b'\n';
        Some(Partial { is_split: true, start: if is_held { partial.start } else { self.position }, ..partial })
    }

    fn go_on_with_escapes(&mut self, byte: u8, next: &mut Vec<Partial>, found: &mut Vec<Match>) {
        for mut escape in std::mem::take(&mut self.escapes) {
            escape.text.push(byte);
            match read(&escape.text) {
                Reading::Unfinished => self.escapes.push(escape),
                Reading::NoEscape => {}
                Reading::Means(bytes) => {
                    match bytes[..] {
                        [first] if STARTS.contains(&first) && escape.layers < MOST_LAYERS => {
                            let (text, partials) = (vec![first], escape.partials.clone());
                            self.escapes.push(Escape {
                                start: escape.start,
                                text,
                                layers: escape.layers + 1,
                                partials,
                            });
                        }
                        // A form's space, encoded once more.
                        [b'+'] => self.advance(&escape.partials, None, b' ', next, found),
                        _ => {}
                    }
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
                if !partial.is_split || sorted[partial.low].is_encoding {
                    found.push(Match { span: partial.start..self.position, secret: sorted[partial.low].secret });
                }
                partial.low += 1;
            }
            if partial.low < partial.high {
                next.push(partial);
            }
        };
        for &Partial { low, high, depth, is_split, start } in partials {
            let candidates = &sorted[low..high];
            let first = candidates.partition_point(|needle| needle.bytes[depth] < byte);
            let count = candidates[first..].partition_point(|needle| needle.bytes[depth] == byte);
            keep(Partial { low: low + first, high: low + first + count, depth: depth + 1, is_split, start });
        }
        if let Some(start) = start {
            keep(Partial {
                low: starts[usize::from(byte)],
                high: starts[usize::from(byte) + 1],
                depth: 1,
                is_split: false,
                start,
            });
        }
    }
}
