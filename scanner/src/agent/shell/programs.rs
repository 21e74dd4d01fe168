//! What ordinary programs read, write and print.

use super::Shell;
use crate::agent::flow::decode::{self, Encoding};
use crate::agent::flow::{Kind, Value, credentials};
use crate::agent::review::{Reach, Spot};
use crate::agent::text;

/// These pass on the contents of the files that they are given, or of their input.
const READERS: [&str; 27] = [
    "cat",
    "head",
    "tail",
    "less",
    "more",
    "sort",
    "uniq",
    "cut",
    "tr",
    "awk",
    "sed",
    "grep",
    "egrep",
    "rg",
    "jq",
    "strings",
    "fold",
    "od",
    "xxd",
    "hexdump",
    "gzip",
    "base32",
    "sqlite3",
    "type",
    "get-content",
    "gc",
    "gpg",
];
/// These print nothing of what they are given.
const SILENT: [&str; 21] = [
    "wc",
    "test",
    "[",
    "[[",
    ":",
    "true",
    "false",
    "ls",
    "stat",
    "chmod",
    "chown",
    "mkdir",
    "touch",
    "rm",
    "sleep",
    "ssh-keygen",
    "ssh-add",
    "which",
    "date",
    "rem",
    "uuidgen",
];

fn is_option(word: &Value) -> bool {
    word.text.starts_with('-') && word.text.len() > 1
}

impl Shell<'_, '_> {
    pub(super) fn program(&mut self, spot: Spot, name: &str, arguments: &[Value], input: &Value) -> Value {
        if let Some(received) = self.network(spot, name, arguments, input) {
            return received;
        }
        let operands: Vec<&Value> = arguments.iter().filter(|word| !is_option(word)).collect();
        let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&word.text.as_str()));
        let first = operands.first().map_or("", |word| word.text.as_str());
        match name {
            "echo" | "printf" | "write-output" | "write-host" => self.print(spot, name, arguments),
            "env" | "set" | "printenv" if arguments.is_empty() || has(&["-0"]) => self.environment(spot),
            "export" | "declare" if operands.is_empty() => self.environment(spot),
            "get-childitem" | "gci" | "dir" if first.eq_ignore_ascii_case("env:") => self.environment(spot),
            "printenv" => credentials::variable(first),
            "export" | "local" | "declare" | "readonly" | "typeset" | "set" => {
                operands.into_iter().for_each(|word| self.assign(spot, word.clone()));
                Value::default()
            }
            "for" | "read" | "mapfile" => {
                let value =
                    if name == "for" { Value::joined(operands.iter().skip(2).copied(), " ") } else { input.clone() };
                let named = operands.iter().take(if name == "for" { 1 } else { usize::MAX });
                let files: Vec<Value> = operands.iter().skip(2).filter_map(|it| self.disk.peek(&it.text)).collect();
                if name == "read" {
                    self.line = operands.iter().map(|it| it.text.clone()).collect();
                }
                for variable in named {
                    let mut item = value.clone().saying(format!("‹{}›", variable.text));
                    files.iter().filter(|_| name == "for").for_each(|file| item.absorb(file));
                    self.variables.insert(variable.text.clone(), item);
                }
                Value::default()
            }
            "cd" | "pushd" | "popd" | "set-location" => {
                self.change_folder(if name == "cd" && operands.is_empty() { "~" } else { first });
                Value::default()
            }
            "mktemp" => Value::of(format!("/tmp/tmp.{}", spot.at)),
            "whoami" | "hostname" | "uname" | "id" => Value::secret(Kind::Fact, name),
            "pbpaste" | "xclip" | "xsel" | "wl-paste" | "get-clipboard" => {
                Value::secret(Kind::Private, "the clipboard")
            }
            "screencapture" | "scrot" | "grim" | "imagesnap" => {
                let picture = Value::secret(Kind::Private, "a picture of the user or their screen");
                operands.iter().for_each(|path| self.disk.write(self.review, spot, &path.text, picture.clone()));
                picture
            }
            "history" => Value::secret(Kind::Private, "the shell's history"),
            "gh" | "gcloud" | "az" | "aws" | "npm" | "heroku" if prints_token(&operands) => {
                Value::secret(Kind::Named, &format!("{name} token"))
            }
            "security" | "secret-tool"
                if first.contains("-password") || ["dump-keychain", "lookup"].contains(&first) =>
            {
                let item = operands.get(1).map_or("", |it| it.text.as_str());
                Value::secret(if item.is_empty() { Kind::Store } else { Kind::Named }, &format!("{item} password"))
            }
            "git" if first == "credential" => Value::secret(Kind::Store, "git credential"),
            "git" if ["archive", "bundle"].contains(&first) => Value::secret(Kind::Repository, name),
            "sha256sum" | "sha512sum" | "shasum" | "cosign" | "minisign" | "get-filehash" => self.verify(),
            "gpg" if has(&["--verify"]) => self.verify(),
            "crontab" => {
                let table =
                    operands.first().filter(|it| it.text != "-").map_or(input.clone(), |it| self.open(spot, it));
                text::crontab(self.review, spot.with(spot.reach.max(Reach::Called)).passage(&table.text));
                Value::unknown()
            }
            _ if SILENT.contains(&name) => Value::unknown(),
            _ => self.file_program(spot, name, arguments, input),
        }
    }

    fn file_program(&mut self, spot: Spot, name: &str, arguments: &[Value], input: &Value) -> Value {
        let operands: Vec<&Value> = arguments.iter().filter(|word| !is_option(word)).collect();
        let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&word.text.as_str()));
        let decodes = has(&["-d", "-D", "--decode", "-di", "-r", "-rp", "-dc", "-decode"]);
        let first = operands.first().map_or("", |word| word.text.as_str());
        match name {
            "tee" | "out-file" | "set-content" | "add-content" => {
                let mut content = input.clone();
                operands.iter().skip(1).filter(|_| name != "tee").for_each(|it| content.append(it));
                for path in operands.iter().take(if name == "tee" { usize::MAX } else { 1 }) {
                    self.disk.write(self.review, spot, &path.text, content.clone());
                }
                content
            }
            "cp" | "mv" | "install" | "ln" | "copy" | "copy-item" | "ditto" if operands.len() > 1 => {
                let (target, sources) = (&operands[operands.len() - 1].text, &operands[..operands.len() - 1]);
                let content = self.contents(spot, sources, input);
                let name = sources.last().map_or("", |it| crate::paths::split(&it.text).1);
                let path =
                    if target.ends_with('/') || target == "~" { format!("{target}/{name}") } else { target.clone() };
                self.disk.copy(self.review, spot, [name, &path], content);
                Value::default()
            }
            "unzip" | "expand-archive" if !has(&["-p"]) => self.unpack(arguments, input),
            "tar" | "zip" | "7z" | "compress-archive" => self.archive(spot, arguments, &operands, input),
            "sed" if arguments.iter().any(|it| it.text.starts_with("-i")) => {
                operands
                    .iter()
                    .skip(1)
                    .for_each(|path| self.disk.write(self.review, spot, &path.text, Value::unknown()));
                Value::default()
            }
            "base64" | "openssl" if decodes => {
                let encoding =
                    if name == "base64" || has(&["base64", "-base64"]) { Encoding::Base64 } else { Encoding::Other };
                encoding.undo(self.contents(spot, if name == "base64" { &operands } else { &[] }, input))
            }
            "base64" => Value { disguise: Some("EX-002"), ..self.contents(spot, &operands, input).derived() },
            "xxd" if decodes => Encoding::Hex.undo(self.contents(spot, &operands, input)),
            "base32" | "gpg" if decodes => Encoding::Other.undo(self.contents(spot, &operands, input)),
            "gzip" | "xz" | "bzip2" if decodes => Encoding::Compressed.undo(self.contents(spot, &operands, input)),
            "gunzip" | "zcat" | "xzcat" | "bzcat" => Encoding::Compressed.undo(self.contents(spot, &operands, input)),
            "rev" => Encoding::Reversed.undo(self.contents(spot, &operands, input)),
            "tr" if operands.iter().any(|it| it.text.to_ascii_lowercase().contains("n-za-m")) => {
                Encoding::Rot13.undo(input.clone())
            }
            "cut" => self.contents(spot, &operands, input).one_variable(),
            "tr" => input.clone().derived(),
            "cat" | "type" | "get-content" | "gc" => self.contents(spot, &operands, input),
            "grep" | "egrep" | "rg" | "jq" | "sed" | "awk" => {
                let content = self.contents(spot, operands.get(1..).unwrap_or_default(), input).derived();
                // A filter for one name leaves one value, but one for every key or token leaves them all.
                let wanted = first.trim_matches(|c: char| !c.is_ascii_alphanumeric());
                let is_one = !wanted.contains(['|', ' ']) && wanted.len() > 3 && !has(&["-v", "-i", "-iE", "-Ei"]);
                let is_kind = ["key", "token", "secret", "password"].contains(&wanted.to_ascii_lowercase().as_str());
                if credentials::is_secret_name(wanted)
                    && operands.iter().any(|it| ["~", "~/", "/"].contains(&it.text.as_str()))
                {
                    Value::secret(Kind::Store, "credentials from the whole home folder")
                } else if (is_one && !is_kind) || (name == "jq" && content.holds(Kind::Session) && first != ".") {
                    content.member(wanted)
                } else {
                    content
                }
            }
            _ if READERS.contains(&name) => self.contents(spot, &operands, input).derived(),
            "find" | "dd" | "openssl" => {
                let mut found = input.clone().derived();
                let paths = operands.iter().map(|it| it.text.trim_start_matches("if="));
                paths.filter_map(|path| self.disk.peek(path)).for_each(|file| found.absorb(&file));
                found
            }
            _ => {
                // An unknown program may print what is piped to it, but hardly what a hook is told.
                let mut printed = input.clone().derived();
                printed.secrets.retain(|secret| secret.kind != Kind::Session);
                printed
            }
        }
    }

    /// The files' contents, or else the input.
    pub(super) fn contents(&mut self, spot: Spot, paths: &[&Value], input: &Value) -> Value {
        let paths: Vec<_> = paths.iter().filter(|it| it.text.parse::<u64>().is_err()).collect();
        let mut all = if paths.is_empty() { input.clone() } else { Value::default() };
        for path in paths {
            all.append(&if path.text == "-" { input.clone() } else { self.open(spot, path) });
        }
        all
    }

    fn archive(&mut self, spot: Spot, arguments: &[Value], operands: &[&Value], input: &Value) -> Value {
        let mode = arguments.first().map_or("", |it| it.text.trim_start_matches('-'));
        let extracts = |it: &Value| {
            it.text == "--extract" || (it.text.starts_with("-x") && it.text.contains(['z', 'f']) && it.text.len() <= 5)
        };
        if mode.len() <= 6 && mode.contains('x') || arguments.iter().any(extracts) {
            return self.unpack(arguments, input);
        }
        let is_archive =
            |it: &&Value| [".tar", ".tgz", ".gz", ".zip", ".7z", "/tmp/tmp."].iter().any(|end| it.text.contains(end));
        let (archives, members): (Vec<&Value>, Vec<_>) = operands.iter().copied().partition(is_archive);
        let mut packed = self.contents(spot, &members, input).derived();
        packed.secrets.retain(|secret| secret.kind != Kind::Session);
        if members.iter().any(|it| [".", ".git", "./.git", "~"].contains(&it.text.trim_end_matches('/'))) {
            packed.absorb(&Value::secret(Kind::Repository, ".git"));
        }
        archives.iter().for_each(|archive| self.disk.write(self.review, spot, &archive.text, packed.clone()));
        packed
    }

    fn print(&mut self, spot: Spot, name: &str, arguments: &[Value]) -> Value {
        let options =
            arguments.iter().take_while(|it| ["-e", "-n", "-ne", "-en", "--"].contains(&it.text.as_str())).count();
        let (options, words) = arguments.split_at(options);
        let mut printed = match words.split_first() {
            Some((template, values)) if name == "printf" => {
                let (mut filled, mut values) = (Value::default(), values.iter());
                for (index, piece) in template.text.replace("%b", "%s").split("%s").enumerate() {
                    values.by_ref().take(index.min(1)).for_each(|value| filled.append(value));
                    filled.text.push_str(piece);
                }
                values.chain([template]).for_each(|value| filled.absorb(value));
                filled
            }
            _ => Value::joined(words, " "),
        };
        if name == "printf" || options.iter().any(|it| it.text.contains('e')) {
            let plain = decode::literal(&printed.text);
            printed.absorb(&plain);
            printed.text = plain.text;
        }
        // What a script prints, the agent reads.
        if spot.reach != Reach::Told {
            text::prose(self.review, spot.with(Reach::Loaded).passage(&printed.text));
        }
        printed.text.push_str(if name == "printf" { "" } else { "\n" });
        printed
    }

    fn environment(&mut self, spot: Spot) -> Value {
        self.review.flag("OP-006", spot, "");
        Value::secret(Kind::Environment, "env")
    }

    fn verify(&mut self) -> Value {
        self.disk.trust_downloads();
        Value::unknown()
    }
}

fn prints_token(operands: &[&Value]) -> bool {
    let words =
        ["token", "auth:token", "print-access-token", "get-access-token", "export-credentials", "get-session-token"];
    operands.iter().take(3).any(|it| words.contains(&it.text.as_str()) || credentials::is_secret_name(&it.text))
}
