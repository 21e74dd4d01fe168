//! The material for a finding in source code.

use std::cmp::Reverse;
use std::ops::Range;

use fixseal_project::{RelPath, Settings, Tree};
use fixseal_runners::{Choices, Setup};
use fixseal_scanner::Files;

use super::sources::{add_lines, is_test, same_language, searchable, shown};
use super::{Block, Stage, disarm, uses};
use crate::{Finding, import, outline};

const WHOLE_FILE_BYTES: usize = 9000;
const BLOCK_BYTES: usize = 7000;
const STEP_BYTES: usize = 2500;
const HEAD_LINES: usize = 40;

fn size(lines: &[&str]) -> usize {
    lines.iter().map(|line| line.len() + 1).sum()
}

/// The largest block around the line that fits, or else the lines nearest to it.
fn around(lines: &[&str], line: usize, limit: usize) -> Range<usize> {
    let fits = |range: &Range<usize>| lines.get(range.clone()).is_some_and(|lines| size(lines) <= limit);
    // The lines above a header hold its decorators and its comment.
    let blocks = outline::headers(lines, line).into_iter().rev();
    let blocks = blocks.map(|header| header.saturating_sub(5)..outline::end(lines, header).max(line + 1));
    let windows = [60, 30, 12, 4].map(|reach| line.saturating_sub(reach)..lines.len().min(line + reach));
    blocks.filter(|block| block.len() > 12).chain(windows).find(fits).unwrap_or(line..line + 1)
}

pub(super) fn add_source(block: &mut Block, tree: &Tree, finding: &Finding, stage: Stage) {
    let path = finding.location.file.as_str();
    let Some(text) = shown(tree, path) else {
        return block.add(path, "This is no file of the project that can be shown.", usize::MAX);
    };
    let lines: Vec<&str> = text.lines().collect();
    let line = outline::nearest(&lines, &disarm(&finding.code), finding.location.line);
    let line = line.unwrap_or(finding.location.line.saturating_sub(1) as usize).min(lines.len().saturating_sub(1));
    let main = if text.len() <= WHOLE_FILE_BYTES { 0..lines.len() } else { around(&lines, line, BLOCK_BYTES) };
    add_lines(block, "", path, &lines, main.clone(), WHOLE_FILE_BYTES);
    add_lines(block, "", path, &lines, 0..main.start.min(HEAD_LINES), 2000);
    if stage == Stage::Fix {
        add_example_test(block, tree, path);
    }
    let steps = finding.flow.iter().map(|step| (step.file.as_str(), step.line.saturating_sub(1) as usize));
    let mut added = vec![(path, main.clone())];
    for (file, step) in steps.chain(import::flow(finding)) {
        if added.iter().any(|(known, range)| *known == file && range.contains(&step)) {
            continue;
        }
        let text = shown(tree, file).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        let range = around(&lines, step, STEP_BYTES);
        add_lines(block, "On the data's way: ", file, &lines, range.clone(), STEP_BYTES);
        added.push((file, range));
    }
    // Every route has a handler such as `POST`, which no code calls.
    let is_called_by_name = |name: &&str| name.len() > 2 && !name.bytes().all(|it| it.is_ascii_uppercase());
    if let Some(function) = outline::function(&lines, line).filter(is_called_by_name) {
        let is_shown = |file: &str, line: usize| file == path && main.contains(&line);
        uses::add_calls(block, tree, |file| same_language(file, path), function, is_shown);
    }
}

pub(super) fn add_fix_guide(block: &mut Block, tree: &Tree, settings: &Settings, finding: &Finding) {
    let changed = RelPath::new(&finding.location.file).into_iter().collect();
    let guide = match Setup::detect(tree, settings, Choices { changed, ..Choices::default() }) {
        Ok(setup) => {
            let own = settings.prove.command.clone().or_else(|| settings.prove.suite.clone());
            let command = match own.or_else(|| setup.default_command(tree)) {
                Some(command) => format!("The project's test command: {command}"),
                None => "The project has no test command yet, so give `command`.".to_owned(),
            };
            format!("They run from the top of the project, in the image {}.\n{command}", setup.base_image)
        }
        Err(error) => format!("They cannot run yet: {error}"),
    };
    block.add("How the tests run", &guide, 1000);
}

/// The test that is most about the file, to show the project's habits and imports.
fn add_example_test(block: &mut Block, tree: &Tree, path: &str) {
    let stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let mut tests: Vec<&str> = searchable(tree).filter(|it| is_test(it) && same_language(it, path)).collect();
    tests.sort_by_cached_key(|test| {
        let (name, text) = (test.rsplit('/').next().unwrap_or_default(), tree.read_text(test).unwrap_or_default());
        let shared = test.bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count();
        Reverse((text.contains("assert") || text.contains("expect"), name.contains(stem), text.contains(stem), shared))
    });
    let Some((first, others)) = tests.split_first() else {
        return block.add("The project's tests", "It has none in this language yet.", usize::MAX);
    };
    let text = shown(tree, first).unwrap_or_default();
    add_lines(block, "One of the project's tests: ", first, &text.lines().collect::<Vec<_>>(), 0..70, 3000);
    block.add("Its other test files", &others.join("\n"), 700);
}
