//! What an escape stands for.

/// The first bytes of the escapes that stand for something.
pub(super) const STARTS: [u8; 3] = *b"%\\&";
/// The first byte of a terminal's code, such as a colour.
pub(super) const TERMINAL_CODE: u8 = 0x1b;
const LONGEST_TERMINAL_CODE: usize = 40;
const ENTITIES: [(&str, u8); 8] = [
    ("amp;", b'&'),
    ("lt;", b'<'),
    ("gt;", b'>'),
    ("quot;", b'"'),
    ("apos;", b'\''),
    ("sol;", b'/'),
    ("plus;", b'+'),
    ("equals;", b'='),
];

pub(super) enum Reading {
    Unfinished,
    NoEscape,
    Means(Vec<u8>),
}

/// The escapes of URLs, JSON, HTML, terminals, and quoted strings in most languages.
pub(super) fn read(text: &[u8]) -> Reading {
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    match text {
        [b'%', digits @ ..] | [b'\\', b'x', digits @ ..] if is_hex(digits) => match digits.len() {
            2 => hex::decode(digits).map_or(Reading::NoEscape, Reading::Means),
            _ => Reading::Unfinished,
        },
        [b'\\', b'u', ..] => {
            // In JSON inside JSON, the second half of a pair has two backslashes too.
            let text = String::from_utf8_lossy(text).replace(r"\\", r"\").into_bytes();
            let (text, rest) = (&text[..], &text[2..]);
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
        [b'\\', digits @ ..] if digits.iter().all(|digit| (b'0'..=b'7').contains(digit)) => match digits.len() {
            3 => number(digits, 8)
                .and_then(|it| u8::try_from(it).ok())
                .map_or(Reading::NoEscape, |it| Reading::Means(vec![it])),
            _ => Reading::Unfinished,
        },
        [b'&', rest @ ..] => entity(rest),
        [TERMINAL_CODE, b'[' | b'('] => Reading::Unfinished,
        [TERMINAL_CODE, _, .., b'@'..=b'~'] => Reading::Means(Vec::new()),
        [TERMINAL_CODE, _, .., b' '..=b'?'] if text.len() < LONGEST_TERMINAL_CODE => Reading::Unfinished,
        [b'\\', b'n'] => Reading::Means(vec![b'\n']),
        [b'\\', b'r'] => Reading::Means(vec![b'\r']),
        [b'\\', b't'] => Reading::Means(vec![b'\t']),
        [b'\\', byte] if byte.is_ascii_punctuation() || *byte == b' ' => Reading::Means(vec![*byte]),
        _ => Reading::NoEscape,
    }
}

/// HTML's, after the `&`.
fn entity(text: &[u8]) -> Reading {
    let (digits, radix) = match text {
        [b'#', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'#', digits @ ..] => (digits, 10),
        _ => {
            return match ENTITIES.iter().find(|(name, _)| name.as_bytes().starts_with(text)) {
                Some((name, byte)) if name.len() == text.len() => Reading::Means(vec![*byte]),
                Some(_) => Reading::Unfinished,
                None => Reading::NoEscape,
            };
        }
    };
    match digits {
        [digits @ .., b';'] => number(digits, radix)
            .and_then(char::from_u32)
            .map_or(Reading::NoEscape, |character| Reading::Means(character.to_string().into_bytes())),
        _ if digits.len() <= 8 && digits.iter().all(u8::is_ascii_hexdigit) => Reading::Unfinished,
        _ => Reading::NoEscape,
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
