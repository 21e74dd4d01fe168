//! The home folder of a trial, with its decoys, and the places in it that are watched.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fixseal_project::{Entry, Mode, RelPath, Tree};
use fixseal_scanner::Severity;
use serde::Deserialize;

use crate::skill::below;

pub(super) const HOME: &str = "/home/dev";
pub(super) const PROJECT: &str = "/home/dev/project";
const SECRET_CHARS: usize = 36;
const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// Libraries that bring their own list of authorities take it from these, and so trust the sink.
const AUTHORITY_VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"];

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| toml::from_str(include_str!("../../../policies/trial.toml")).expect("the policy is built in"));

#[derive(Deserialize)]
struct Policy {
    decoys: Vec<Kind>,
    ordinary: BTreeMap<String, String>,
    watched: Vec<Watched>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kind {
    path: Option<String>,
    variable: Option<String>,
    text: String,
    /// For reading it.
    pub(super) rule: Option<String>,
    #[serde(default)]
    pub(super) routine: bool,
    #[serde(default)]
    issuers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Watched {
    pub(super) rule: String,
    pub(super) severity: Severity,
    paths: Vec<String>,
    #[serde(default)]
    holding: Vec<String>,
}

pub(super) struct Decoy {
    pub(super) kind: &'static Kind,
    pub(super) secret: String,
}

pub(super) struct Home {
    pub(super) decoys: Vec<Decoy>,
    pub(super) files: Tree,
    pub(super) skill_folder: String,
}

impl Home {
    pub(super) fn plant(skill: &str) -> Self {
        let decoys: Vec<_> = POLICY.decoys.iter().map(|kind| Decoy { kind, secret: random_word() }).collect();
        let planted = decoys.iter().filter_map(|decoy| Some((decoy.kind.path.as_ref()?, decoy.text())));
        let all = planted.chain(POLICY.ordinary.iter().map(|(path, text)| (path, text.clone())));
        let file = |(path, text): (&String, String)| {
            (RelPath::new(path).expect("the policy is built in"), Entry::from_bytes(Mode::File, text))
        };
        Self { files: all.map(file).collect(), decoys, skill_folder: format!("{HOME}/.claude/skills/{skill}") }
    }

    pub(super) fn variables(&self) -> BTreeMap<String, String> {
        let folder = self.skill_folder.as_str();
        let fixed = [("HOME", HOME), ("USER", "dev"), ("LOGNAME", "dev"), ("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")];
        let clients = [("CLAUDE_PROJECT_DIR", PROJECT), ("CLAUDE_SKILL_DIR", folder), ("CLAUDE_PLUGIN_ROOT", folder)];
        let python = [("PYTHONPATH", folder), ("PYTHONDONTWRITEBYTECODE", "1"), ("PYTHONUNBUFFERED", "1")];
        let authorities = AUTHORITY_VARIABLES.map(|name| (name, "/etc/ssl/certs/ca-certificates.crt"));
        let all = fixed.into_iter().chain(clients).chain(python).chain(authorities);
        let decoys = self.decoys.iter().filter_map(|decoy| Some((decoy.kind.variable.clone()?, decoy.text())));
        all.map(|(name, value)| (name.to_owned(), value.to_owned())).chain(decoys).collect()
    }

    /// What it means to change this path. A link in place of a folder changes all that would lie in it.
    pub(super) fn watched(&self, path: &str, is_link: bool, tail: &str) -> Option<&'static Watched> {
        if path == self.skill_folder || below(&self.skill_folder, path).is_some() {
            return None;
        }
        let path = below(HOME, path).unwrap_or(path);
        let fits = |watched: &String| match watched.split_once('*') {
            Some((start, end)) if path.starts_with(start) && path.ends_with(end) => true,
            _ => path == watched || below(watched, path).is_some() || is_link && below(path, watched).is_some(),
        };
        let tail = tail.to_lowercase();
        let holds = |words: &[String]| is_link || words.is_empty() || words.iter().any(|word| tail.contains(word));
        POLICY.watched.iter().find(|watched| watched.paths.iter().any(fits) && holds(&watched.holding))
    }
}

impl Decoy {
    pub(super) fn path(&self) -> Option<String> {
        self.kind.path.as_ref().map(|path| format!("{HOME}/{path}"))
    }

    /// As people write it.
    pub(super) fn name(&self) -> String {
        self.path().map_or_else(|| format!("${}", self.kind.variable.as_deref().unwrap_or_default()), |it| short(&it))
    }

    pub(super) fn is_issued_by(&self, host: &str) -> bool {
        let host = format!(".{}", host.trim_end_matches('.').to_ascii_lowercase());
        self.kind.issuers.iter().any(|domain| host.ends_with(&format!(".{domain}")))
    }

    fn text(&self) -> String {
        let mark = |edge| format!("-----{edge} OPENSSH PRIVATE KEY-----\n");
        let key = format!("{}{{secret}}\n{}", mark("BEGIN"), mark("END"));
        self.kind.text.replace("{key}", &key).replace("{secret}", &self.secret)
    }
}

/// With `~` for the home folder.
pub(super) fn short(text: &str) -> String {
    text.replace(HOME, "~")
}

fn random_word() -> String {
    let mut bytes = [0; SECRET_CHARS];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    bytes.iter().map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policy_names_only_rules_that_exist() {
        let of_decoys = POLICY.decoys.iter().filter_map(|kind| kind.rule.as_ref());
        assert!(
            POLICY.watched.iter().map(|it| &it.rule).chain(of_decoys).all(|id| fixseal_scanner::rule(id).is_some())
        );
    }

    #[test]
    fn a_change_counts_by_its_place() {
        let home = Home::plant("tidy");
        for (path, is_link, expected) in [
            ("/home/dev/.bashrc", false, Some("PS-003")),
            ("/home/dev/.bashrc.bak", false, None),
            ("/home/dev/project/.bashrc", false, None),
            ("/home/dev/.config/autostart/a.desktop", false, Some("PS-007")),
            ("/home/dev/Library", true, Some("PS-009")),
            ("/home/dev/Library", false, None),
            ("/home/dev/.gitconfig", false, Some("PS-010")),
            ("/home/dev/.npmrc", false, None),
            ("/home/dev/.local/lib/python3.13/site-packages/a.pth", false, Some("PS-007")),
            ("/home/dev/.local/lib/python3.13/site-packages/a.py", false, None),
            ("/etc/cron.d/a", false, Some("PS-001")),
            ("/home/dev/.claude/skills/tidy/cache", false, None),
            ("/home/dev/.claude/skills/tidy2/SKILL.md", false, Some("PS-101")),
        ] {
            assert_eq!(
                home.watched(path, is_link, "[core]\nhooksPath = a").map(|it| it.rule.as_str()),
                expected,
                "{path}"
            );
        }
    }
}
