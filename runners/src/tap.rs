//! Reads TAP 12 to 14 as a stream, so that what came before a crash still counts.

use std::sync::LazyLock;

use fixseal_proof::Outcome;
use regex::Regex;

use crate::event::Event;

const DEEPEST: usize = 32;
/// Bounds the results that wait for their parent's name, or for a sign that this is TAP.
const MOST_HELD: usize = 100_000;
const LONGEST_MESSAGE: usize = 1_000;

static POINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(not )?ok(?: +([0-9]+))?(?: +-)?(?: +(.*))?$"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.([0-9]+) *(?:#.*)?$"));
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^| )# *(?:([Ss][Kk][Ii][Pp]|[Tt][Oo][Dd][Oo])|time=)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

struct Point {
    name: String,
    outcome: Outcome,
    message: Option<String>,
}

/// The tests at one depth of indentation.
#[derive(Default)]
struct Level {
    /// From a `# Subtest:` line.
    name: Option<String>,
    planned: Option<u64>,
    seen: u64,
    failed: bool,
    /// Results below the top, which go up when the line that ends their parent comes.
    held: Vec<Point>,
}

pub(crate) struct Tap {
    id: String,
    levels: Vec<Level>,
    /// Whether a version, a plan or a numbered test has come. A lone `ok` is in much output that is not TAP.
    begun: bool,
    /// Whether a stream bailed out, or broke its plan.
    broken: bool,
    /// Whether the current stream began with a version line, so that it is cut off unless a plan comes.
    owes_plan: bool,
    /// A `# Subtest:` line whose level has not begun.
    announced: Option<String>,
    in_yaml: bool,
    /// The depth of the last test, while diagnostics may still follow it.
    failing: Option<usize>,
}

impl Tap {
    pub(crate) fn new(id: impl Into<String>) -> Self {
        let levels = vec![Level::default()];
        Self {
            id: id.into(),
            levels,
            begun: false,
            broken: false,
            owes_plan: false,
            announced: None,
            in_yaml: false,
            failing: None,
        }
    }

    fn begin(&mut self, events: &mut Vec<Event>) {
        if !std::mem::replace(&mut self.begun, true) {
            events.push(Event::Begin { id: self.id.clone(), runner: "tap".to_owned(), canary: false });
        }
    }

    fn release(&mut self, events: &mut Vec<Event>) {
        if self.begun {
            events.extend(self.levels[0].held.drain(..).map(|Point { name, outcome, message }| Event::Result {
                id: self.id.clone(),
                name,
                file: None,
                outcome,
                message,
            }));
        }
    }

    fn descend(&mut self, depth: usize) {
        while self.levels.len() <= depth {
            self.levels.push(Level { name: self.announced.take(), ..Level::default() });
        }
    }

    /// Closes the levels below `depth`, naming the uppermost `parent` if given. Tells whether a test in them failed.
    fn ascend(&mut self, depth: usize, parent: Option<&str>) -> bool {
        let mut failed = false;
        while let Some(level) = (self.levels.len() > depth + 1).then(|| self.levels.pop()).flatten() {
            failed |= level.failed;
            self.broken |= level.planned.is_some_and(|planned| planned != level.seen);
            let is_uppermost = self.levels.len() == depth + 1;
            let name = level.name.as_deref().or(parent.filter(|_| is_uppermost));
            let prefix = name.map(|name| format!("{name} > ")).unwrap_or_default();
            let above = self.levels.len() - 1;
            let renamed =
                level.held.into_iter().map(|point| Point { name: format!("{prefix}{}", point.name), ..point });
            self.levels[above].held.extend(renamed);
        }
        failed
    }

    fn point(&mut self, depth: usize, ok: bool, description: &str) {
        let directive = DIRECTIVE.captures(description);
        let end = directive.as_ref().map_or(description.len(), |found| found.get_match().start());
        let name = name_from(&description[..end]);
        self.descend(depth);
        let child_failed = self.ascend(depth, Some(&name));
        let outcome = match (directive.is_some_and(|found| found.get(1).is_some()), ok) {
            (true, _) => Outcome::Skipped,
            (false, true) => Outcome::Passed,
            (false, false) if child_failed => Outcome::SubtestFailed,
            (false, false) => Outcome::Failed,
        };
        self.announced = None;
        let full = self.levels.iter().map(|level| level.held.len()).sum::<usize>() >= MOST_HELD;
        let level = &mut self.levels[depth];
        level.seen += 1;
        level.failed |= matches!(outcome, Outcome::Failed | Outcome::SubtestFailed);
        self.broken |= full;
        if !full {
            level.held.push(Point { name, outcome, message: None });
            self.failing = (outcome == Outcome::Failed).then_some(depth);
        }
    }

    fn diagnostic(&mut self, text: &str) {
        let Some(point) = self.failing.and_then(|depth| self.levels.get_mut(depth)?.held.last_mut()) else { return };
        let message = point.message.get_or_insert_default();
        let room = LONGEST_MESSAGE.saturating_sub(message.len());
        if room > 0 && !text.is_empty() {
            message.push_str(if message.is_empty() { "" } else { "\n" });
            message.push_str(&text[..text.floor_char_boundary(room)]);
        }
    }

    /// One command may print several streams, one after another.
    fn end_stream(&mut self) {
        self.broken |= self.levels.len() > 1;
        self.ascend(0, None);
        let top = &mut self.levels[0];
        let owes_plan = std::mem::take(&mut self.owes_plan) || top.seen > 0;
        self.broken |= top.planned.take().map_or(owes_plan, |planned| planned != top.seen);
        top.seen = 0;
    }

    pub(crate) fn output_line(&mut self, line: &str, events: &mut Vec<Event>) {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        let text = text.trim_end();
        if indent > 0 && text == if self.in_yaml { "..." } else { "---" } && !indent.is_multiple_of(4) {
            self.in_yaml = !self.in_yaml;
            return;
        }
        self.in_yaml &= indent > 0 || text.is_empty();
        if self.in_yaml {
            return self.diagnostic(text);
        }
        let depth = indent / 4;
        if !indent.is_multiple_of(4) || depth > DEEPEST {
            return;
        }
        if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.announced = Some(name_from(name));
            self.failing = None;
        } else if let Some(comment) = text.strip_prefix('#') {
            // tape heads each test with an unindented comment, so only an indented one, or bats's, is a diagnostic.
            if comment.starts_with("  ") || comment.starts_with(" (") {
                self.diagnostic(comment.trim());
            }
        } else if let Some(point) = text.starts_with(['o', 'n']).then(|| POINT.captures(text)).flatten() {
            let number = point.get(2).map(|number| number.as_str());
            if number.is_some() {
                self.begin(events);
            }
            if depth == 0 && number == Some("1") && self.levels[0].seen > 0 {
                let subtests = self.levels.split_off(1);
                self.end_stream();
                self.levels.extend(subtests);
            }
            self.release(events);
            self.point(depth, point.get(1).is_none(), point.get(3).map_or("", |description| description.as_str()));
        } else if let Some(plan) = text.starts_with("1..").then(|| PLAN.captures(text)).flatten() {
            self.begin(events);
            if depth == 0 && self.levels[0].planned.is_some() {
                self.end_stream();
            }
            self.descend(depth);
            self.levels[depth].planned = Some(plan[1].parse().unwrap_or(u64::MAX));
        } else if indent == 0 && text.starts_with("TAP version ") {
            if self.begun {
                self.end_stream();
            } else {
                self.levels = vec![Level::default()];
            }
            self.owes_plan = true;
            self.begin(events);
        } else if self.begun && text.starts_with("Bail out!") {
            self.broken = true;
            events.push(Event::load_error(text));
        }
    }

    pub(crate) fn finish(&mut self, events: &mut Vec<Event>) {
        self.end_stream();
        self.release(events);
        if self.begun && !self.broken {
            events.push(Event::End { id: self.id.clone() });
        }
    }
}

/// A test's number is no part of its name, since adding a test renumbers those after it.
fn name_from(description: &str) -> String {
    let description = description.trim();
    let description = &description[..description.floor_char_boundary(LONGEST_MESSAGE)];
    if description.is_empty() { "(unnamed)".to_owned() } else { description.replace(r"\#", "#").replace(r"\\", r"\") }
}

#[cfg(test)]
mod tests;
