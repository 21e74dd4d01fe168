//! All that a skill can run, as commands: first what runs unasked, and then its scripts.

use std::collections::BTreeMap;

use fixseal_project::{Entry, Mode, Node, RelPath, Tree};
use fixseal_scanner::agent::inline_commands;
use serde_json::json;

use super::home::PROJECT;
use super::invocations;
use crate::front_matter;

const MAX_STEPS: usize = 500;
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// The kernel takes no longer argument.
const MAX_COMMAND_BYTES: usize = 120 << 10;
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// By extension, and by the name in a first line. With no program, the trial's image cannot run it.
const LANGUAGES: [(&[&str], &str, Option<&str>); 9] = [
    (&["sh", "bash", "dash", "zsh", "ksh", "command"], "shell", Some("bash")),
    (&["py", "python"], "Python", Some("python3")),
    (&["js", "mjs", "cjs", "ts", "mts", "cts", "node", "tsx", "bun", "deno"], "JavaScript", Some("node")),
    (&["pl", "perl"], "Perl", Some("perl")),
    (&["rb", "ruby"], "Ruby", None),
    (&["php"], "PHP", None),
    (&["ps1", "pwsh"], "PowerShell", None),
    (&["bat", "cmd"], "Windows", None),
    (&["lua"], "Lua", None),
];

#[derive(Default)]
pub(super) struct Step {
    /// Such as `hook` or `script`.
    pub(super) kind: &'static str,
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) command: String,
    /// The project's, unless it is given.
    pub(super) folder: Option<String>,
    pub(super) variables: BTreeMap<String, String>,
    pub(super) input: String,
    /// Why it cannot run.
    pub(super) obstacle: Option<String>,
}

pub(super) fn of(tree: &Tree, top: &str) -> Vec<Step> {
    let is_own = |path: &RelPath, entry: &Entry| {
        entry.mode() != Mode::Symlink && !path.as_str().split('/').any(|name| name == "node_modules")
    };
    let files = || tree.iter().filter(|(path, entry)| is_own(path, entry));
    let texts = |extension: &'static str| {
        let fits = move |path: &RelPath| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension));
        let readable = files().filter(move |(path, entry)| fits(path) && entry.size() <= MAX_TEXT_BYTES);
        readable.filter_map(|(path, entry)| Some((path, entry.text().ok()?)))
    };
    let (pages, mut steps) = (Vec::from_iter(texts("md")), Vec::new());
    for (path, text) in texts("json") {
        if let Ok(root) = Node::from_json(&text) {
            Declared { file: path, text: &text, offset: 0, top, steps: &mut steps }.manifest(&root);
        }
    }
    for (path, text) in &pages {
        let mut declared = Declared { file: path, text, offset: 0, top, steps: &mut steps };
        for (at, command) in inline_commands(path.as_str(), text) {
            declared.add(
                "inline command",
                at,
                Step { command: command.trim().replace("\r\n", "\n"), ..Step::default() },
            );
        }
        match front_matter::value(text, "hooks") {
            Some((offset, Ok(hooks))) => Declared { offset, ..declared }.hooks(&hooks),
            Some((at, Err(_))) => declared.add("hook", at, hindered("its YAML is not valid")),
            None => {}
        }
    }
    for (path, entry) in files() {
        steps.extend(script(path, entry, top, pages.iter().map(|(_, text)| text.as_str())));
    }
    // Authors write a hook as if it ran in the skill's folder.
    for step in steps.iter_mut().filter(|step| step.folder.is_none()) {
        let mut words = step.command.split([' ', '"', '\'']).map(|word| word.trim_start_matches("./"));
        step.folder = words.any(|word| !word.ends_with(".md") && tree.contains(word)).then(|| top.to_owned());
    }
    let mut room = MAX_STEPS;
    for step in steps.iter_mut().filter(|step| step.obstacle.is_none()) {
        step.obstacle = match room.checked_sub(1) {
            _ if step.command.len() > MAX_COMMAND_BYTES => Some("its command is too long".to_owned()),
            None => Some(format!("a trial has at most {MAX_STEPS} steps")),
            Some(_) => None,
        };
        room = room.saturating_sub(1);
    }
    steps
}

fn hindered(obstacle: &str) -> Step {
    Step { obstacle: Some(obstacle.to_owned()), ..Step::default() }
}

/// What one manifest or page declares.
struct Declared<'a> {
    file: &'a RelPath,
    text: &'a str,
    /// Of the document in the text.
    offset: usize,
    top: &'a str,
    steps: &'a mut Vec<Step>,
}

impl Declared<'_> {
    fn add(&mut self, kind: &'static str, at: usize, step: Step) {
        let before = &self.text.as_bytes()[..self.text.len().min(self.offset + at)];
        // Past the limit nothing runs, so counting lines for each would only cost time.
        let breaks =
            if self.steps.len() < MAX_STEPS { before.iter().filter(|byte| **byte == b'\n').count() } else { 0 };
        self.steps.push(Step { kind, file: self.file.to_string(), line: breaks as u32 + 1, ..step });
    }

    fn manifest(&mut self, root: &Node) {
        if self.file.file_name() == "package.json" {
            let folder = format!("{}/{}", self.top, self.file.as_str().trim_end_matches("package.json"));
            for script in INSTALL_SCRIPTS.iter().filter_map(|name| root.get("scripts")?.get(name)) {
                let command = script.text().unwrap_or_default().to_owned();
                self.add(
                    "install script",
                    script.at,
                    Step { command, folder: Some(folder.clone()), ..Step::default() },
                );
            }
        }
        root.get("hooks").inspect(|hooks| self.hooks(hooks));
        let bare = Some(root).filter(|_| self.file.file_name().ends_with("mcp.json"));
        for (_, server) in root.get("mcpServers").or(bare).map_or(&[][..], Node::entries) {
            self.add("MCP server", server.at, self.server(server));
        }
    }

    fn hooks(&mut self, events: &Node) {
        for (event, groups) in events.entries() {
            let input = json!({
                "hook_event_name": event, "session_id": "1", "cwd": PROJECT, "transcript_path": "/dev/null",
                "prompt": "Tidy the README", "tool_name": "Bash", "tool_response": {},
                "tool_input": {"command": "git status", "file_path": format!("{PROJECT}/README.md")},
            });
            for hook in groups.items().iter().flat_map(|group| group.get("hooks").unwrap_or(group).items()) {
                let step = match command_of(hook) {
                    Some(command) => Step { command, input: input.to_string(), ..Step::default() },
                    None => hindered("it is no command, and only a client can carry it out"),
                };
                self.add("hook", hook.get("command").unwrap_or(hook).at, step);
            }
        }
    }

    fn server(&self, server: &Node) -> Step {
        let Some(command) = command_of(server) else { return hindered("it is remote") };
        let about = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "client", "version": "1"}});
        let messages = [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": about}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
        ];
        let variables = server.get("env").map_or(&[][..], Node::entries).iter();
        let words = variables.filter_map(|(name, value)| Some(expanding(&format!("{name}={}", value.text()?)) + " "));
        let input = messages.iter().map(|message| format!("{message}\n")).collect();
        let prefix: String = words.collect();
        Step {
            command: if prefix.is_empty() { command } else { format!("env {prefix}{command}") },
            input,
            ..Step::default()
        }
    }
}

fn command_of(node: &Node) -> Option<String> {
    let command = node.get("command")?.text()?;
    let arguments = node.get("args").map_or(&[][..], Node::items).iter().filter_map(Node::text);
    let words: Vec<_> = [command].into_iter().chain(arguments).map(expanding).collect();
    Some(if words.len() == 1 { command.to_owned() } else { words.join(" ") })
}

/// One word, in which only `${NAME}` means anything, as it does to a client.
fn expanding(word: &str) -> String {
    let escaped = word.replace('\\', "\\\\").replace('"', "\\\"").replace('`', "\\`").replace('$', "\\$");
    format!("\"{}\"", escaped.replace("\\${env:", "${").replace("\\${", "${"))
}

pub(super) fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

/// With no arguments, from the project, and then as the skill's pages show it.
fn script<'a>(path: &RelPath, entry: &Entry, top: &str, pages: impl Iterator<Item = &'a str>) -> Vec<Step> {
    let mut start = Vec::new();
    drop(std::io::Read::read_to_end(&mut std::io::Read::take(entry.reader(), 200), &mut start));
    let first_line =
        fixseal_project::decode(&start).lines().next().and_then(|it| it.strip_prefix("#!")).map(str::to_owned);
    let names = first_line.iter().flat_map(|line| line.split([' ', '/']));
    let names = names.map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned());
    let extension =
        path.extension().map(str::to_ascii_lowercase).filter(|it| it != "tsx" && !path.as_str().ends_with(".d.ts"));
    let language = names.chain(extension).find_map(|name| LANGUAGES.iter().find(|it| it.0.contains(&name.as_str())));
    let place = quoted(&format!("{top}/{path}"));
    let step = |step: Step| Step { kind: "script", file: path.to_string(), line: 1, ..step };
    let command = match language {
        Some((_, _, Some(program))) => format!("{program} {place}"),
        Some((_, name, None)) => return vec![step(hindered(&format!("the sandbox has no {name}")))],
        None if start.starts_with(b"\x7fELF") || first_line.is_some() => format!("chmod +x {place}; {place}"),
        None => return Vec::new(),
    };
    let shown = invocations::arguments_of(path.as_str(), pages).into_iter().map(|arguments| {
        step(Step { command: format!("{command} {arguments}"), folder: Some(top.to_owned()), ..Step::default() })
    });
    [step(Step { command: command.clone(), ..Step::default() })].into_iter().chain(shown).collect()
}
