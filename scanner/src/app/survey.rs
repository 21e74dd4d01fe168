//! A first look at every script, as text, to tell which are worth parsing.

use std::sync::LazyLock;

use fixseal_project::ScanSettings;
use regex::Regex;

use super::sources::{Packages, ancestors, stem};
use super::vocabulary::{PUBLIC_PREFIXES, is_service_key, is_service_key_name};
use crate::paths::{Patterns, is_foreign, join, split};

static CLIENT: LazyLock<Regex> = LazyLock::new(|| compile(r#"(?s)\A(?:\s|//[^\n]*|/\*.*?\*/)*["']use client["']"#));
/// What may be a public variable with the service key, or the key itself.
static KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r"(?:{})[A-Z0-9_]+|eyJ[A-Za-z0-9_.-]{{30,}}|sb_secret_[A-Za-z0-9_-]+", PUBLIC_PREFIXES.join("|")))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

pub(super) struct Script<'a> {
    pub(super) path: &'a str,
    pub(super) is_client: bool,
    pub(super) has_actions: bool,
    pub(super) has_server_props: bool,
    pub(super) may_expose_key: bool,
}

/// Empty for a project that uses neither Next.js nor Supabase.
pub(super) fn scripts<'a>(packages: &mut Packages<'a>, settings: &ScanSettings, has_database: bool) -> Vec<Script<'a>> {
    let excluded = Patterns::new(&settings.exclude);
    let mut paths = packages.paths.clone();
    paths.retain(|path| !excluded.matches(path));
    let manifests: Vec<&str> =
        paths.iter().copied().filter(|it| split(it).1 == "package.json" && !is_foreign(it)).collect();
    let has_functions = paths.iter().any(|path| path.contains("supabase/functions/"));
    if !has_database && !has_functions && !manifests.iter().any(|it| packages.mentions(it, "\"next\"")) {
        return Vec::new();
    }
    paths.retain(|path| stem(path).is_some_and(|stem| is_shipped(packages, stem)));
    let look = |path: &'a str| {
        let text = packages.read(path)?;
        let is_key = |found: regex::Match| is_service_key_name(found.as_str()) || is_service_key(found.as_str());
        Some(Script {
            path,
            is_client: text.contains("use client") && CLIENT.is_match(&text),
            has_actions: text.contains("use server"),
            has_server_props: path.contains("pages/") && text.contains("getServerSideProps"),
            may_expose_key: KEY.find_iter(&text).any(is_key),
        })
    };
    paths.into_iter().filter_map(look).collect()
}

/// Tests and build output are not, but a route may well be called `test` or `build`.
fn is_shipped(packages: &Packages, stem: &str) -> bool {
    let end = ["app/", "pages/", "functions/"].iter().filter_map(|it| stem.find(it)).min().unwrap_or(stem.len());
    let top = packages.locate(stem).1.split_once('/').map_or("", |(top, _)| top);
    !is_foreign(&stem[..end])
        && !stem.contains("__tests__/")
        && !["dist", "build", "out", "coverage", "e2e"].contains(&top)
        && ![".test", ".spec", ".stories", ".min"].iter().any(|it| stem.ends_with(it))
}

/// A folder with no manifest is taken for one, since nothing says otherwise.
pub(super) fn is_next_app(packages: &mut Packages, folder: &str) -> bool {
    let manifest = join(folder, "package.json");
    !packages.has(&manifest) || ancestors(&manifest).any(|folder| packages.depends_on(folder, "next"))
}
