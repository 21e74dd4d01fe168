//! A stream's beginning and end, in bounded memory.

use std::collections::VecDeque;

/// Keeps the head and the tail of a stream, and counts what lay between them.
#[derive(Debug, Clone)]
pub struct Log {
    half: usize,
    head: Vec<u8>,
    left_out: usize,
    tail: VecDeque<u8>,
}

impl Default for Log {
    /// Keeps one megabyte.
    fn default() -> Self {
        Self::new(1 << 20)
    }
}

impl Log {
    /// Keeps at most `bound` bytes of the stream.
    pub fn new(bound: usize) -> Self {
        Self { half: bound / 2, head: Vec::new(), left_out: 0, tail: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    /// What was kept, with a line in place of what was not.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = self.head;
        if self.left_out > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        bytes.extend(self.tail);
        bytes
    }

    /// The last lines, as text.
    pub fn tail(&self, lines: usize) -> String {
        let bytes = self.clone().into_bytes();
        let text = String::from_utf8_lossy(&bytes);
        let mut last: Vec<_> = text.trim_end().lines().rev().take(lines).collect();
        last.reverse();
        last.join("\n")
    }

    /// The same, for a message that says that they follow.
    pub fn quoted_tail(&self, lines: usize) -> String {
        Some(self.tail(lines)).filter(|tail| !tail.is_empty()).unwrap_or("(none)".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_however_the_stream_is_cut() {
        for (stream, expected) in [("", ""), ("01234567", "01234567"), ("0123456789", "0123\n[2 bytes left out]\n6789")]
        {
            for size in 1..=10 {
                let mut log = Log::new(8);
                stream.as_bytes().chunks(size).for_each(|chunk| log.push(chunk));
                assert_eq!(log.into_bytes(), expected.as_bytes());
            }
        }
    }

    #[test]
    fn the_tail_is_the_last_lines() {
        let mut log = Log::default();
        log.push(b"one\r\ntwo\r\nthree\n\n");
        assert_eq!(log.tail(2), "two\nthree");
        assert_eq!(Log::default().quoted_tail(2), "(none)");
        assert_eq!(log.tail(9), "one\ntwo\nthree");
    }
}
