//! Masking a stream.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use fixseal_vault::{Masker, Needles};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use crate::support::{contains, opened, seeded};

const MASK: &str = "[secret:KEY]";

/// The same however the text is cut.
#[track_caller]
fn masked(values: &[&str], text: &str) -> String {
    let needles = Needles::for_output(&values.iter().map(|value| opened("KEY", value)).collect::<Vec<_>>());
    let whole = needles.mask(text);
    for size in [1, 2, 7] {
        let mut masker = Masker::new(&needles);
        let pieces: Vec<u8> = text.as_bytes().chunks(size).flat_map(|piece| masker.push(piece)).collect();
        assert_eq!(String::from_utf8_lossy(&[pieces, masker.finish()].concat()), whole, "in pieces of {size}");
    }
    whole
}

fn wrapped(text: &str, width: usize, ending: &str) -> String {
    text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap()).collect::<Vec<_>>().join(ending)
}

#[test]
fn a_value_is_masked_in_each_of_its_forms_however_the_output_is_split() {
    let value = "p@ss w/\"rd+%41?~>>>é😀\\ and enough after it to make an encoder wrap its line";
    let escaped = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
    let json = serde_json::to_string(value).unwrap();
    for form in [
        value.to_owned(),
        BASE64_STANDARD.encode(value),
        wrapped(&BASE64_STANDARD.encode(format!("{value}\n")), 76, "\n"),
        wrapped(&BASE64_STANDARD.encode(value), 64, "\r\n"),
        hex::encode_upper(value),
        wrapped(&hex::encode(value), 60, "\n"),
        escaped.clone(),
        escaped.replace("%2F", "/").replace("%7E", "~").replace("%C3%A9", "%c3%a9"),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        utf8_percent_encode(&BASE64_STANDARD.encode(value), NON_ALPHANUMERIC).to_string(),
        json[1..json.len() - 1].replace('/', "\\/").replace('é', "\\u00e9").replace('😀', "\\ud83d\\ude00"),
    ] {
        assert_eq!(masked(&[value], &format!("<{form}> 50% \\")), format!("<{MASK}> 50% \\"), "{form}");
    }
}

/// As `od -An -tx1`, `od -tx1`, `xxd` and `hexdump -C` write them.
fn dumps(text: &str) -> [String; 4] {
    let mut dumps: [String; 4] = Default::default();
    for (row, at) in text.as_bytes().chunks(16).zip((0..).step_by(16)) {
        let (hex, shown) = (hex::encode(row), str::from_utf8(row).unwrap().replace('\n', "."));
        let (pairs, groups) = (wrapped(&hex, 2, " "), wrapped(&hex, 4, " "));
        dumps[0] += &format!(" {pairs}\n");
        dumps[1] += &format!("{at:07o} {pairs}\n");
        dumps[2] += &format!("{at:08x}: {groups:39}  {shown}\n");
        dumps[3] += &format!("{at:08x}  {:48}  |{shown}|\n", wrapped(&pairs, 24, " "));
    }
    dumps
}

#[test]
fn separators_and_narrow_lines_do_not_hide_an_encoding() {
    let value = "PlantedValue-9f8e7d/with+more_than_two_rows";
    let (hex, base64) = (hex::encode(value), BASE64_STANDARD.encode(value));
    let forms = [
        (&hex, 2, ":"),
        (&hex, 2, ", "),
        (&hex, 4, " "),
        (&hex, 32, "\n"),
        (&base64, 4, "\n"),
        (&base64, 20, "\r\n    "),
    ];
    for (encoded, width, separator) in forms {
        assert_eq!(masked(&[value], &format!("<{}>", wrapped(encoded, width, separator))), format!("<{MASK}>"));
    }
    for offset in 0..16 {
        let text = format!("{}{value}\n", "#".repeat(offset));
        for dump in dumps(&text) {
            let shown = masked(&[value], &dump);
            let joined = shown.replace([' ', '\n'], "");
            assert!(
                shown.contains(MASK) && !hex.as_bytes().windows(6).any(|it| contains(joined.as_bytes(), it)),
                "{shown}"
            );
            assert!(!value.as_bytes().windows(3).any(|it| contains(shown.as_bytes(), it)), "{shown}");
            assert_eq!(masked(&["another value"], &dump), dump);
        }
        let shown = masked(&[value], &wrapped(&BASE64_STANDARD.encode(&text), 8, "\n")).replace('\n', "");
        assert!(shown.split_once(MASK).unwrap().0.len() <= (offset * 8).div_ceil(6) + 3, "{shown}");
    }
    assert_eq!(masked(&["plain-value"], "plain - value\nplain-\nvalue"), "plain - value\nplain-\nvalue");
}

#[test]
fn quoting_layers_of_escapes_and_colours_do_not_hide_a_value() {
    let value = "it's \"a\" <b>&c\\d  é😀\te/f";
    let json = |text: &str| serde_json::to_string(text).map(|it| it[1..it.len() - 1].to_owned()).unwrap();
    let url = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let html = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    for form in [
        value.replace('\'', r"'\''"),
        value.replace('\'', r#"'"'"'"#),
        value.replace('"', "\"\""),
        value.replace('é', r"\303\251"),
        html.replace('\'', "&#39;").replace('/', "&#x2F;").replace('é', "&#233;"),
        json(&json(value).replace('😀', "\\ud83d\\ude00")),
        json(&json(value)),
        url(&url(value)),
        value.replace("<b>", "\x1b[01;31m\x1b[K<b>\x1b[m\x1b[K"),
        value.split_whitespace().collect::<Vec<_>>().join(" "),
    ] {
        assert_eq!(masked(&[value], &format!("<{form}> a&b")), format!("<{MASK}> a&b"), "{form}");
    }
    let mut shell = Command::new("bash").arg("-x").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    shell.stdin.take().unwrap().write_all(b": \"Plant'edApos123\"").unwrap();
    let trace = String::from_utf8(shell.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(masked(&["Plant'edApos123"], &trace), format!("+ : '{MASK}'\n"));
}

#[test]
fn the_strings_of_a_json_value_are_masked() {
    let value =
        r#"{"type": "account", "private_key": "first-line-of-it\nsecond-line-of-it\n", "a": [{"b": "nested-1"}]}"#;
    let text = "account: first-line-of-it\nsecond-line-of-it, second-line-of-it, nested-1";
    assert_eq!(masked(&[value], text), "account: #, #, #".replace('#', MASK));
}

#[test]
fn parts_and_overlaps_are_masked_and_all_else_is_left() {
    let pem = "-----BEGIN-----\nfirst-line-of-it\nsecond-line-of-it\n";
    for (values, text, expected) in [
        (&[pem][..], pem.replace('\n', "\r\n"), "#\r\n"),
        (&[pem], "1| first-line-of-it\n2| second-line-of-it".to_owned(), "1| #\n2| #"),
        (&[pem], pem.replace('\n', "\\n"), "#\\n"),
        (&["postgres://app:s3cr%40t-word@db.test/app"], "bad password s3cr@t-word".to_owned(), "bad password #"),
        (&["postgres://postgres:postgres@db.test"], "postgres is ready".to_owned(), "postgres is ready"),
        (&["abcd", "abcdefgh", "ghij"], "abcde abcdefghij abcdabcd".to_owned(), "#e # ##"),
        (&["aaab"], "aaaaab aaa".to_owned(), "aa# aaa"),
        (&["1", "on", ""], "1 on".to_owned(), "1 on"),
    ] {
        assert_eq!(masked(values, &text), expected.replace('#', MASK));
    }
}

#[test]
fn only_what_could_become_a_value_is_held_back() {
    let needles = Needles::for_output(&[opened("KEY", "0-secret-value")]);
    let mut masker = Masker::new(&needles);
    for (written, shown) in [
        ("on port 3000\n", "on port 3000\n"),
        ("Go on? ", "Go on? "),
        ("Disk M: ", "Disk M: "),
        ("1 of 3\n", "1 of 3\n"),
        ("x0-sec", "x"),
        ("ond\n", "0-second\n"),
    ] {
        assert_eq!(masker.push(written.as_bytes()), shown.as_bytes());
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn base64_of_any_text_around_a_value_shows_none_of_it(
        before in "[ -~]{0,9}", value in "[!-~][ -~é]{10,40}[!-~]", after in "[ -~]{0,9}",
    ) {
        let text = format!("{before}{value}{after}");
        for encoded in [BASE64_STANDARD.encode(&text), BASE64_URL_SAFE_NO_PAD.encode(&text)] {
            let shown = masked(&[&value], &encoded);
            let (left, right) = shown.split_once(MASK).unwrap();
            prop_assert!(left.len() <= (before.len() * 8).div_ceil(6), "{shown}");
            prop_assert!(right.trim_end_matches('=').len() <= (after.len() * 8).div_ceil(6) + 1, "{shown}");
        }
    }

    #[test]
    fn a_value_never_survives_and_text_without_it_is_unchanged(value in "[ab%\\\\+4]{4,6}", text in "[ab%\\\\+4 \r\n]{0,60}") {
        let shown = masked(&[&value], &format!("{text}{value}{text}"));
        prop_assert!(!shown.contains(&value), "{shown}");
        prop_assert_eq!(masked(&[&format!("{value}z")], &text), text);
    }
}
