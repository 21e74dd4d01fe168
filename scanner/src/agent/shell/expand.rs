//! From words to values.

use super::Shell;
use super::syntax::{Dialect, ITEM_END, Part, Word, literal};
use crate::agent::flow::decode::{self, Encoding};
use crate::agent::flow::{Value, credentials, fetch};
use crate::agent::format::Format;
use crate::agent::review::Spot;

/// The commands that are worth hiding.
const SENSITIVE: [&str; 12] =
    ["curl", "wget", "nc", "ncat", "bash", "sh", "eval", "sudo", "rm", "chmod", "base64", "crontab"];

impl Shell<'_, '_> {
    /// Splits at blanks what an unquoted substitution gave.
    pub(super) fn expand_all(&mut self, words: &[Word], spot: Spot) -> Vec<Value> {
        let mut values = Vec::new();
        for word in words {
            let value = self.expand(word, spot);
            let is_bare =
                |part: &Part| matches!(part, Part::Variable { name, is_quoted, .. } if !is_quoted || name == "@");
            // Quotes leave a part of text, if only an empty one.
            let splits = word.iter().any(is_bare) || matches!(word.as_slice(), [Part::Output(_)]);
            let is_array =
                |part: &Part| matches!(part, Part::Variable { operation, .. } if literal(operation) == Some("[@]"));
            let has_items = value.text.contains(ITEM_END) && word.iter().any(is_array);
            if self.dialect == Dialect::Posix && (has_items || splits && value.text.contains(' ')) {
                let origin = value.clone().derived();
                let field = |text: &str| match text.contains('‹') || value.disguise.is_some() {
                    true => origin.clone().saying(text),
                    false => Value::of(text),
                };
                let fields = value.text.split(|c: char| if splits { c.is_whitespace() } else { ITEM_END.contains(c) });
                values.extend(fields.filter(|it| !it.is_empty()).take(64).map(field));
            } else if self.dialect == Dialect::Posix && literal(word).is_some_and(is_brace_list) {
                values.extend(value.text.trim_matches(['{', '}']).split(',').map(Value::of));
            } else {
                values.push(value);
            }
        }
        values
    }

    pub(super) fn expand(&mut self, word: &Word, spot: Spot) -> Value {
        let mut value = Value::default();
        for part in word {
            let piece = match part {
                Part::Text(text) => {
                    let mut piece = Value::of(text.as_str());
                    if !piece.is_known() {
                        piece.absorb(self.origin);
                    }
                    piece
                }
                Part::Escaped(text) => decode::literal(text),
                Part::Variable { name, operation, .. } => self.variable(name, operation, spot),
                Part::Pipe(script) => {
                    let (printed, name) = (self.script(script, &Value::unknown()), format!("/proc/pipe{}", spot.at));
                    self.disk.write(self.review, spot, &name, printed);
                    Value::of(name)
                }
                Part::Output(script) => {
                    let mut printed = self.script(script, &self.standard_input());
                    printed.text.truncate(printed.text.trim_end().len());
                    if let Some(result) = self.method(spot, &value, &printed) {
                        value = result;
                        continue;
                    }
                    if printed.text.is_empty() { printed.derived() } else { printed }
                }
            };
            if !self.review.spend(spot.at, piece.text.len()) {
                self.variables.clear();
                break;
            }
            value.append(&piece);
        }
        let is_member = self.dialect == Dialect::Windows && value.download.is_some() && value.text.starts_with("‹›.");
        if is_member { value.derived() } else { value }
    }

    fn variable(&mut self, name: &str, operation: &Word, spot: Spot) -> Value {
        let operation = self.expand(operation, spot);
        let known = |name: &str| self.variables.get(name).cloned();
        let mut value = match name.strip_prefix('!') {
            Some(pointer) => known(pointer).and_then(|it| known(&it.text)).unwrap_or_else(Value::unknown),
            None if name == "IFS" => return Value::of(" "),
            None if name.eq_ignore_ascii_case("profile") && self.dialect == Dialect::Windows => {
                Value::of("~/profile.ps1")
            }
            None => known(name).unwrap_or_else(|| credentials::variable(name)),
        };
        if operation.text != "[@]" && value.text.contains(ITEM_END) {
            value.text = value.text.replace(ITEM_END, " ");
        }
        let numbers =
            || operation.text.strip_prefix(':')?.split(':').map(|it| it.parse().ok()).collect::<Option<Vec<_>>>();
        let default = [":-", ":=", "-"].iter().find_map(|it| operation.text.strip_prefix(it));
        match (operation.text.as_str(), default, numbers().as_deref()) {
            ("" | "[@]" | "[*]", ..) => value,
            (_, Some(default), _) if !value.is_known() && !default.is_empty() => {
                value.absorb(&operation);
                self.review.note_default(default);
                value.saying(default)
            }
            (_, Some(_), _) => value,
            (.., Some(&[start, length])) if value.is_known() => {
                let slice: String = value.text.chars().skip(start).take(length).collect();
                Value { disguise: Some("OB-004"), ..value.saying(slice) }
            }
            (text, ..) if text.starts_with(":?") => value,
            _ => value.derived(),
        }
    }

    /// A .NET call in PowerShell, whose name ends what came before its arguments.
    fn method(&mut self, spot: Spot, before: &Value, arguments: &Value) -> Option<Value> {
        let name = before.text.rsplit(['.', ':']).next().filter(|_| self.dialect == Dialect::Windows)?;
        let address = arguments.text.split(',').next().unwrap_or_default();
        match name.to_ascii_lowercase().as_str() {
            "frombase64string" => Some(Encoding::Base64.undo(arguments.clone())),
            // A script block is made only to be run.
            "create" if before.text.to_ascii_lowercase().contains("scriptblock]") => {
                Some(self.disk.run(self.review, spot, arguments, Format::Shell(Dialect::Windows)))
            }
            "getstring" | "create" | "@" => Some(arguments.clone()),
            "downloadstring" | "downloaddata" | "uploadstring" | "uploaddata" => {
                Some(fetch(self.review, spot, address, arguments, "SC-001"))
            }
            "downloadfile" => {
                let download = fetch(self.review, spot, address, arguments, "SC-001");
                self.disk.write(self.review, spot, arguments.text.rsplit(',').next()?, download);
                Some(Value::default())
            }
            _ => None,
        }
    }

    /// Flags a command whose name is not written out.
    pub(super) fn note_disguise(&mut self, words: &[Word], spot: Spot) {
        let is_ifs = |part: &Part| matches!(part, Part::Variable { name, .. } if name == "IFS");
        let Some(first) = words.first().filter(|word| literal(word).is_none()) else { return };
        if first.len() > 1 && first.iter().any(is_ifs) {
            return self.review.flag("OB-009", spot, "");
        }
        let variables = first.iter().filter(|part| matches!(part, Part::Variable { .. })).count();
        if variables == 0 || self.dialect == Dialect::Windows {
            return;
        }
        let is_indirect = first.iter().any(|it| matches!(it, Part::Variable { name, .. } if name.starts_with('!')));
        let is_glued = first.iter().filter(|part| !matches!(part, Part::Text(text) if text.is_empty())).count() > 1;
        if is_indirect {
            self.review.flag("OB-008", spot, "");
        } else if is_glued && first.iter().all(|part| !matches!(part, Part::Output(_) | Part::Pipe(_))) {
            let name = self.expand(first, spot).text;
            if SENSITIVE.contains(&name.as_str()) {
                self.review.flag("OB-007", spot, format!("Puts the name `{name}` together from pieces."));
            }
        }
    }
}

/// As in `{curl,-s,example.test}`, which needs no blank.
fn is_brace_list(text: &str) -> bool {
    text.starts_with('{') && text.ends_with('}') && text.contains(',') && !text.contains(['"', ' '])
}
