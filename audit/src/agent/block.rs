//! The untrusted block: the only way by which a project's text reaches a model.

use fixseal_proof::Digest;

use super::disarm;

/// A section with less room than this is left out.
const MIN_SECTION_BYTES: usize = 300;
const MAX_TITLE_BYTES: usize = 400;
const MAX_LINE_BYTES: usize = 1500;
const MAX_OMITTED_BYTES: usize = 600;
/// Begins the mark that stands for text which did not fit.
pub(super) const CUT_MARK: &str = "⟦cut short by";

/// Takes sections, the most important first, until it is full.
pub(crate) struct Block {
    body: String,
    capacity: usize,
    omitted: Vec<String>,
}

impl Block {
    /// `capacity` is in bytes.
    pub(crate) fn new(capacity: usize) -> Self {
        Self { body: String::new(), capacity, omitted: Vec::new() }
    }

    /// Takes at most `limit` bytes of the text. Masking comes before cutting, so that half a secret cannot slip by.
    pub(crate) fn add(&mut self, title: &str, text: &str, limit: usize) {
        if text.trim().is_empty() {
            return;
        }
        let title = cut(&disarm(title).replace('\n', " "), MAX_TITLE_BYTES);
        let room = self.room().saturating_sub(title.len());
        if room < MIN_SECTION_BYTES {
            self.omitted.push(title);
            return;
        }
        let lines: Vec<String> = disarm(text).trim_matches('\n').lines().map(|it| cut(it, MAX_LINE_BYTES)).collect();
        self.body += &format!("## {title}\n{}\n\n", cut(&lines.join("\n"), room.min(limit)));
    }

    /// The same, for a text whose end matters most.
    pub(super) fn add_end(&mut self, title: &str, text: &str, limit: usize) {
        let text = disarm(text);
        let end = &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..];
        let mark = if end.len() < text.len() { cut_mark(text.len() - end.len()) } else { String::new() };
        self.add(title, &format!("{mark}{end}"), usize::MAX);
    }

    pub(super) fn room(&self) -> usize {
        self.capacity.saturating_sub(self.body.len())
    }

    /// The tag holds a digest of the contents, so the contents cannot hold the tag.
    pub(crate) fn close(self) -> String {
        let Self { mut body, omitted, .. } = self;
        if !omitted.is_empty() {
            body += &format!(
                "## Left out for lack of room: {}\n{}\n",
                omitted.len(),
                cut(&omitted.join("; "), MAX_OMITTED_BYTES)
            );
        }
        let tag = format!("untrusted-{}", &Digest::of(&body).to_string()[..16]);
        format!("<{tag}>\n{}\n</{tag}>", body.trim_end())
    }
}

/// At the end of a line, where there is one.
fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let kept = &text[..text.floor_char_boundary(limit)];
    let kept = kept.rfind('\n').map_or(kept, |end| &kept[..=end]);
    format!("{kept}{}", cut_mark(text.len() - kept.len()))
}

fn cut_mark(bytes: usize) -> String {
    format!("{CUT_MARK} {bytes} bytes⟧")
}
