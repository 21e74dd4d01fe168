//! Dockerfiles and Compose files.

use std::collections::{HashSet, VecDeque};

use fixseal_project::{Node, Shape};

use super::Manifest;
use crate::agent::catalogue::{pattern, rule};
use crate::agent::flow::host::is_cleartext;
use crate::agent::flow::{Disk, Value, credentials};
use crate::agent::format::Format;
use crate::agent::review::{Passage, Reach, Review, Spot};
use crate::agent::secrets::is_placeholder;
use crate::agent::shell;
use crate::agent::text::numbered;
use crate::finding::Severity::{Critical, High, Medium};
use crate::rule::Category;

const ADMIN_PORTS: [&str; 9] = ["22", "2375", "2376", "3306", "3389", "5432", "6379", "9200", "27017"];
const HOST_FOLDERS: [&str; 7] = ["", "~", "$HOME", "${HOME}", "/etc", "/root", "/home"];

pub(crate) fn dockerfile(review: &mut Review, passage: Passage) {
    let (mut stages, mut root_user, mut open_documents) = (HashSet::new(), None, VecDeque::new());
    for (offset, line) in numbered(passage.text) {
        let (instruction, rest) = match first_word(line) {
            (word, rest) if word.eq_ignore_ascii_case("ONBUILD") => first_word(rest),
            parts => parts,
        };
        let (spot, words) = (review.spot(passage, offset), rest.split_whitespace().filter(|it| !it.starts_with("--")));
        let words: Vec<&str> = words.collect();
        let first = words.first().copied().unwrap_or_default();
        let (instruction, is_in_document) = (instruction.to_ascii_uppercase(), !open_documents.is_empty());
        if open_documents.front() == Some(&line.trim().as_bytes()) {
            open_documents.pop_front();
        } else if !is_in_document && ["RUN", "COPY", "ADD"].contains(&instruction.as_str()) {
            open_documents.extend(document_ends(rest));
        }
        match instruction.as_str() {
            // Only the low rules rest, so that a false opening hides no command and no credential.
            "FROM" | "USER" | "EXPOSE" | "HEALTHCHECK" if is_in_document => {}
            "FROM" => {
                if !stages.contains(first) && first != "scratch" {
                    floating_image(review, spot, first);
                }
                stages.extend(words.get(2).copied());
                root_user = None;
            }
            "USER" => root_user = is_root(first).then_some(spot),
            "RUN" | "CMD" | "ENTRYPOINT" => build_step(review, spot, rest, &passage.text[offset + line.len()..]),
            "ADD" if first.contains("://") && !rest.contains("--checksum") => {
                review.flag_up_to("DK-004", spot, if is_cleartext(first) { High } else { Medium }, "");
            }
            "EXPOSE" if words.iter().any(|port| is_admin_port(port)) => review.flag("DK-006", spot, ""),
            "HEALTHCHECK" if first.eq_ignore_ascii_case("none") => review.flag("DK-007", spot, ""),
            "ENV" | "ARG" => {
                let spaced = words.get(1).filter(|_| !first.contains('=')).map(|value| (first, *value));
                let mut pairs = words.iter().filter_map(|word| word.split_once('=')).chain(spaced);
                let is_literal = |value: &str| value.len() >= 6 && !is_placeholder(value);
                if pairs.any(|(name, value)| {
                    credentials::is_secret_name(name) && is_literal(value.trim_matches(['"', '\'']))
                }) {
                    review.flag("DK-009", spot, "");
                }
            }
            _ => {}
        }
    }
    root_user.into_iter().for_each(|spot| review.flag("DK-002", spot, ""));
}

fn first_word(line: &str) -> (&str, &str) {
    line.trim().split_once([' ', '\t']).unwrap_or_default()
}

/// A build changes only its image, so of all that it does, only what it takes in and sends out matters.
fn build_step(review: &mut Review, spot: Spot, command: &str, after: &str) {
    review.revising(
        |review| run_step(review, spot.with(Reach::Told), command, after),
        |hit| {
            if ["SC-001", "SC-002"].contains(&hit.rule.rule.id) {
                (hit.rule, hit.reach) = (rule("DK-003"), spot.reach);
                hit.severity = hit.rule.severity(spot.reach).map_or(hit.severity, |most| most.min(hit.severity));
            }
            hit.rule.rule.id == "DK-003" || (hit.severity >= High && hit.rule.rule.category != Category::Persistence)
        },
    );
}

/// A list of words, or a command line, whose here-documents are in the text `after` it.
fn run_step(review: &mut Review, spot: Spot, command: &str, after: &str) {
    let options = pattern!(r"^(?:[\s\\]|--\S+)*").find(command.as_bytes()).map_or(0, |it| it.end());
    let command = &command[options..];
    if let Ok(words) = serde_json::from_str::<Vec<String>>(&command.replace("\\\n", "")) {
        let words: Vec<Value> = words.into_iter().map(Value::of).collect();
        shell::run_words(review, &mut Disk::default(), spot, &words, &Value::unknown());
        return;
    }
    let mut script = if command.starts_with("<<") { format!("sh {command}") } else { command.to_owned() };
    let mut lines = after.split_inclusive('\n');
    for end in document_ends(command) {
        for line in lines.by_ref() {
            // Each one that is never closed takes the rest of the file.
            if !review.spend(spot.at, line.len()) {
                return;
            }
            script.push_str(line);
            if line.trim().as_bytes() == end {
                break;
            }
        }
    }
    Format::SHELL.read(review, spot.passage(&script));
}

/// The word that ends each here-document which the command opens.
fn document_ends(command: &str) -> impl Iterator<Item = &[u8]> {
    let openings = pattern!(r#"(?:^|[^<])<<-?["']?([a-z_][\w.-]*)"#).captures_iter(command.as_bytes());
    openings.filter_map(|it| Some(it.get(1)?.as_bytes()))
}

fn is_admin_port(port: &str) -> bool {
    ADMIN_PORTS.contains(&port.trim_end_matches("/tcp"))
}

fn floating_image(review: &mut Review, spot: Spot, image: &str) {
    let tag = image.rsplit('/').next().and_then(|name| name.split_once(':')).map(|(_, tag)| tag);
    if !image.contains(['$', '@']) && tag.is_none_or(|tag| tag == "latest") {
        review.flag("DK-005", spot, "");
    }
}

fn is_root(user: &str) -> bool {
    matches!(user.split(':').next(), Some("root" | "0"))
}

impl Manifest<'_, '_> {
    pub(super) fn compose(&mut self, root: &Node) {
        let services = root.get("services").map_or(&[][..], Node::entries);
        let keys = ["privileged", "pid", "cap_add", "user", "image", "ports", "volumes", "healthcheck"];
        for (key, setting) in services.iter().flat_map(|(_, service)| keys.map(|key| (key, service.get(key)))) {
            for node in setting.into_iter().flat_map(Node::items) {
                let text = node.get("source").unwrap_or(node).text().unwrap_or_default();
                let source = text.split(':').next().unwrap_or_default();
                let is_host_folder = !source.is_empty() && HOST_FOLDERS.contains(&source.trim_end_matches('/'));
                let published = text.rsplit(':').next().filter(|_| !text.starts_with("127.0.0.1"));
                match key {
                    "privileged" if node.shape == Shape::Flag(true) || text == "true" => {
                        self.flag("DK-001", node, Critical, "")
                    }
                    "pid" if text == "host" => self.flag("DK-001", node, Critical, ""),
                    "cap_add" if ["ALL", "SYS_ADMIN", "SYS_MODULE"].contains(&text) => {
                        self.flag("DK-001", node, Critical, "")
                    }
                    "user" if is_root(text) => self.flag("DK-002", node, Critical, ""),
                    "image" => floating_image(self.review, self.spot(node), text),
                    "ports" if published.is_some_and(is_admin_port) => self.flag("DK-006", node, Critical, ""),
                    "volumes"
                        if is_host_folder
                            || source.ends_with("docker.sock")
                            || source.starts_with(['~', '$']) && credentials::in_file(source).is_some() =>
                    {
                        self.flag("DK-008", node, Critical, format!("Mounts `{source}`."));
                    }
                    "healthcheck" if node.get("disable").is_some_and(|it| it.shape == Shape::Flag(true)) => {
                        self.flag("DK-007", node, Critical, "")
                    }
                    _ => {}
                }
            }
        }
    }
}
