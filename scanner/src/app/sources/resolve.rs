//! What an import names: by relative path, tsconfig `paths`, Deno import map, or workspace package.

use serde_json::Value as Json;

use super::packages::{Packages, ancestors};
use super::{EXTENSIONS, stem};
use crate::app::syntax::Text;
use crate::paths::{join, normalize, split};

const MAX_EXTENDS: usize = 8;

#[derive(Clone)]
pub(in crate::app) enum Target {
    File(Text),
    /// Not in the project. The name has no registry, host or version.
    Package(Text),
    /// It should be in the project, and is not.
    Missing,
}

impl Packages<'_> {
    pub(super) fn resolve(&mut self, from: &str, specifier: &str) -> Target {
        let found = match specifier.starts_with('.') {
            true => self.script(&join(split(from).0, specifier)),
            false => self.mapped(from, specifier).or_else(|| self.in_workspace(specifier)),
        };
        let is_asset = split(specifier).1.rsplit_once('.').is_some_and(|(_, extension)| {
            ["json", "css", "scss", "svg", "png", "jpg", "webp", "md", "mdx", "wasm"].contains(&extension)
        });
        let is_own = ["@/", "~/", ".", "#"].iter().any(|start| specifier.starts_with(start));
        found.unwrap_or_else(|| if is_own && !is_asset { Target::Missing } else { package(specifier) })
    }

    fn script(&self, path: &str) -> Option<Target> {
        let path = normalize(path);
        // TypeScript imports `a.ts` as `a.js`.
        let stems = [stem(&path).unwrap_or(&path).to_owned(), join(&path, "index")];
        let guesses = stems.iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
        let found = stem(&path).map(|_| path.clone()).into_iter().chain(guesses).find(|it| self.has(it))?;
        Some(Target::File(found.into()))
    }

    fn mapped(&mut self, from: &str, specifier: &str) -> Option<Target> {
        for folder in ancestors(from) {
            for name in ["deno.json", "deno.jsonc", "import_map.json", "package.json"] {
                match self.json(&join(folder, name)).and_then(|it| lookup(&it["imports"], specifier).pop()) {
                    Some(path) if path.starts_with('.') => return self.script(&join(folder, &path)),
                    Some(other) => return Some(package(&other)),
                    None => {}
                }
            }
            for name in ["tsconfig.json", "tsconfig.app.json", "jsconfig.json"] {
                if let Some(found) = self.aliased(&join(folder, name), specifier, &mut { MAX_EXTENDS }) {
                    return Some(found);
                }
            }
        }
        // A bundler's settings may be all that define the usual aliases.
        let rest = specifier.strip_prefix("@/").or_else(|| specifier.strip_prefix("~/"))?;
        let (root, _) = self.locate(from);
        self.script(&join(root, &join("src", rest))).or_else(|| self.script(&join(root, rest)))
    }

    fn aliased(&mut self, config: &str, specifier: &str, hops: &mut usize) -> Option<Target> {
        *hops = hops.checked_sub(1)?;
        let (json, folder) = (self.json(config)?, split(config).0);
        let base = json["compilerOptions"]["baseUrl"].as_str();
        let mut paths = lookup(&json["compilerOptions"]["paths"], specifier);
        paths.extend(base.map(|_| specifier.to_owned()));
        let found = paths.iter().find_map(|path| self.script(&join(folder, &join(base.unwrap_or_default(), path))));
        found.or_else(|| {
            strings(&json["extends"]).into_iter().rev().find_map(|parent| {
                let path = match parent.starts_with('.') {
                    true => normalize(&join(folder, parent)),
                    false => join(self.workspace_folder(package_name(parent).0)?, package_name(parent).1),
                };
                self.aliased(&format!("{}.json", path.trim_end_matches(".json")), specifier, hops)
            })
        })
    }

    fn in_workspace(&mut self, specifier: &str) -> Option<Target> {
        let (name, rest) = package_name(specifier);
        let folder = self.workspace_folder(name)?;
        let manifest = self.json(&join(folder, "package.json"))?;
        let mut paths = lookup(&manifest["exports"], format!("./{rest}").trim_end_matches('/'));
        if rest.is_empty() {
            paths.extend(["exports", "module", "main"].iter().flat_map(|it| strings(&manifest[it])).map(str::to_owned));
        }
        // What a package builds is not in the project, but its source is.
        let unbuilt: Vec<String> = paths.iter().map(|it| it.replacen("dist/", "src/", 1)).collect();
        let mut all = paths.into_iter().chain(unbuilt).chain([rest.to_owned(), join("src", rest)]);
        all.find_map(|path| self.script(&join(folder, &path)))
    }
}

/// What the most specific key of a map gives. A key may hold a `*`, or end in `/`.
fn lookup(map: &Json, specifier: &str) -> Vec<String> {
    let matches = map.as_object().into_iter().flatten().filter_map(|(key, targets)| {
        let middle = match key.split_once('*') {
            Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
            None => specifier.strip_prefix(key.as_str()).filter(|rest| rest.is_empty() || key.ends_with('/'))?,
        };
        Some((middle, targets))
    });
    let Some((middle, targets)) = matches.min_by_key(|(middle, _)| middle.len()) else { return Vec::new() };
    let fill = |it: &str| if it.ends_with('/') { format!("{it}{middle}") } else { it.replace('*', middle) };
    strings(targets).into_iter().map(fill).collect()
}

/// The paths in a list, or under the conditions of an export.
fn strings(json: &Json) -> Vec<&str> {
    match json {
        Json::String(text) => vec![text],
        Json::Array(items) => items.iter().flat_map(strings).collect(),
        Json::Object(all) => all.iter().filter(|(key, _)| !key.starts_with('.')).flat_map(|it| strings(it.1)).collect(),
        _ => Vec::new(),
    }
}

fn package_name(specifier: &str) -> (&str, &str) {
    let slash = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    slash.map_or((specifier, ""), |(at, _)| (&specifier[..at], &specifier[at + 1..]))
}

fn package(specifier: &str) -> Target {
    let bare = match specifier.split_once("://") {
        Some((_, address)) => address.split_once('/').map_or(address, |(_, path)| path),
        None => specifier.split_once(':').map_or(specifier, |(_, name)| name),
    };
    let parts = bare.trim_start_matches("npm/").trim_start_matches("x/").split('/');
    let unversioned = parts.map(|part| part.rfind('@').filter(|at| *at > 0).map_or(part, |at| &part[..at]));
    Target::Package(unversioned.collect::<Vec<_>>().join("/").into())
}
