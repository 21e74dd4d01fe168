//! Follows a shell script without running it: what each command is given, and what it passes on.

mod expand;
mod network;
mod parse;
mod programs;
mod syntax;
mod words;
mod wrappers;

use std::collections::HashMap;
use std::rc::Rc;

use self::parse::{End, Parser};
pub(super) use self::syntax::Dialect;
use self::syntax::{Command, Part, Redirect, Script};
use super::catalogue::Target;
use super::flow::{Disk, Slot, Value};
use super::review::{Passage, Review, Spot};
use super::text;

const MAX_CALL_DEPTH: usize = 4;
/// Past this many calls, a function is known only by what its definition showed.
const MAX_CALLS: usize = 2000;
/// What following one command costs, as bytes of text.
const COMMAND_COST: usize = 32;

pub(super) fn check(review: &mut Review, passage: Passage, dialect: Dialect) {
    run(review, &mut Disk::default(), passage, dialect, &Value::default());
}

/// Gives what the script prints. The unknown parts of its text came from `origin`.
pub(super) fn run(review: &mut Review, disk: &mut Disk, passage: Passage, dialect: Dialect, origin: &Value) -> Value {
    let mut parser = Parser::new(passage.text, dialect, 0);
    let script = parser.script(End::Text);
    if parser.is_too_deep {
        review.give_up(
            passage.start.at,
            "A script is too long or nested too deeply to follow, so only part of it was checked.",
        );
    }
    for comment in parser.comments {
        text::comment(review, passage, comment);
    }
    let (variables, functions) = Default::default();
    let mut shell = Shell { review, disk, passage, dialect, origin, variables, functions, depth: 0, calls: 0 };
    shell.script(&script, &shell.standard_input())
}

/// Follows one command whose words are known already.
pub(super) fn run_words(review: &mut Review, disk: &mut Disk, spot: Spot, words: &[Value], input: &Value) -> Value {
    let (passage, origin, (variables, functions)) = (spot.passage(""), &Value::default(), Default::default());
    if !review.admits(passage) {
        return Value::unknown();
    }
    Shell { review, disk, passage, dialect: Dialect::Posix, origin, variables, functions, depth: 0, calls: 0 }.execute(
        passage.start,
        words,
        input,
    )
}

struct Shell<'a, 't> {
    review: &'a mut Review<'t>,
    disk: &'a mut Disk,
    passage: Passage<'a>,
    dialect: Dialect,
    origin: &'a Value,
    variables: HashMap<String, Value>,
    /// With what each prints when nothing is known of its arguments.
    functions: HashMap<String, (Rc<Script>, Value)>,
    depth: usize,
    calls: usize,
}

impl Shell<'_, '_> {
    fn script(&mut self, script: &Script, input: &Value) -> Value {
        let mut printed = Value::default();
        for pipeline in script {
            printed.append(&pipeline.iter().fold(input.clone(), |input, command| self.command(command, input)));
        }
        printed
    }

    fn command(&mut self, command: &Command, mut input: Value) -> Value {
        let spot = self.review.spot(self.passage, command.at);
        if !self.review.spend(spot.at, COMMAND_COST + input.text.len()) {
            return Value::unknown();
        }
        let mut targets = Vec::new();
        for redirect in &command.redirects {
            match redirect {
                Redirect::To(word) => targets.push(self.expand(word, spot)),
                Redirect::Text(word) => input = self.expand(word, spot),
                Redirect::From(word) => {
                    let source = self.expand(word, spot);
                    input =
                        self.socket(spot, &source.text, &Value::default()).unwrap_or_else(|| self.open(spot, &source));
                }
            }
        }
        let words = self.assignments_and_words(command, spot, &input);
        let mut output = match (&command.body, &command.defines) {
            (Some(body), Some(name)) => {
                let printed = self.script(body, &Value::unknown());
                self.functions.insert(name.clone(), (body.clone(), printed));
                Value::default()
            }
            (Some(body), None) => self.script(body, &input),
            (None, _) if self.is_expression(command) => words.first().cloned().unwrap_or_default(),
            (None, _) => self.execute(spot, &words, &input),
        };
        for target in targets.iter().filter(|target| !["/dev/stdout", "/dev/stderr"].contains(&target.text.as_str())) {
            let printed = std::mem::take(&mut output);
            if self.socket(spot, &target.text, &printed).is_none() {
                self.disk.write(self.review, spot, &target.text, printed);
            }
        }
        output
    }

    /// In PowerShell, a value by itself is printed.
    fn is_expression(&self, command: &Command) -> bool {
        let is_value =
            |word: &syntax::Word| word.iter().any(|part| !matches!(part, Part::Text(it) if !it.contains(' ')));
        self.dialect == Dialect::Windows && command.words.len() == 1 && is_value(&command.words[0])
    }

    fn assignments_and_words(&mut self, command: &Command, spot: Spot, input: &Value) -> Vec<Value> {
        if let [target, equals, rest @ ..] = command.words.as_slice()
            && let ([Part::Variable { name, .. }], Some("=")) = (target.as_slice(), syntax::literal(equals))
        {
            let words = self.expand_all(rest, spot);
            let is_value =
                rest.len() == 1 && syntax::literal(&rest[0]).is_none_or(|it| !it.contains('-') || it.contains('/'));
            let value = if is_value { Value::joined(&words, " ") } else { self.execute(spot, &words, input) };
            self.variables.insert(name.clone(), value);
            return Vec::new();
        }
        let assigns =
            |word: &&syntax::Word| matches!(word.first(), Some(Part::Text(text)) if assigned_name(text).is_some());
        let (assignments, words) = command.words.split_at(command.words.iter().take_while(assigns).count());
        for word in assignments {
            let value = self.expand(word, spot);
            self.assign(spot, value);
        }
        self.note_disguise(words, spot);
        self.expand_all(words, spot)
    }

    /// Takes `NAME=value`.
    fn assign(&mut self, spot: Spot, assignment: Value) {
        let Some(name) = assigned_name(&assignment.text).map(String::from) else { return };
        self.review.look_for_signs(Target::Command, &assignment.text, spot);
        let (left, text) = assignment.text.split_once('=').unwrap_or_default();
        let (appends, text) = (left.ends_with('+'), text.to_owned());
        // The name before the sign is no field of a request.
        let mut value = assignment.saying(text).carried(Slot::Bare);
        if value.is_opaque() {
            value.text = format!("‹{name}›");
        }
        match self.variables.get_mut(&name).filter(|_| appends) {
            Some(old) => old.append(&value),
            None => drop(self.variables.insert(name, value)),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Value], input: &Value) -> Option<Value> {
        let (body, printed) = self.functions.get(name)?.clone();
        if self.depth >= MAX_CALL_DEPTH || self.calls >= MAX_CALLS {
            return Some(printed);
        }
        let numbered = arguments.iter().take(9).enumerate().map(|(index, it)| ((index + 1).to_string(), it.clone()));
        let given: Vec<_> = numbered.chain([("@".to_owned(), Value::joined(arguments, " "))]).collect();
        let outer: Vec<_> =
            given.into_iter().map(|(name, it)| (self.variables.insert(name.clone(), it), name)).collect();
        (self.depth, self.calls) = (self.depth + 1, self.calls + 1);
        let printed = self.script(&body, input);
        self.depth -= 1;
        for (value, name) in outer {
            self.variables.remove(&name);
            self.variables.extend(value.map(|value| (name, value)));
        }
        Some(printed)
    }

    fn standard_input(&self) -> Value {
        Value::standard_input(self.passage.reach())
    }

    /// What a program gets from an argument that names a file.
    fn open(&mut self, spot: Spot, path: &Value) -> Value {
        let mut content = self.disk.read(self.review, spot, &path.text).unwrap_or_else(Value::unknown);
        content.absorb(path);
        content
    }
}

fn assigned_name(text: &str) -> Option<&str> {
    let name = text.split_once('=')?.0.trim_end_matches('+');
    (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')).then_some(name)
}
