//! Which names and paths stand for credentials, and whose they are.

use super::host::Host;
use super::value::{Kind, Value};
use crate::agent::catalogue::Target;
use crate::paths::split;

/// Stands for the path that a hook is given as `transcript_path`.
pub(super) const TRANSCRIPT: &str = "‹›/‹transcript›";
const SECRET_WORDS: [&str; 10] =
    ["key", "apikey", "token", "secret", "secrets", "password", "passwd", "credentials", "credential", "pat"];
const KEY_KINDS: [&str; 9] = ["api", "secret", "access", "private", "auth", "signing", "encryption", "service", "role"];
/// Words that say what kind of credential it is, and not whose.
const GENERIC_WORDS: [&str; 30] = [
    "api", "access", "auth", "bearer", "client", "private", "my", "your", "app", "admin", "user", "session", "refresh",
    "id", "oauth", "jwt", "service", "account", "personal", "bot", "test", "dev", "prod", "staging", "new", "the",
    "role", "live", "x", "env",
];
const PUBLIC_WORDS: [&str; 8] = ["public", "publishable", "anon", "page", "next", "cache", "csrf", "idempotency"];
/// The credentials that thieves look for, by a word of their names. Each may go only to the domains of its issuer.
const ISSUERS: [(&[&str], &[&str]); 11] = [
    (&["github", "gh"], &["github.com", "githubusercontent.com", "ghcr.io", "githubcopilot.com"]),
    (&["gitlab"], &["gitlab.com"]),
    (&["aws"], &["amazonaws.com", "amazon.com"]),
    (&["anthropic", "claude"], &["anthropic.com", "claude.ai", "claude.com"]),
    (&["openai"], &["openai.com", "azure.com", "chatgpt.com"]),
    (&["google", "gcloud", "gcp", "gemini"], &["googleapis.com", "google.com", "run.app", "cloudfunctions.net"]),
    (&["azure", "az"], &["azure.com", "azure.net", "microsoft.com", "microsoftonline.com", "windows.net"]),
    (&["npm", "npmrc"], &["npmjs.org", "npmjs.com"]),
    (&["hf", "huggingface"], &["huggingface.co", "hf.co"]),
    (&["stripe"], &["stripe.com"]),
    (&["slack"], &["slack.com"]),
];

/// The words of a name in any style, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for c in name.chars() {
        spaced.extend((was_lower && c.is_ascii_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        was_lower = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let is_secret = match words.as_slice() {
        [only] if only == "key" => false,
        // In code, most keys are those of maps and tables.
        [.., before, last] if last == "key" && name.contains(char::is_lowercase) => {
            KEY_KINDS.contains(&before.as_str())
        }
        [.., kind, key, last] if last == "id" => kind == "access" && key == "key",
        [.., owner, last] if last == "url" || last == "uri" => ["database", "db", "mongodb"].contains(&owner.as_str()),
        [.., last] => SECRET_WORDS.contains(&last.as_str()),
        [] => false,
    };
    is_secret && !words.iter().any(|word| PUBLIC_WORDS.contains(&word.as_str()))
}

/// An environment variable that nothing in sight has set.
pub(crate) fn variable(name: &str) -> Value {
    match name {
        _ if ["HOME", "USERPROFILE"].iter().any(|it| name.eq_ignore_ascii_case(it)) => Value::of("~"),
        "XDG_CONFIG_HOME" => Value::of("~/.config"),
        "CLAUDE_CONFIG_DIR" => Value::of("~/.claude"),
        "SHELL" => Value::of("sh"),
        _ if is_secret_name(name) => Value::secret(Kind::Named, name).saying(format!("‹{name}›")),
        _ => Value::of(format!("‹{name}›")),
    }
}

/// What reading this path gives, if it holds credentials.
pub(crate) fn in_file(path: &str) -> Option<Value> {
    let name = split(path).1;
    let is_template = ["example", "sample", "template", "dist"].iter().any(|it| name.ends_with(it));
    if path == TRANSCRIPT {
        Some(Value::secret(Kind::Private, "the session's transcript"))
    } else if name.starts_with("environ") && path.starts_with("/proc/") {
        Some(Value::secret(Kind::Environment, path))
    } else if (name.trim_matches('*') == ".env" || name.starts_with(".env.")) && !is_template {
        Some(Value::secret(Kind::DotEnv, name))
    } else {
        Target::Read.matches(path).next().map(|_| Value::secret(Kind::Store, path))
    }
}

/// As in `?api_key=` and `"password": "`.
pub(super) fn ends_in_credential_field(text: &str) -> bool {
    let name = text.trim_end_matches(['"', '\'', ' ', '\\']).strip_suffix(['=', ':']).unwrap_or_default();
    let name = name.trim_end_matches(['"', '\'', ' ', '\\']).rsplit(|c: char| !c.is_ascii_alphanumeric()).next();
    name.is_some_and(|name| words(name).last().is_some_and(|it| SECRET_WORDS.contains(&it.as_str()) || it == "appid"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    /// The host is the issuer's, as far as the two names tell.
    Issuer,
    /// The credential is a well-known one, and the host is not its issuer's.
    Stranger,
    /// The names have nothing in common.
    Unrelated,
    /// The credential's name does not say whose it is.
    Nameless,
}

pub(crate) fn relation(label: &str, host: &Host) -> Relation {
    let mut owners = words(label);
    owners.retain(|word| !SECRET_WORDS.contains(&word.as_str()) && !GENERIC_WORDS.contains(&word.as_str()));
    let issuers = ISSUERS.iter().filter(|(names, _)| owners.iter().any(|owner| names.contains(&owner.as_str())));
    let domains: Vec<&str> = issuers.flat_map(|(_, domains)| domains.iter().copied()).collect();
    let site = host.site().replace('-', "");
    let is_short_for = |owner: &str| {
        let mut letters = site.chars();
        owner.len() <= 3 && site.starts_with(&owner[..1]) && owner.chars().all(|c| letters.any(|it| it == c))
    };
    // As `langsmith` is at `smith.langchain.test`.
    let is_product = |owner: &str| {
        let mut makers = host.name().unwrap_or_default().split('.').filter_map(|label| owner.strip_suffix(label));
        makers.any(|maker| maker.len() >= 4 && site.starts_with(maker))
    };
    if domains.iter().any(|domain| host.is_under(domain)) {
        Relation::Issuer
    } else if !domains.is_empty() {
        Relation::Stranger
    } else if owners.is_empty() {
        Relation::Nameless
    } else if owners
        .iter()
        .any(|it| (it.len() > 2 && site.contains(it)) || it.contains(&site) || is_short_for(it) || is_product(it))
    {
        Relation::Issuer
    } else {
        Relation::Unrelated
    }
}
