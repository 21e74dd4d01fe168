//! Where a request enters an app: Next.js routes, pages and actions, and Supabase Edge Functions.

use std::collections::HashMap;
use std::rc::Rc;

use super::breach::EntryKind;
use super::flow::{Machine, Value};
use super::sources::{EXTENSIONS, ModuleId, Site, stem};
use super::survey::{Script, is_next_app};
use super::syntax::Function;
use crate::paths::{join, split};

/// A handler that takes any method is tried with each, in this order.
pub(super) const METHODS: [&str; 5] = ["POST", "GET", "PUT", "PATCH", "DELETE"];

pub(super) struct Entry {
    pub(super) kind: EntryKind,
    pub(super) app: String,
    pub(super) name: String,
    pub(super) route: Option<String>,
    /// `None` if it takes any.
    pub(super) method: Option<&'static str>,
    pub(super) handler: Handler,
    pub(super) site: Site,
    pub(super) middleware: Option<String>,
    pub(super) layouts: Vec<String>,
    pub(super) has_signed_token: bool,
}

pub(super) enum Handler {
    Value(Value),
    /// An action within another function. What it captures is encrypted, so the caller does not choose it.
    Inline(Rc<Function>),
}

pub(super) struct Finder<'m, 'a> {
    pub(super) machine: &'m mut Machine<'a>,
    /// The `config.toml` of each folder that has Edge Functions.
    pub(super) configs: &'m mut HashMap<String, toml::Table>,
}

impl Finder<'_, '_> {
    pub(super) fn entries(&mut self, script: &Script) -> Vec<Entry> {
        let mut all = self.edge_functions(script.path).or_else(|| self.routes(script)).unwrap_or_default();
        if script.has_actions {
            all.extend(self.actions(script.path).unwrap_or_default());
        }
        all
    }

    fn entry(&self, kind: EntryKind, path: &str, name: &str, handler: Handler, site: Site) -> Entry {
        let packages = &self.machine.sources.packages;
        let (app, inner) = packages.locate(path);
        let script = |stem: String| EXTENSIONS.iter().map(|it| format!("{stem}.{it}")).find(|it| packages.has(it));
        let source = if inner.starts_with("src/") { join(app, "src") } else { app.to_owned() };
        let folders = super::sources::ancestors(path).take_while(|it| it.len() > source.len());
        let layouts = folders.filter(|_| kind == EntryKind::Page).filter_map(|it| script(join(it, "layout")));
        let method = match kind {
            EntryKind::Route => METHODS.into_iter().find(|it| *it == name),
            EntryKind::Action => Some("POST"),
            EntryKind::Page | EntryKind::ServerProps => Some("GET"),
            EntryKind::ApiPage | EntryKind::EdgeFunction => None,
        };
        Entry {
            middleware: ["middleware", "proxy"].iter().find_map(|it| script(join(&source, it))),
            layouts: layouts.filter(|it| it != path).collect(),
            route: route(inner.strip_prefix("src/").unwrap_or(inner)),
            app: app.to_owned(),
            name: name.to_owned(),
            has_signed_token: false,
            kind,
            method,
            handler,
            site,
        }
    }

    fn exported(&mut self, kind: EntryKind, module: ModuleId, name: &str) -> Option<Entry> {
        let handler = Handler::Value(self.machine.export(module, name)?);
        let source = self.machine.sources.get(module);
        let span = source.code.exports.iter().find(|it| *it.name == *name).map(|it| it.span).unwrap_or_default();
        Some(self.entry(kind, &source.path, name, handler, Site { module, span }))
    }

    fn routes(&mut self, script: &Script) -> Option<Vec<Entry>> {
        let packages = &mut self.machine.sources.packages;
        let (app, inner) = packages.locate(stem(script.path)?);
        let parts: Vec<&str> = inner.strip_prefix("src/").unwrap_or(inner).split('/').collect();
        let (kind, names): (_, &[&str]) = match parts[..] {
            ["app", ref folders @ .., _] if folders.iter().any(|it| it.starts_with('_')) => return None,
            ["app", .., "route"] => (EntryKind::Route, &METHODS),
            ["app", .., "page" | "layout"] if !script.is_client => (EntryKind::Page, &["default", "generateMetadata"]),
            ["pages", "api", _, ..] => (EntryKind::ApiPage, &["default"]),
            ["pages", ..] if script.has_server_props => (EntryKind::ServerProps, &["getServerSideProps"]),
            _ => return None,
        };
        let module = is_next_app(packages, app).then(|| self.machine.sources.load(script.path))??;
        Some(names.iter().filter_map(|name| self.exported(kind, module, name)).collect())
    }

    fn actions(&mut self, path: &str) -> Option<Vec<Entry>> {
        let module = self.machine.sources.load(path)?;
        let source = self.machine.sources.get(module).clone();
        let exports = source.code.exports.iter().filter(|_| source.code.is_server);
        let mut all: Vec<Entry> = exports.filter_map(|it| self.exported(EntryKind::Action, module, &it.name)).collect();
        for (index, function) in source.code.actions.iter().enumerate() {
            let name = function.name.as_ref().map_or_else(|| format!("#{}", index + 1), |name| name.to_string());
            let site = Site { module, span: function.span };
            all.push(self.entry(EntryKind::Action, path, &name, Handler::Inline(function.clone()), site));
        }
        Some(all)
    }

    fn edge_functions(&mut self, path: &str) -> Option<Vec<Entry>> {
        let (folder, name) = split(stem(path)?.strip_suffix("/index")?);
        let app = folder.strip_suffix("supabase/functions").filter(|it| it.is_empty() || it.ends_with('/'))?;
        let module = (!name.starts_with('_')).then(|| self.machine.sources.load(path))??;
        let handlers = self.machine.serve(module);
        if handlers.is_empty() {
            let reason = "No call of `Deno.serve` was found, so this Edge Function was not checked.";
            self.machine.sources.skip(Site::start_of(module), reason.to_owned());
        }
        // A file that cannot be read is reported by the scan of the database.
        let (config, packages) = (format!("{app}supabase/config.toml"), &mut self.machine.sources.packages);
        let mut read = || packages.has(&config).then(|| packages.read(&config))??.parse().ok();
        let config = self.configs.entry(app.to_owned()).or_insert_with(|| read().unwrap_or_default());
        let setting = config.get("functions").and_then(|it| it.get(name)?.get("verify_jwt")?.as_bool());
        let entry = |(handler, site)| Entry {
            app: app.trim_end_matches('/').to_owned(),
            route: Some(format!("/functions/v1/{name}")),
            middleware: None,
            has_signed_token: setting.unwrap_or(true),
            ..self.entry(EntryKind::EdgeFunction, path, name, Handler::Value(handler), site)
        };
        Some(handlers.into_iter().map(entry).collect())
    }
}

/// The URL path of a file in `app/` or `pages/`.
fn route(file: &str) -> Option<String> {
    let path = match stem(file)?.split_once('/')? {
        ("app", rest) => split(rest).0,
        ("pages", "index") => "",
        ("pages", rest) => rest.trim_end_matches("/index"),
        _ => return None,
    };
    let parts: Vec<&str> = path.split('/').filter(|it| !it.starts_with(['(', '@', '_'])).collect();
    Some(format!("/{}", parts.join("/")))
}
