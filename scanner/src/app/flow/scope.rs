//! Variables, and how the arms of a condition are undone and merged.

use std::collections::BTreeMap;
use std::mem;

use super::{Machine, Value, Ways};
use crate::app::sources::ModuleId;
use crate::app::syntax::Symbol;

pub(in crate::app) type ScopeId = usize;
pub(super) type Slot = (ScopeId, Symbol);

/// The variables of one call, or those at the top of a file.
pub(super) struct Scope {
    pub(super) module: ModuleId,
    pub(super) parent: Option<ScopeId>,
    pub(super) variables: BTreeMap<Symbol, Value>,
    /// Top-level code made it, so later requests may need it.
    is_lasting: bool,
}

/// How an arm ended.
pub(super) struct End {
    pub(super) ways: Ways,
    pub(super) changes: BTreeMap<Slot, Value>,
}

impl Machine<'_> {
    pub(super) fn new_scope(&mut self, module: ModuleId, parent: Option<ScopeId>) -> ScopeId {
        let is_lasting = self.is_loading || parent.is_none();
        self.lasting_scopes += usize::from(is_lasting);
        self.scopes.push(Scope { module, parent, variables: BTreeMap::new(), is_lasting });
        self.scopes.len() - 1
    }

    /// Frees the variables of a request that is over.
    pub(super) fn release(&mut self, first: ScopeId) {
        self.scopes[first..].iter_mut().filter(|it| !it.is_lasting).for_each(|it| it.variables.clear());
    }

    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |it| self.scopes[*it].parent)
    }

    fn slot(&mut self, symbol: Symbol) -> Option<Slot> {
        let find = |this: &Self| this.enclosing(this.scope).find(|it| this.scopes[*it].variables.contains_key(&symbol));
        let scope = find(self).or_else(|| {
            self.define(self.scopes[self.scope].module, symbol);
            find(self)
        });
        Some((scope?, symbol))
    }

    pub(super) fn held(&self, (scope, symbol): Slot) -> Value {
        self.scopes[scope].variables.get(&symbol).cloned().unwrap_or_else(Value::unknown)
    }

    pub(super) fn read(&mut self, symbol: Symbol) -> Value {
        self.slot(symbol).map_or_else(Value::unknown, |slot| self.held(slot))
    }

    pub(super) fn declare(&mut self, symbol: Symbol, value: Value) {
        self.scopes[self.scope].variables.insert(symbol, value);
    }

    pub(super) fn assign(&mut self, symbol: Symbol, value: Value) {
        if let Some(slot) = self.slot(symbol) {
            self.store(slot, value);
        }
    }

    pub(super) fn store(&mut self, slot @ (scope, symbol): Slot, value: Value) {
        let old = self.scopes[scope].variables.insert(symbol, value);
        if scope < self.floor || self.scopes[scope].parent.is_none() {
            self.journal.extend(old.map(|old| (slot, old)));
        }
    }

    /// The state now, as changes since the journal had the length `mark`.
    pub(super) fn end(&self, mark: usize) -> End {
        let changes = self.journal[mark..].iter().map(|(slot, _)| (*slot, self.held(*slot))).collect();
        End { ways: self.ways.clone(), changes }
    }

    /// Runs an arm, and then puts the variables back.
    pub(super) fn arm(&mut self, ways: Ways, run: impl FnOnce(&mut Self)) -> End {
        let (mark, floor) = (self.journal.len(), mem::replace(&mut self.floor, self.scopes.len()));
        self.ways = ways;
        if !self.ways.is_never() {
            run(self);
        }
        let end = self.end(mark);
        for ((scope, symbol), old) in self.journal.split_off(mark).into_iter().rev() {
            self.scopes[scope].variables.insert(symbol, old);
        }
        self.floor = floor;
        end
    }

    pub(super) fn merge(&mut self, ends: impl IntoIterator<Item = End>) {
        let ends: Vec<End> = ends.into_iter().filter(|end| !end.ways.is_never()).collect();
        self.ways = Ways::any(ends.iter().map(|end| &end.ways));
        let mut slots: Vec<Slot> = ends.iter().flat_map(|end| end.changes.keys().copied()).collect();
        slots.sort_unstable();
        slots.dedup();
        self.fuel = self.fuel.saturating_sub(slots.len() * ends.len());
        for slot in slots {
            let value = |end: &End| end.changes.get(&slot).cloned().unwrap_or_else(|| self.held(slot));
            let merged = Value::either(ends.iter().map(|end| (end.ways.clone(), value(end))));
            self.store(slot, merged.settled());
        }
    }
}
