//! Finds the service key in what a bundler sends to the browser.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::flow::{Machine, Term, Value};
use super::rules::{Exposure, exposed_key};
use super::sources::{ModuleId, Site, Sources, Target, stem};
use super::survey::{Script, is_next_app};
use super::syntax::Text;
use super::vocabulary::{is_public_setting, is_service_key, is_service_key_name};
use crate::finding::Finding;
use crate::paths::{join, split};

/// A package that depends on one of these bundles its own source for a browser or a phone.
const BUNDLERS: [&str; 7] = ["vite", "react-scripts", "expo", "nuxt", "gatsby", "@angular/core", "astro"];
const SERVER_FOLDERS: [&str; 7] = ["server", "api", "scripts", "functions", "supabase", "backend", "bin"];

/// Each module that the browser loads, and the one that imports it.
type Bundle = HashMap<ModuleId, Option<ModuleId>>;

pub(super) fn check(machine: &mut Machine, scripts: &[Script]) -> Vec<Finding> {
    let inlined: Vec<(Text, Site)> =
        scripts.iter().flat_map(|it| inlined(machine, it.path).unwrap_or_default()).collect();
    if inlined.is_empty() && !scripts.iter().any(|it| it.may_expose_key) {
        return Vec::new();
    }
    let sources = &mut machine.sources;
    let bundle = bundle(sources, scripts);
    let mut findings = Vec::new();
    for (name, site) in &inlined {
        let reads = |module: &&ModuleId| sources.get(**module).code.variables.iter().any(|(it, _)| it == name);
        let importers = bundle.keys().filter(reads).min().map(|it| importers(&bundle, *it));
        findings.push(exposed_key(sources, *site, &Exposure::Inlined(name.clone()), importers.as_deref()));
    }
    for script in scripts.iter().filter(|it| it.may_expose_key) {
        let Some(module) = sources.load(script.path) else { continue };
        let (code, importers) =
            (&sources.get(module).code, bundle.contains_key(&module).then(|| importers(&bundle, module)));
        let variables = code.variables.iter().filter(|(name, _)| is_public_setting(name) && is_service_key_name(name));
        let literals = code.literals.iter().filter(|(text, _)| importers.is_some() && is_service_key(text));
        let all = variables.map(|(name, span)| (Exposure::Variable(name.clone()), span));
        for (exposure, span) in all.chain(literals.map(|(_, span)| (Exposure::Literal, span))) {
            findings.push(exposed_key(sources, Site { module, span: *span }, &exposure, importers.as_deref()));
        }
    }
    findings
}

/// The variables that `env` in the settings of Next.js, or `define` in Vite's, fills with the service key.
fn inlined(machine: &mut Machine, path: &str) -> Option<Vec<(Text, Site)>> {
    let list = match split(stem(path)?).1 {
        "next.config" => "env",
        "vite.config" => "define",
        _ => return None,
    };
    let names_key = ["SERVICE", "SECRET"].iter().any(|it| machine.sources.packages.mentions(path, it));
    let module = names_key.then(|| machine.sources.load(path))??;
    let settings = machine.settings(module)?;
    let variables = settings.field(list)?.as_object();
    let reads = &machine.sources.get(module).code.variables;
    let holds_key = |(name, value): &(Text, Value)| {
        let key = value.terms().into_iter().find_map(|it| match it {
            Term::Setting(key) if is_service_key_name(&key) => Some(key),
            _ => None,
        })?;
        let (_, span) = reads.iter().rfind(|(read, _)| *read == key)?;
        Some((name.rsplit('.').next()?.into(), Site { module, span: *span }))
    };
    Some(variables.fields.iter().filter_map(holds_key).collect())
}

fn bundle(sources: &mut Sources, scripts: &[Script]) -> Bundle {
    let roots: Vec<&Script> = scripts.iter().filter(|it| is_root(sources, it)).collect();
    let mut pending: Vec<ModuleId> = roots.into_iter().filter_map(|it| sources.load(it.path)).collect();
    let mut bundle: Bundle = pending.iter().map(|it| (*it, None)).collect();
    while let Some(module) = pending.pop() {
        for specifier in &sources.get(module).clone().code.dependencies {
            let Target::File(path) = sources.resolve(module, specifier) else { continue };
            // The browser gets only a stub of a file of actions.
            if let Some(next) = sources.load(&path).filter(|it| !sources.get(*it).code.is_server)
                && let Entry::Vacant(place) = bundle.entry(next)
            {
                place.insert(Some(module));
                pending.push(next);
            }
        }
    }
    bundle
}

fn is_root(sources: &mut Sources, script: &Script) -> bool {
    let packages = &mut sources.packages;
    let (app, inner) = packages.locate(script.path);
    let inner = inner.strip_prefix("src/").unwrap_or(inner);
    if script.is_client {
        true
    } else if packages.has(&join(app, "package.json")) && is_next_app(packages, app) {
        // Next.js strips from a page what only `getServerSideProps` uses.
        inner.starts_with("pages/") && !inner.starts_with("pages/api/") && !script.has_server_props
    } else {
        let is_for_server = SERVER_FOLDERS.contains(&inner.split('/').next().unwrap_or_default())
            && (!script.path.contains("src/") || inner.starts_with("server/"))
            || ["/server/", ".server.", ".config.", "+server.", "+api."].iter().any(|it| inner.contains(it));
        let is_source = script.path.contains("src/") || inner.contains('/') || inner.starts_with("App.");
        is_source && !is_for_server && BUNDLERS.iter().any(|it| packages.depends_on(app, it))
    }
}

/// From the first that the browser loads to this one.
fn importers(bundle: &Bundle, module: ModuleId) -> Vec<ModuleId> {
    let mut all: Vec<ModuleId> = std::iter::successors(Some(module), |it| *bundle.get(it)?).collect();
    all.reverse();
    all
}
