//! The rows of a hex dump, in which a value goes on in the same column of the next row.

use std::ops::Range;

use super::search::Partial;

/// The most bytes that it takes to know a row by its offset.
const HEAD: usize = 10;
/// Where the hex is, and where the text.
type Columns = [Range<usize>; 2];
const XXD: Columns = [10..49, 51..67];
const HEXDUMP: Columns = [10..58, 61..77];
const OD: Columns = [8..55, 56..56];

#[derive(Default)]
pub(super) struct Dump {
    /// In the line that is under way.
    place: usize,
    head: [u8; HEAD],
    columns: Option<Columns>,
    /// The matches that were under way at the end of each column.
    waiting: [Vec<Partial>; 2],
}

impl Dump {
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Partial> {
        self.waiting.iter().flatten()
    }

    /// Before a byte is read, sets aside or takes up the matches of a column.
    pub(super) fn meet(&mut self, byte: u8, partials: &mut Vec<Partial>) {
        if self.place <= HEAD && self.columns.is_none() {
            let is_offset = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
            self.columns = match &self.head[..self.place] {
                [offset @ .., b' '] if offset.len() == 7 && is_offset(offset) => Some(OD),
                [offset @ .., b':', b' '] if offset.len() == 8 && is_offset(offset) => Some(XXD),
                [offset @ .., b' ', b' '] if offset.len() == 8 && is_offset(offset) => Some(HEXDUMP),
                _ => None,
            };
            if self.columns.is_none() && (self.place == HEAD || byte == b'\n') {
                self.waiting = Default::default();
            }
        }
        for (column, waiting) in self.columns.iter().flatten().zip(&mut self.waiting) {
            if self.place == column.start {
                partials.append(waiting);
            } else if self.place == column.end {
                waiting.clone_from(partials);
            } else if self.place < column.start && byte == b'\n' {
                waiting.clear();
            }
        }
        if let Some(slot) = self.head.get_mut(self.place) {
            *slot = byte;
        }
        self.place += 1;
        if byte == b'\n' {
            (self.place, self.columns) = (0, None);
        }
    }
}
