//! Hides values in what a program or a service says.

mod dump;
mod escapes;
mod needles;
mod search;

use std::cmp::Reverse;

pub(crate) use self::needles::is_word;
pub use self::needles::{Needles, SHORTEST_MASKED};
pub(crate) use self::search::{Match, Search};

/// Replaces each value in a stream with `[secret:NAME]`. It holds back only what could still turn into one.
pub struct Masker<'a> {
    names: &'a [String],
    search: Search<'a>,
    held: Vec<u8>,
    /// The place of `held` in the stream.
    offset: u64,
    /// All before this has been passed on or masked.
    done: u64,
    matches: Vec<Match>,
}

impl<'a> Masker<'a> {
    pub fn new(needles: &'a Needles) -> Self {
        let (held, matches) = Default::default();
        Self { names: &needles.names, search: Search::new(needles), held, offset: 0, done: 0, matches }
    }

    /// Gives what can be shown now.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend(bytes);
        self.search.push(bytes, &mut self.matches);
        self.release(self.search.settled())
    }

    /// At the stream's end, gives the rest.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.offset + self.held.len() as u64)
    }

    fn release(&mut self, until: u64) -> Vec<u8> {
        let (mut shown, index) = (Vec::new(), |position: u64| (position - self.offset) as usize);
        self.matches.sort_by_key(|found| (found.span.start, Reverse(found.span.end)));
        let ready = self.matches.partition_point(|found| found.span.start < until);
        for Match { span, secret } in self.matches.drain(..ready) {
            // One that overlaps an earlier match only lengthens its mask.
            if span.start >= self.done {
                shown.extend(&self.held[index(self.done)..index(span.start)]);
                shown.extend(format!("[secret:{}]", self.names[secret]).bytes());
            }
            self.done = self.done.max(span.end);
        }
        if self.done < until {
            shown.extend(&self.held[index(self.done)..index(until)]);
            self.done = until;
        }
        self.held.drain(..index(self.done));
        self.offset = self.done;
        shown
    }
}
