//! Top-level variables and exports, each worked out when it is first needed.

use std::collections::HashSet;
use std::mem;

use super::scope::ScopeId;
use super::{Chain, FUEL, Machine, UNREAD, Value, Ways};
use crate::app::sources::{ModuleId, Site, Target};
use crate::app::syntax::{Expr, Statement, Symbol, Text};

impl Machine<'_> {
    pub(super) fn top_scope(&mut self, module: ModuleId) -> ScopeId {
        if !self.top_scopes.contains_key(&module) {
            let scope = self.new_scope(module, None);
            self.top_scopes.insert(module, scope);
        }
        self.top_scopes[&module]
    }

    /// Runs top-level code, apart from the request that happens to need it.
    fn loading<T>(&mut self, module: ModuleId, run: impl FnOnce(&mut Self) -> T) -> T {
        let (scope, mark) = (self.top_scope(module), self.journal.len());
        let outer = (
            mem::replace(&mut self.scope, scope),
            mem::replace(&mut self.ways, Ways::always()),
            mem::replace(&mut self.is_loading, true),
            mem::replace(&mut self.fuel, FUEL),
            mem::take(&mut self.frames),
            mem::take(&mut self.exits),
        );
        let done = run(self);
        (self.scope, self.ways, self.is_loading, self.fuel, self.frames, self.exits) = outer;
        self.journal.truncate(mark);
        done
    }

    /// Each statement runs once at most, which is also what ends an import cycle.
    fn run_top(&mut self, module: ModuleId, index: usize) {
        if self.started.insert((module, index)) {
            let source = self.sources.get(module).clone();
            self.loading(module, |this| source.code.body.get(index).map(|it| this.run(it)));
        }
    }

    pub(super) fn define(&mut self, module: ModuleId, symbol: Symbol) {
        let source = self.sources.get(module).clone();
        if let Some(import) = source.code.imports.get(&symbol) {
            self.loading(module, |this| {
                let value = this.evaluate(import);
                this.declare(symbol, value);
            });
        }
        for index in source.code.definers.get(&symbol).into_iter().flatten() {
            self.run_top(module, *index);
        }
    }

    /// The handlers that the file serves, by `Deno.serve` or as its default export.
    pub(in crate::app) fn serve(&mut self, module: ModuleId) -> Vec<(Value, Site)> {
        let source = self.sources.get(module).clone();
        for (index, statement) in source.code.body.iter().enumerate() {
            if !matches!(statement, Statement::Declare(..)) {
                self.run_top(module, index);
            }
        }
        let mut handlers = mem::take(&mut self.served);
        if let Some(export) = source.code.exports.iter().find(|it| &*it.name == "default") {
            let handler = self.export(module, "default").and_then(|it| it.field("fetch").cloned());
            handlers.push((handler.unwrap_or_else(Value::unknown), Site { module, span: export.span }));
        }
        handlers
    }

    /// The object that a tool's settings file exports, from within any `defineConfig(...)` or function around it.
    pub(in crate::app) fn settings(&mut self, module: ModuleId) -> Option<Value> {
        const MAX_WRAPPERS: usize = 8;
        let (mut value, site) = (self.export(module, "default")?, Site::start_of(module));
        for _ in 0..MAX_WRAPPERS {
            value = match &value {
                Value::Chain(chain) => chain.links.last()?.argument(0),
                Value::Closure(..) => self.loading(module, |this| this.call(&value, &[Value::unknown()], site)),
                Value::Promise(promise) => promise.1.clone(),
                _ => break,
            };
        }
        Some(value)
    }

    pub(super) fn import(&mut self, specifier: &Text) -> Value {
        match self.sources.resolve(self.scopes[self.scope].module, specifier) {
            // Generated code is large or absent, and is the library whatever its path.
            _ if is_generated_prisma(specifier) => Chain::of("@prisma/client").value(),
            Target::File(path) => self.sources.load(&path).map_or_else(|| Chain::of(UNREAD).value(), Value::Module),
            Target::Package(name) => Chain::of(&name).value(),
            Target::Missing => Chain::of(&format!("{UNREAD}/{specifier}")).value(),
        }
    }

    pub(in crate::app) fn export(&mut self, module: ModuleId, name: &str) -> Option<Value> {
        let key = (module, Text::from(name));
        if let Some(known) = self.exports.get(&key) {
            return known.clone();
        }
        self.exports.insert(key.clone(), None);
        let value = self.find_export(module, name);
        self.exports.insert(key, value.clone());
        value
    }

    fn find_export(&mut self, module: ModuleId, name: &str) -> Option<Value> {
        let (mut pending, mut seen, mut package) = (vec![module], HashSet::from([module]), None);
        while let Some(module) = pending.pop() {
            let source = self.sources.get(module).clone();
            if let Some(export) = source.code.exports.iter().find(|it| *it.name == *name) {
                return Some(self.loading(module, |this| this.evaluate(&export.value)));
            } else if source.code.is_common_js {
                return self.export(module, "default")?.field(name).cloned();
            }
            for specifier in source.code.passed_on.iter().rev().filter(|_| name != "default") {
                match self.loading(module, |this| this.evaluate(&Expr::Import(specifier.clone()))) {
                    Value::Module(next) => pending.extend(seen.insert(next).then_some(next)),
                    Value::Chain(chain) => package = Some(chain.member(name, Site::start_of(module))),
                    _ => {}
                }
            }
        }
        package.map(Chain::value)
    }
}

fn is_generated_prisma(specifier: &str) -> bool {
    specifier.contains("generated/prisma")
        || specifier.contains("prisma/generated")
        || specifier.ends_with("generated/client")
}
