//! A piece of text that is not on disk: scanning it, trying one rule on it, and mending it.

use std::io;

use fixseal_project::ScanSettings;
use regex::bytes::Captures;

use super::catalogue::{compile, rules};
use super::{secrets, text};
use crate::files::{Content, Files, Origin};
use crate::finding::Finding;
use crate::rule::Category;

/// A text whose kind is not known is tried under each of these names, between the two texts.
const GUISES: [(&str, &str, &str); 12] = [
    ("run.sh", "", ""),
    ("SKILL.md", "", ""),
    ("SKILL.md", "---\n", "\n---\n"),
    ("agents/helper.md", "---\n", "\n---\n"),
    ("run.py", "", ""),
    ("run.js", "", ""),
    ("Dockerfile", "", ""),
    ("compose.yaml", "{services: {app: {\n", "\n}}}"),
    ("plugin.json", "{\n", "\n}"),
    ("package.json", "{\"scripts\": {\n", "\n}}"),
    ("package.json", "{\"dependencies\": {\n", "\n}}"),
    ("requirements.txt", "", ""),
];

/// One file, of which nothing is trusted.
pub struct Snippet<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Files for Snippet<'_> {
    fn paths(&self) -> Vec<&str> {
        vec![self.name]
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Content> {
        let text = Some(self.text).filter(|_| path == self.name).ok_or(io::ErrorKind::NotFound)?;
        Content::file(text.len() as u64, limit, || Ok(text.into()))
    }

    fn origin(&self) -> Origin {
        Origin::Stranger
    }
}

/// The findings of one rule, built in or custom, under the first reading of the text that gives any.
pub fn check_rule(id: &str, text: &str, settings: &ScanSettings) -> Vec<Finding> {
    let own_file = rules().find(|it| it.rule.id.eq_ignore_ascii_case(id)).map(|it| it.file);
    let own_file = own_file.or(crate::rule(id).map(|it| match it.id.starts_with("DB-") {
        true => "supabase/migrations/0001_schema.sql",
        false => "supabase/functions/handler/index.ts",
    }));
    let settings = ScanSettings { rules: settings.rules.clone(), ..ScanSettings::default() };
    let found = |(name, before, after): (&str, &str, &str)| {
        let scan = crate::scan(&Snippet { name, text: &format!("{before}{text}{after}") }, &settings);
        let mut findings: Vec<Finding> = scan.findings().filter(|it| it.id.eq_ignore_ascii_case(id)).cloned().collect();
        for place in findings.iter_mut().map(|finding| &mut finding.location) {
            place.line = place.line.saturating_sub(before.matches('\n').count() as u32).max(1);
            place.end_line = place.end_line.saturating_sub(before.matches('\n').count() as u32).max(1);
        }
        Some(findings).filter(|it| !it.is_empty())
    };
    own_file.map(|name| (name, "", "")).into_iter().chain(GUISES).find_map(found).unwrap_or_default()
}

/// The code without the rule's problem, if that takes no judgement. Secrets that are left in it are masked.
pub fn rewrite(id: &str, code: &str) -> Option<String> {
    let rule = rules().find(|it| it.rule.id.eq_ignore_ascii_case(id))?;
    let mut mended = code.to_owned();
    for rewrite in rule.rewrites() {
        let (find, replace) = (compile(&rewrite.find), rewrite.replace.as_bytes());
        if find.captures_iter(mended.as_bytes()).any(|found| breaks_string(mended.as_bytes(), &found, replace)) {
            return None;
        }
        mended = String::from_utf8_lossy(&find.replace_all(mended.as_bytes(), replace)).into();
    }
    if rule.rule.id == "PI-003" {
        mended.retain(|c| !text::unseen::is_unseen(c));
    } else if rule.rule.category == Category::Secrets && rule.rule.id != "SL-005" {
        let mut found = secrets::find(code);
        found.retain(|it| it.rule.rule.id == rule.rule.id);
        found.sort_by_key(|it| std::cmp::Reverse(it.range.start));
        found.dedup_by(|earlier, later| earlier.range.end > later.range.start);
        found.into_iter().for_each(|secret| read_from_environment(&mut mended, secret.range));
    }
    (mended != code).then(|| secrets::mask(&mended))
}

/// Whether the match starts inside a string, and its replacement has other quotes than it.
fn breaks_string(code: &[u8], found: &Captures, replace: &[u8]) -> bool {
    let is_quote = |byte: &&u8| b"\"'".contains(byte);
    let mut replacement = Vec::new();
    found.expand(replace, &mut replacement);
    let before = code[..found.get(0).map_or(0, |it| it.start())].rsplit(|byte| *byte == b'\n').next();
    let open = before.into_iter().flatten().filter(is_quote).fold(None, |open, quote| match open {
        None => Some(quote),
        Some(_) => open.filter(|it| *it != quote),
    });
    open.is_some() && !replacement.iter().filter(is_quote).eq(found[0].iter().filter(is_quote))
}

/// In the way of the language that the line looks like.
fn read_from_environment(code: &mut String, secret: std::ops::Range<usize>) {
    let (before, after) = (code[..secret.start].rsplit('\n').next().unwrap_or_default(), &code[secret.end..]);
    let name = Some(secrets::name_before(before)).filter(|it| super::flow::credentials::is_secret_name(it));
    let name = name.unwrap_or(if after.starts_with('@') { "password" } else { "secret" });
    let name = super::flow::credentials::words(name).join("_").to_ascii_uppercase();
    let is_assigned = before.ends_with(['"', '\'']) && after.starts_with(['"', '\'']) && before.contains(" = ");
    let is_javascript = ["const ", "let ", "var "].iter().any(|it| before.contains(it));
    match is_assigned {
        true if is_javascript => code.replace_range(secret.start - 1..secret.end + 1, &format!("process.env.{name}")),
        true => code.replace_range(secret.start - 1..secret.end + 1, &format!("os.environ[\"{name}\"]")),
        false => code.replace_range(secret, &format!("${{{name}}}")),
    }
}
