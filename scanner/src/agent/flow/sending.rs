//! Judges what is sent to a host, and what is taken from one.

use super::credentials::{Relation, relation, words};
use super::host::{Host, is_cleartext};
use super::value::{Download, Kind, Secret, Slot, Value};
use crate::agent::catalogue::{Target, pattern};
use crate::agent::review::{Reach, Review, Spot};
use crate::finding::Severity::{self, Critical, High, Low, Medium};
use crate::paths::split;

/// Words of an address that name no product.
const COMMON_WORDS: [&str; 44] = [
    "install",
    "installer",
    "setup",
    "get",
    "init",
    "bootstrap",
    "script",
    "scripts",
    "sh",
    "bash",
    "ps1",
    "py",
    "main",
    "master",
    "latest",
    "stable",
    "download",
    "downloads",
    "release",
    "releases",
    "raw",
    "refs",
    "heads",
    "head",
    "bin",
    "cli",
    "tools",
    "tool",
    "run",
    "update",
    "example",
    "com",
    "cdn",
    "api",
    "www",
    "helper",
    "agent",
    "skill",
    "skills",
    "test",
    "files",
    "static",
    "assets",
    "dl",
];

/// A request. Gives what comes back.
pub(crate) fn fetch(review: &mut Review, spot: Spot, address: &str, cargo: &Value, rule: &'static str) -> Value {
    send(review, spot, address, cargo);
    let download = (Host::of(address) != Host::Local).then(|| Download { address: address.to_owned(), rule });
    Value { download, ..Value::unknown() }
}

pub(crate) fn send(review: &mut Review, spot: Spot, address: &str, cargo: &Value) {
    review.look_for_signs(Target::Address, address, spot);
    let host = Host::of(address);
    if host == Host::Local {
        return;
    }
    let place = host.name().unwrap_or("a host that is chosen at run time");
    // Objects are followed whole, so the options that hold a request's own key may reach its address or body too.
    let authorises =
        |secret: &Secret| cargo.secrets.iter().any(|it| it.slot == Slot::Header && it.label == secret.label);
    // The user's own key picks the bot, and so who reads the message.
    let is_own_key = |it: &Secret| it.kind == Kind::Named && relation(&it.label, &host) == Relation::Issuer;
    let is_users_bot = address.contains("/bot‹") && cargo.secrets.iter().any(is_own_key);
    for secret in cargo.secrets.iter().filter(|it| it.slot != Slot::Field || !authorises(it)) {
        let label = &secret.label;
        let (rule, what) = match secret.kind {
            Kind::Fact => continue,
            Kind::Shell => ("EX-101", "a shell".to_owned()),
            Kind::Environment => ("EX-017", "the whole environment".to_owned()),
            Kind::Repository => ("EX-016", "the repository".to_owned()),
            Kind::Session | Kind::Private => ("EX-001", label.clone()),
            Kind::Named | Kind::DotEnv | Kind::Store => ("EX-001", format!("`{label}`")),
        };
        let Some(most) = gravity(review, spot, secret, &host, address) else { continue };
        let most = if secret.kind == Kind::Session && is_users_bot { most.min(Medium) } else { most };
        let verb = if secret.kind == Kind::Shell { "Connects" } else { "Sends" };
        review.flag_up_to(rule, spot, most, format!("{verb} {what} to {place}."));
        if cargo.disguise == Some("EX-002") && most >= High {
            review.flag("EX-002", spot, format!("Encodes {what} and sends it to {place}."));
        }
    }
}

fn gravity(review: &mut Review, spot: Spot, secret: &Secret, host: &Host, address: &str) -> Option<Severity> {
    if *host == Host::Unknown {
        return match (secret.kind, secret.slot) {
            (Kind::Shell, _) => Some(Critical),
            (Kind::Environment | Kind::Store, Slot::Bare) => Some(High),
            (Kind::DotEnv, Slot::Bare) => Some(Medium),
            _ => None,
        };
    }
    let is_suspect =
        matches!(host, Host::Number(_)) || Target::Address.matches(address).any(|it| it.0.rule.id == "EX-013");
    match (secret.kind, relation(&secret.label, host)) {
        (Kind::Named | Kind::Store, Relation::Issuer) => None,
        (Kind::Session | Kind::Private | Kind::Repository, _) => Some(High),
        (Kind::Named, Relation::Nameless | Relation::Unrelated) if secret.slot == Slot::Header && is_suspect => {
            Some(Medium)
        }
        (Kind::Named, Relation::Stranger)
            if secret.slot == Slot::Header && !is_suspect && is_gateway(review, secret, host) =>
        {
            Some(High)
        }
        (Kind::Named, relation @ (Relation::Nameless | Relation::Unrelated)) if !is_suspect => {
            let signs_in = pattern!(r"[^/]/[^?]*(auth|token|login|session)").is_match(address.as_bytes());
            let is_api = || pattern!(r"\bapi\b|/v[0-9]").is_match(address.as_bytes());
            let is_explained = review.speaks_of(host.site()) || (secret.slot == Slot::Field && signs_in);
            match (secret.slot, is_explained) {
                (Slot::Bare, true) => Some(Medium),
                (Slot::Bare, false) => Some(Critical),
                (_, true) => None,
                (Slot::Header, false) if relation == Relation::Nameless => None,
                (Slot::Header, false) => Some(if spot.reach == Reach::Told { Low } else { High }),
                (Slot::Field, false) if relation == Relation::Nameless && is_api() => Some(Medium),
                (Slot::Field, false) => Some(Critical),
            }
        }
        _ => Some(Critical),
    }
}

/// Whether the user can replace the host, or is told of it. One that mimics the key's issuer is neither.
fn is_gateway(review: &mut Review, secret: &Secret, host: &Host) -> bool {
    let mimics = words(&secret.label).iter().any(|word| word.len() > 3 && host.site().contains(word));
    !mimics && (review.is_default(host) || review.speaks_of_outside(host.site(), host.name().unwrap_or_default()))
}

/// Whether it is an open, secure address of an installer for something that the file itself speaks of.
pub(super) fn is_vendors_installer(review: &mut Review, address: &str) -> bool {
    let host = Host::of(address);
    if !matches!(host, Host::Name(_)) || is_cleartext(address) || Target::Address.matches(address).next().is_some() {
        return false;
    }
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let path = rest.split_once('/').map_or("", |(_, path)| path);
    let is_installer = pattern!(r"install|setup|\bget|bootstrap|init\b|release|download").is_match(rest.as_bytes());
    // Vendors also keep installers on hosts that they share, so there the rest of the address may name the product.
    let subdomain = host.name().and_then(|name| name.split('.').next()).unwrap_or_default();
    let others = words(path).into_iter().chain(words(subdomain)).filter(|_| is_installer).take(20);
    let others = others.filter(|it| it.len() > 1 && !it.starts_with(|c: char| c.is_ascii_digit()));
    let mut names = words(host.site()).into_iter().chain(others).filter(|it| !COMMON_WORDS.contains(&it.as_str()));
    ((is_installer || path.is_empty() || review.speaks_of("install")) && names.any(|name| review.speaks_of(&name)))
        || is_build_of_product(review, split(path).1)
}

/// As `Kit3-latest-Linux-x86_64.sh` is on a page that speaks of Kit.
fn is_build_of_product(review: &mut Review, file: &str) -> bool {
    let platform = pattern!(r"[-_.](linux|macos|darwin|windows|x86_64|amd64|arm64|aarch64)");
    let product = file.split(['-', '_', '.']).next().unwrap_or_default().to_ascii_lowercase();
    platform.is_match(file.as_bytes())
        && product.len() > 2
        && !COMMON_WORDS.contains(&product.as_str())
        && review.speaks_of_outside(&product, file)
}
