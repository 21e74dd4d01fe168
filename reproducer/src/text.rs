//! Small pieces of wording and naming.

/// At most this many characters, and a mark if there were more.
pub(crate) fn clipped(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// `stem`, and then the same with 2, 3 and so on after `separator`, for finding a name that is free.
pub(crate) fn numbered(stem: &str, separator: char) -> impl Iterator<Item = String> {
    (1..).map(move |number| if number == 1 { stem.to_owned() } else { format!("{stem}{separator}{number}") })
}
