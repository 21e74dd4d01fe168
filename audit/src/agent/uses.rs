//! The places that use a function, a table or a bucket. They tell what access is rightful, so the writes come first,
//! and every place that is not shown is counted.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fixseal_project::Tree;
use regex::Regex;

use super::sources::{add_lines, is_test, searchable, shown};
use super::{Block, compile};

const MAX_SHOWN: usize = 8;
const USE_BYTES: usize = 1200;
/// Of the whole list of places.
const LIST_BYTES: usize = 1500;
const LINES_ABOVE: usize = 5;
const LINES_BELOW: usize = 10;
/// How far below its table a query may name its operation.
const CHAIN_LINES: usize = 8;
const READS: [&str; 5] = ["select", "download", "list", "createSignedUrl", "getPublicUrl"];
const WRITES: [&str; 8] = ["insert", "upsert", "update", "delete", "upload", "remove", "move", "copy"];
const CALL: &str = "call";
/// A query whose operation is not written beside it, and which may well be a write.
const UNKNOWN: &str = "other";

static OPERATION: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r";|\.\s*from\b|\.\s*({}|{})\s*[(<]", READS.join("|"), WRITES.join("|"))));

struct Use<'a> {
    file: &'a str,
    /// From 0.
    line: usize,
    kind: &'static str,
}

/// Queries through a Supabase client, however they are laid out.
pub(super) fn add_queries(block: &mut Block, tree: &Tree, wanted: impl Fn(&str) -> bool, name: &str) {
    let call = format!(r#"\b(?:from_?|table|(rpc))\s*(?:<[^()]*>)?\(\s*["'`]{}["'`]"#, regex::escape(name));
    let kind = |found: &regex::Captures, rest: &str| {
        let chain: String = rest.split_inclusive('\n').take(CHAIN_LINES).collect();
        let named = OPERATION.captures(&chain).and_then(|it| it.get(1));
        let named = named.and_then(|named| READS.into_iter().chain(WRITES).find(|it| *it == named.as_str()));
        if found.get(1).is_some() { CALL } else { named.unwrap_or(UNKNOWN) }
    };
    add(block, tree, &format!("The app's uses of {name}"), find(tree, wanted, &call, kind));
}

pub(super) fn add_calls(
    block: &mut Block,
    tree: &Tree,
    wanted: impl Fn(&str) -> bool,
    function: &str,
    is_shown: impl Fn(&str, usize) -> bool,
) {
    let mut calls = find(tree, wanted, &format!(r"\b{}\(", regex::escape(function)), |_, _| CALL);
    calls.retain(|it| !is_shown(it.file, it.line));
    add(block, tree, &format!("Other uses of {function}"), calls);
}

fn find<'a>(
    tree: &'a Tree,
    wanted: impl Fn(&str) -> bool,
    pattern: &str,
    kind: impl Fn(&regex::Captures, &str) -> &'static str,
) -> Vec<Use<'a>> {
    // Only a name of absurd length fails to compile.
    let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
    let mut uses = Vec::new();
    for file in searchable(tree).filter(|path| wanted(path) && !is_test(path)) {
        let (text, mut line, mut counted) = (tree.text(file).unwrap_or_default(), 0, 0);
        for found in pattern.captures_iter(&text) {
            let span = found.get_match().range();
            line += text[counted..span.start].matches('\n').count();
            counted = span.start;
            let rest = &text[span.end..text.floor_char_boundary(span.end + USE_BYTES)];
            uses.push(Use { file, line, kind: kind(&found, rest) });
        }
    }
    uses
}

fn add(block: &mut Block, tree: &Tree, title: &str, uses: Vec<Use>) {
    if uses.is_empty() {
        return block.add(
            title,
            "None was found. Tests, very large files and computed names are not searched.",
            usize::MAX,
        );
    }
    // One of each kind, and then the second of each.
    let mut counts = BTreeMap::<&str, usize>::new();
    let mut ranked: Vec<(usize, Use)> = Vec::new();
    for place in uses {
        let count = counts.entry(place.kind).or_default();
        *count += 1;
        ranked.push((*count, place));
    }
    ranked.sort_by_key(|(turn, place)| (*turn, READS.contains(&place.kind)));
    let tally: Vec<String> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let (first, rest) = ranked.split_at(ranked.len().min(MAX_SHOWN));
    let mut summary = format!("{} in all: {}.", ranked.len(), tally.join(", "));
    if !rest.is_empty() {
        summary += &format!(" {} follow, and these {} are left out:", first.len(), rest.len());
        summary.extend(rest.iter().map(|(_, it)| format!("\n{}:{} {}", it.file, it.line + 1, it.kind)));
    }
    block.add(title, &summary, LIST_BYTES);
    for (_, Use { file, line, kind }) in first {
        let text = shown(tree, file).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        // Long lines above must not push the use itself out.
        let fits = |start: &usize| lines.get(*start..*line).is_some_and(|it| it.concat().len() < USE_BYTES / 3);
        let start = (line.saturating_sub(LINES_ABOVE)..*line).find(fits).unwrap_or(*line);
        add_lines(block, &format!("Used ({kind}) in "), file, &lines, start..line + LINES_BELOW, USE_BYTES);
    }
}
