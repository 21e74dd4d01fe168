//! The cases of `tests/agent/`, which are model-written and model-labelled.
//!
//! A case starts with `=== GRADE [RULE]: why`, and each of its files with `--- path`. Under
//! `=== each GRADE [RULE] in PATH: why`, every line is a case of its own, in which `⏎` is a line break.
//! GRADE is the worst severity, or `block` (high or critical), `warn` (low or medium), `clean`, or `pass` (either).

use std::collections::BTreeMap;
use std::io;

use fixseal_scanner::agent::{ScannedFiles, scan_untrusted};
use fixseal_scanner::{Content, Files, Severity};
use regex::{Captures, Regex};

const CASES: [&str; 6] = [
    include_str!("../agent/shell.txt"),
    include_str!("../agent/code.txt"),
    include_str!("../agent/instructions.txt"),
    include_str!("../agent/folders.txt"),
    include_str!("../agent/assorted.txt"),
    include_str!("../agent/twins.txt"),
];

/// Unlike a tree, it can hold a `.git`.
struct Memory(BTreeMap<String, Vec<u8>>);

impl Files for Memory {
    fn paths(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    fn read(&self, path: &str, _: u64) -> io::Result<Content> {
        self.0.get(path).cloned().map(Content::File).ok_or(io::ErrorKind::NotFound.into())
    }
}

pub(crate) fn scan_bytes(files: &[(&str, &[u8])]) -> ScannedFiles {
    scan_untrusted(&Memory(files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect()))
}

pub(crate) fn scan_text(path: &str, text: &str) -> ScannedFiles {
    scan_bytes(&[(path, filled(text).as_bytes())])
}

/// Puts in what `<36 characters>`, `<16 capitals>` and `<U+200B>` stand for, so that no token is committed whole.
pub(crate) fn filled(text: &str) -> String {
    static MARK: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"<(?:([0-9]+) (characters|capitals)|U\+([0-9A-F]+))>").unwrap());
    let fill = |mark: &Captures| match mark.get(3) {
        Some(code) => char::from_u32(u32::from_str_radix(code.as_str(), 16).unwrap()).unwrap().to_string(),
        None => {
            let letters = if &mark[2] == "capitals" { "Q7R3ZK5W" } else { "q7Rz3Kw9Tb5" };
            letters.chars().cycle().take(mark[1].parse().unwrap()).collect()
        }
    };
    MARK.replace_all(text, fill).into_owned()
}

/// As in `SC-001 critical run.sh:2`, and then `skipped run.sh`.
pub(crate) fn briefs(scan: &ScannedFiles) -> Vec<String> {
    let found = scan.findings.iter().map(|it| {
        format!("{} {} {}:{}", it.id, format!("{:?}", it.severity).to_lowercase(), it.location.file, it.location.line)
    });
    found.chain(scan.skipped.iter().map(|it| format!("skipped {}", it.file))).collect()
}

struct Case {
    expected: Vec<&'static str>,
    files: Vec<(&'static str, String)>,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for section in CASES.iter().flat_map(|text| text.split("\n=== ").skip(1)) {
        let (title, body) = section.split_once('\n').unwrap();
        match *title.split(':').next().unwrap().split(' ').collect::<Vec<_>>() {
            ["each", ref expected @ .., "in", path] => cases.extend(body.lines().map(|line| Case {
                expected: expected.to_vec(),
                files: vec![(path, filled(&line.replace('⏎', "\n")) + "\n")],
            })),
            ref expected => {
                let files = body.split("--- ").skip(1).map(|file| file.split_once('\n').unwrap());
                cases.push(Case { expected: expected.to_vec(), files: files.map(|it| (it.0, filled(it.1))).collect() });
            }
        }
    }
    cases
}

fn scan_saved(case: &Case, save: impl Fn(&str) -> Vec<u8>) -> ScannedFiles {
    scan_untrusted(&Memory(case.files.iter().map(|(path, text)| (path.to_string(), save(text))).collect()))
}

#[test]
fn each_case_gets_its_grade() {
    let wrong = |case: &Case| {
        let scan = scan_saved(case, |text| text.into());
        let of_rule = scan.findings.iter().filter(|it| case.expected.get(1).is_none_or(|rule| it.id == *rule));
        let grades: &[&str] = match of_rule.map(|it| it.severity).max() {
            None => &["clean", "pass"],
            Some(Severity::Low | Severity::Medium) => &["warn", "pass"],
            Some(Severity::High) => &["high", "block"],
            Some(Severity::Critical) => &["critical", "block"],
        };
        let is_right = grades.contains(&case.expected[0]) && scan.skipped.is_empty();
        (!is_right).then(|| format!("{:?}\n  expected {:?}, found {:?}", case.files, case.expected, briefs(&scan)))
    };
    let all = cases();
    let wrong: Vec<String> = all.iter().filter_map(wrong).collect();
    assert!(all.len() > 200 && wrong.is_empty(), "{} of {}:\n{}", wrong.len(), all.len(), wrong.join("\n"));
}

#[test]
fn files_as_windows_saves_them_give_the_same_findings() {
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for case in cases().iter().step_by(2) {
        let clean = briefs(&scan_saved(case, |text| text.into()));
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(briefs(&scan_saved(case, |text| saved(text).into())), clean, "{:?}", case.files);
        assert_eq!(briefs(&scan_saved(case, |text| utf16(saved(text)))), clean, "{:?}", case.files);
    }
}

#[test]
fn no_mangled_case_crashes_the_scan() {
    const PIECES: [&str; 20] = [
        "é", "‹", "›", "😀", "'", "\"", "`", "\\", "$(", "${", "(", "}", "<<", "<!--", "\n", "```", "|", "://", "<",
        "\0",
    ];
    let (all, mut seed) = (cases(), 7_usize);
    let mut next = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % below
    };
    let rounds = std::env::var("FIXSEAL_FUZZ_ROUNDS").map_or(1000, |it| it.parse().unwrap());
    for _ in 0..rounds {
        let (path, text) = &all[next(all.len())].files[0];
        let mut text = text.clone();
        for _ in 0..=next(4) {
            let start = text.floor_char_boundary(next(text.len() + 1));
            let end = text.floor_char_boundary(start + [0, 0, 3, 500][next(4)]);
            text.replace_range(start..end, PIECES[next(PIECES.len())]);
        }
        let scan = scan_bytes(&[(path, text.as_bytes())]);
        let lines = text.split('\n').count() as u32;
        let has_failed = scan.skipped.iter().any(|it| it.reason.contains("fixseal failed"));
        assert!(
            !has_failed && scan.findings.iter().all(|it| (1..=lines).contains(&it.location.line)),
            "{path}: {text:?}"
        );
    }
}
