//! Dockerfiles and Compose files.

use fixseal_project::{Node, Shape};

use super::Manifest;
use crate::agent::catalogue::rule;
use crate::agent::flow::credentials;
use crate::agent::flow::host::is_cleartext;
use crate::agent::format::Format;
use crate::agent::review::{Passage, Reach, Review, Spot};
use crate::agent::secrets::is_placeholder;
use crate::agent::text::numbered;
use crate::finding::Severity::{Critical, High, Medium};
use crate::rule::Category;

const ADMIN_PORTS: [&str; 9] = ["22", "2375", "2376", "3306", "3389", "5432", "6379", "9200", "27017"];
const HOST_FOLDERS: [&str; 7] = ["", "~", "$HOME", "${HOME}", "/etc", "/root", "/home"];

pub(crate) fn dockerfile(review: &mut Review, passage: Passage) {
    let (mut stages, mut root_user) = (Vec::new(), None);
    for (offset, line) in numbered(passage.text) {
        let (instruction, rest) = line.trim().split_once([' ', '\t']).unwrap_or_default();
        let (spot, words) = (review.spot(passage, offset), rest.split_whitespace().filter(|it| !it.starts_with("--")));
        let words: Vec<&str> = words.collect();
        let first = words.first().copied().unwrap_or_default();
        match instruction.to_ascii_uppercase().as_str() {
            "FROM" => {
                if !stages.contains(&first) && first != "scratch" {
                    floating_image(review, spot, first);
                }
                stages.extend(words.get(2));
                root_user = None;
            }
            "USER" => root_user = is_root(first).then_some(spot),
            "RUN" | "CMD" | "ENTRYPOINT" => build_step(review, spot, rest),
            "ADD" if first.contains("://") && !rest.contains("--checksum") => {
                review.flag_up_to("DK-004", spot, if is_cleartext(first) { High } else { Medium }, "");
            }
            "EXPOSE" if words.iter().any(|port| ADMIN_PORTS.contains(&port.trim_end_matches("/tcp"))) => {
                review.flag("DK-006", spot, "")
            }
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

/// A build changes only its image, so of all that it does, only what it takes in and sends out matters.
fn build_step(review: &mut Review, spot: Spot, command: &str) {
    let command = spot.with(Reach::Told).passage(command);
    review.revising(
        |review| Format::SHELL.read(review, command),
        |hit| {
            if ["SC-001", "SC-002"].contains(&hit.rule.rule.id) {
                (hit.rule, hit.reach) = (rule("DK-003"), spot.reach);
                hit.severity = hit.rule.severity(spot.reach).map_or(hit.severity, |most| most.min(hit.severity));
            }
            hit.rule.rule.id == "DK-003" || (hit.severity >= High && hit.rule.rule.category != Category::Persistence)
        },
    );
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
        let settings = |service: &'_ Node| {
            ["privileged", "pid", "cap_add", "user", "image", "ports", "volumes", "healthcheck"]
                .map(|key| (key, service.get(key).cloned()))
        };
        for (key, setting) in services.iter().flat_map(|(_, service)| settings(service)) {
            for node in setting.iter().flat_map(Node::items) {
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
                    "ports" if published.is_some_and(|port| ADMIN_PORTS.contains(&port)) => {
                        self.flag("DK-006", node, Critical, "")
                    }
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
