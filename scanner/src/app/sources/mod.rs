//! A project's scripts, each read and parsed at most once, and only when something needs it.

mod packages;
mod resolve;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

pub(super) use packages::{Packages, ancestors};
pub(super) use resolve::Target;

use super::syntax::{self, Module, Span, Text};
use crate::files::Files;
use crate::finding::{Location, Skipped};

pub(super) const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];

pub(super) type ModuleId = u32;

/// A stretch of a parsed file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) module: ModuleId,
    pub(super) span: Span,
}

impl Site {
    pub(super) fn start_of(module: ModuleId) -> Self {
        Self { module, span: Span::default() }
    }
}

pub(super) struct Source {
    pub(super) path: String,
    pub(super) text: String,
    pub(super) code: Module,
    line_starts: OnceCell<Vec<usize>>,
}

pub(super) struct Sources<'a> {
    pub(super) packages: Packages<'a>,
    ids: HashMap<String, Option<ModuleId>>,
    modules: Vec<Rc<Source>>,
    targets: HashMap<(ModuleId, Text), Target>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(files: &'a dyn Files) -> Self {
        Self { packages: Packages::new(files), ids: HashMap::new(), modules: Vec::new(), targets: HashMap::new() }
    }

    /// `None`, and an entry under `skipped`, if it cannot be read or parsed.
    pub(super) fn load(&mut self, path: &str) -> Option<ModuleId> {
        if let Some(known) = self.ids.get(path) {
            return *known;
        }
        let id = self.parse(path).map(|source| {
            self.modules.push(Rc::new(source));
            self.modules.len() as ModuleId - 1
        });
        self.ids.insert(path.to_owned(), id);
        id
    }

    fn parse(&mut self, path: &str) -> Option<Source> {
        let text = self.packages.read(path)?;
        match syntax::parse(path, &text) {
            Ok(code) => Some(Source { path: path.to_owned(), text, code, line_starts: OnceCell::new() }),
            Err(error) => {
                let line = error.offset.map(|at| line_starts(&text).partition_point(|it| *it <= at as usize) as u32);
                self.packages.skipped.push(Skipped { file: path.to_owned(), line, reason: error.reason });
                None
            }
        }
    }

    pub(super) fn get(&self, id: ModuleId) -> &Rc<Source> {
        &self.modules[id as usize]
    }

    pub(super) fn resolve(&mut self, from: ModuleId, specifier: &Text) -> Target {
        let path = &self.modules[from as usize].path;
        self.targets.entry((from, specifier.clone())).or_insert_with(|| self.packages.resolve(path, specifier)).clone()
    }

    pub(super) fn skip(&mut self, site: Site, reason: String) {
        let skipped = Skipped::at(&self.location(site), reason);
        self.packages.skipped.push(skipped);
    }

    pub(super) fn location(&self, site: Site) -> Location {
        let source = self.get(site.module);
        let span = site.span.start as usize..site.span.end as usize;
        Location { file: source.path.clone(), line: source.line(span.start), end_line: source.line(span.end), span }
    }

    /// The whole lines that the site touches, unless they are those of a minified file.
    pub(super) fn lines(&self, site: Site) -> &str {
        const MAX_MARGIN_BYTES: usize = 400;
        let (text, start, end) = (&self.get(site.module).text, site.span.start as usize, site.span.end as usize);
        let before = text[..start].bytes().rev().take(MAX_MARGIN_BYTES).position(|it| it == b'\n');
        let after = text[end..].bytes().take(MAX_MARGIN_BYTES).position(|it| it == b'\n');
        let first = before.map_or(if start < MAX_MARGIN_BYTES { 0 } else { start }, |count| start - count);
        let last =
            after.map_or(if text.len() - end < MAX_MARGIN_BYTES { text.len() } else { end }, |count| end + count);
        &text[first..last]
    }
}

impl Source {
    fn line(&self, offset: usize) -> u32 {
        self.line_starts.get_or_init(|| line_starts(&self.text)).partition_point(|start| *start <= offset) as u32
    }
}

fn line_starts(text: &str) -> Vec<usize> {
    [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect()
}

/// The path without its extension, if it is a script that runs.
pub(super) fn stem(path: &str) -> Option<&str> {
    let (stem, extension) = path.rsplit_once('.')?;
    (EXTENSIONS.contains(&extension) && !stem.ends_with(".d")).then_some(stem)
}
