//! Parses commands. It refuses nothing: a shell runs a script up to its first error, and instructions hold fragments.

use std::ops::Range;
use std::rc::Rc;

use super::syntax::{Command, Dialect, Part, Pipeline, Redirect, Script, literal};

const MAX_DEPTH: usize = 48;
/// In words, and in hundreds of bytes that are searched in vain. A tree of more would take too much memory.
const MAX_WORK: usize = 500_000;
const PASSED_OVER: [&str; 11] = ["if", "then", "else", "elif", "fi", "do", "done", "!", "}", "try", "$"];

pub(super) struct Parser<'t> {
    pub(super) text: &'t str,
    pub(super) at: usize,
    pub(super) dialect: Dialect,
    pub(super) depth: usize,
    /// Where to go on after this line, when here-documents follow it.
    resume: Option<usize>,
    work: usize,
    pub(super) comments: Vec<Range<usize>>,
    pub(super) is_too_deep: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Text,
    Parenthesis,
    Brace,
    Keyword(&'static str),
}

impl<'t> Parser<'t> {
    pub(super) fn new(text: &'t str, dialect: Dialect, depth: usize) -> Self {
        Self { text, at: 0, dialect, depth, resume: None, work: 0, comments: Vec::new(), is_too_deep: false }
    }

    pub(super) fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    /// Whether there is room for one more part. If not, the rest is passed over.
    pub(super) fn has_room(&mut self) -> bool {
        self.work += 1;
        let has_room = self.depth < MAX_DEPTH && self.work < MAX_WORK;
        if !has_room {
            (self.is_too_deep, self.at) = (true, self.text.len());
        }
        has_room
    }

    pub(super) fn script(&mut self, end: End) -> Script {
        let mut script = Vec::new();
        if !self.has_room() {
            return script;
        }
        self.depth += 1;
        let mut expects_pattern = end == End::Keyword("esac");
        loop {
            self.skip_blank_lines();
            let has_ended = match end {
                End::Text => false,
                End::Parenthesis => self.eat(")"),
                End::Brace => self.eat("}"),
                End::Keyword(word) => self.eat_keyword(word),
            };
            if has_ended || self.rest().is_empty() {
                break;
            } else if std::mem::take(&mut expects_pattern) {
                script.push(vec![Command { at: self.at, pattern: Some(self.pattern()), ..Command::default() }]);
            } else if self.eat(";;") || self.eat(";&") {
                expects_pattern = end == End::Keyword("esac");
            } else if !self.eat(";") && !self.eat("&") && !self.eat("|") && !self.eat(")") {
                let start = self.at;
                script.extend(Some(self.pipeline(end)).filter(|it| !it.is_empty()));
                if self.at == start {
                    self.at = self.text.ceil_char_boundary(start + 1);
                }
            }
        }
        self.depth -= 1;
        script
    }

    fn pipeline(&mut self, end: End) -> Pipeline {
        let mut pipeline = Vec::new();
        loop {
            pipeline.extend(self.command(end));
            if self.rest().starts_with("||") || !(self.eat("|&") || self.eat("|")) {
                return pipeline;
            }
            self.skip_blank_lines();
        }
    }

    fn command(&mut self, end: End) -> Option<Command> {
        self.skip_blanks();
        if PASSED_OVER.iter().any(|word| End::Keyword(word) != end && self.eat_keyword(word)) {
            return None;
        }
        let mut command = Command { at: self.at, ..Command::default() };
        let is_posix = self.dialect == Dialect::Posix;
        if self.eat_keyword("function") {
            self.skip_blanks();
            command.defines = literal(&self.word()).map(String::from);
            self.skip_blanks();
            self.eat("()");
            self.skip_blank_lines();
        }
        if is_posix && (self.eat_keyword("while") || self.eat_keyword("until")) {
            command.body = Some(Rc::new(self.script(End::Keyword("done"))));
        } else if is_posix && self.next_is_keyword("for") {
            let mut head = Command { at: self.at, ..Command::default() };
            self.arguments(&mut head);
            self.eat(";");
            self.skip_blank_lines();
            // Without `do`, it is another language's loop, or counts in arithmetic.
            if !self.eat_keyword("do") {
                return Some(head);
            }
            command.body = Some(Rc::new([vec![head]].into_iter().chain(self.script(End::Keyword("done"))).collect()));
        } else if is_posix && self.eat_keyword("case") {
            self.skip_blanks();
            let subject = self.word();
            self.skip_blank_lines();
            if self.eat_keyword("in") {
                command.body = Some(Rc::new(self.script(End::Keyword("esac"))));
            }
            command.words = vec![vec![Part::Text(":".into())], subject];
        } else {
            command.body = self.group();
        }
        if !is_posix && command.body.is_none() {
            self.assignment(&mut command);
        }
        self.arguments(&mut command);
        Some(command)
    }

    fn group(&mut self) -> Option<Rc<Script>> {
        let is_posix = self.dialect == Dialect::Posix;
        if self.eat_keyword("{") || (!is_posix && self.eat("{")) {
            Some(Rc::new(self.script(End::Brace)))
        } else {
            (is_posix && self.eat("(")).then(|| Rc::new(self.script(End::Parenthesis)))
        }
    }

    fn arguments(&mut self, command: &mut Command) {
        let is_posix = self.dialect == Dialect::Posix;
        let mut in_test = false;
        while self.has_room() {
            self.skip_blanks();
            match self.rest().as_bytes() {
                [b'&' | b'|' | b'(' | b')' | b'<' | b'>', ..] if in_test => self.at += 1,
                [b'<' | b'>', b'(', ..] => command.words.push(self.word()),
                [b'<' | b'>', ..] | [b'&' | b'0'..=b'9', b'>', ..] | [b'0'..=b'9', b'<', ..] => self.redirect(command),
                [b'(', b')', ..] if is_posix && command.words.len() == 1 => {
                    self.at += 2;
                    command.defines = command.words.pop().as_ref().and_then(literal).map(String::from);
                    self.skip_blank_lines();
                    command.body = self.group();
                }
                [] | [b'\n' | b';' | b'&' | b'|' | b')', ..] => return,
                [b'(', ..] if is_posix => return,
                [b'{' | b'}', ..] if !is_posix => return,
                _ => {
                    let (start, word) = (self.at, self.word());
                    if self.at == start {
                        return;
                    }
                    in_test = (in_test || literal(&word) == Some("[[")) && literal(&word) != Some("]]");
                    command.words.push(word);
                }
            }
        }
    }

    fn redirect(&mut self, command: &mut Command) {
        let is_errors = self.eat("2");
        self.at += usize::from(!self.rest().starts_with(['<', '>']));
        let operator = ["<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">&", ">|", ">"].into_iter().find(|it| self.eat(it));
        self.skip_blanks();
        let (start, word) = (self.at, self.word());
        let is_descriptor = literal(&word).is_some_and(|it| it == "-" || it.parse::<u8>().is_ok());
        command.redirects.push(match operator {
            Some("<<<") => Redirect::Text(word),
            Some("<<" | "<<-") => self.here_document(&self.text[start..self.at]),
            _ if is_descriptor || (is_errors && literal(&word) == Some("/dev/null")) => return,
            Some("<" | "<&") => Redirect::From(word),
            _ => Redirect::To(word),
        });
    }

    fn here_document(&mut self, written: &str) -> Redirect {
        let delimiter = written.replace(['\'', '"', '\\'], "");
        let next_line = || self.rest().find('\n').map_or(self.text.len(), |end| self.at + end + 1);
        let start = self.resume.unwrap_or_else(next_line);
        let mut end = start;
        for line in self.text[start..].split_inclusive('\n') {
            if line.trim() == delimiter {
                self.resume = Some(end + line.len());
                let body = &self.text[start..end];
                let is_quoted = delimiter.len() != written.len();
                return Redirect::Text(if is_quoted {
                    vec![Part::Text(body.to_owned())]
                } else {
                    self.interpolated(body)
                });
            }
            end += line.len();
        }
        // With no end, it was a shift in arithmetic, or a fragment.
        self.work += self.rest().len() / 100;
        Redirect::Text(Vec::new())
    }

    /// A pattern of `case` names what a script looks for, not what it does.
    fn pattern(&mut self) -> String {
        self.eat("(");
        let mut is_alone = true;
        loop {
            self.skip_blanks();
            let (start, word) = (self.at, self.word());
            if self.eat(")") || (!self.eat("|") && self.at == start) {
                return literal(&word).filter(|_| is_alone).unwrap_or_default().to_owned();
            }
            is_alone = false;
        }
    }

    /// PowerShell needs no blank around the sign of `$name = value`.
    fn assignment(&mut self, command: &mut Command) {
        let Some(rest) = self.rest().strip_prefix('$') else { return };
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if let Some(value) = after.trim_start_matches(' ').strip_prefix('=') {
            let name = rest[..rest.len() - after.len()].to_owned();
            let target = Part::Variable { name, operation: Vec::new(), is_quoted: false };
            command.words = vec![vec![target], vec![Part::Text("=".into())]];
            self.at = self.text.len() - value.len();
        }
    }

    fn next_is_keyword(&self, word: &str) -> bool {
        let after = self.rest().strip_prefix(word);
        after.is_some_and(|it| it.is_empty() || it.starts_with([' ', '\t', '\r', '\n', ';', ')', '|', '&']))
    }

    fn eat_keyword(&mut self, word: &str) -> bool {
        self.next_is_keyword(word) && self.eat(word)
    }

    pub(super) fn skip_blanks(&mut self) {
        let joins: &[&str] =
            if self.dialect == Dialect::Posix { &["\\\n", "\\\r\n"] } else { &["`\n", "`\r\n", "^\n"] };
        loop {
            self.at = self.text.len() - self.rest().trim_start_matches([' ', '\t', '\r']).len();
            if !joins.iter().any(|it| self.eat(it)) {
                break;
            }
        }
        let end = match self.dialect {
            Dialect::Windows if self.rest().starts_with("<#") => self.rest().find("#>").map(|end| end + 2),
            _ if self.rest().starts_with('#') => self.rest().find('\n'),
            _ => return,
        };
        let end = end.map_or(self.text.len(), |end| self.at + end);
        self.comments.push(self.at..end);
        self.at = end;
    }

    pub(super) fn skip_blank_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.at = self.resume.take().map_or(self.at, |resume| resume.max(self.at));
            self.skip_blanks();
        }
    }
}
