//! A stranger's text, fit for a terminal or a model.

use jiff::Timestamp;

/// One line of at most `limit` characters, without control, bidi, zero-width or tag characters.
pub(crate) fn plain(text: &str, limit: usize) -> String {
    let mut kept = Vec::new();
    for c in text.chars().filter(|c| c.is_whitespace() || !(c.is_control() || is_invisible(*c))) {
        if !c.is_whitespace() {
            kept.push(c);
        } else if kept.last().is_some_and(|last| *last != ' ') {
            kept.push(' ');
        }
        if kept.len() > limit && !c.is_whitespace() {
            kept.truncate(limit.saturating_sub(1));
            kept.push('…');
            break;
        }
    }
    kept.pop_if(|last| *last == ' ');
    kept.into_iter().collect()
}

/// Unicode's default-ignorable code points, and its marks for annotations.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x202a..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfffb
            | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff
    )
}

/// To the second.
pub(crate) fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).expect("it was a time before")
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_one_visible_line_within_its_limit() {
        for (text, limit, expected) in [
            ("  two\r\n\tlines\u{2028}é 表 ", 40, "two lines é 表"),
            ("a\x1b[2Jb\u{9b}c\0", 40, "a[2Jbc"),
            ("r\u{202e}t\u{2066}l\u{200b}\u{200d}\u{feff}\u{ad}\u{e0049}\u{fe0f}\u{e0100}!", 40, "rtl!"),
            ("exact \n", 5, "exact"),
            ("exact y", 5, "exac…"),
            ("表表表表", 3, "表表…"),
        ] {
            assert_eq!(plain(text, limit), expected);
        }
    }
}
