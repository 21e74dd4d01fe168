//! Conditions, as alternatives that are each a set of facts.

use std::sync::Arc;

use super::term::{Row, Term};
use crate::database::vocabulary::{ORDINARY, PASS};

/// More alternatives than this are dropped, and the result marked as partial.
const MAX_WAYS: usize = 96;
/// A result that is partial anyway keeps few, so that work on it stays cheap.
const MAX_PARTIAL_WAYS: usize = 6;
const MAX_PAIRS: usize = 2048;

/// Of two terms, the lesser comes first: a field before the caller, and a constant last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fact {
    Exists(Row),
    /// The query that would give the row with this id gives none.
    Missing(u32),
    /// The row of the union with this id comes from this arm.
    Arm(u32, usize),
    Equal(Term, Term),
    Differ(Term, Term),
    /// No row matches these inputs, which the caller can arrange by choosing a new value for any of them.
    Unmatched(Vec<String>),
    /// This input is zero or more. Other tests of inputs alone leave no fact.
    NotNegative(String),
    /// Any other test, and its outcome.
    Test(Term, bool),
    /// This column is compared with itself, where its author meant another table's column of the same name.
    Vacuous(Term),
    /// Something that a stranger cannot be shown to satisfy.
    Unknown,
}

impl Fact {
    pub(crate) fn leaves(&self) -> impl Iterator<Item = &Term> {
        let (first, second): (&[Term], &[Term]) = match self {
            Fact::Equal(a, b) | Fact::Differ(a, b) => (a.leaves(), b.leaves()),
            Fact::Test(term, _) => (term.leaves(), &[]),
            Fact::Exists(_)
            | Fact::Missing(_)
            | Fact::Arm(..)
            | Fact::Unmatched(_)
            | Fact::NotNegative(_)
            | Fact::Vacuous(_)
            | Fact::Unknown => (&[], &[]),
        };
        first.iter().chain(second)
    }

    /// Whether it relates its terms, as opposed to ruling one pairing out.
    pub(crate) fn is_positive(&self) -> bool {
        match self {
            Fact::Equal(_, other) => !matches!(other, Term::Null) && other.constant() != Some("false"),
            Fact::Test(_, outcome) => *outcome,
            Fact::Differ(Term::Derived(..), other) => other.constant() == Some("0"),
            _ => false,
        }
    }

    pub(crate) fn names_caller(&self) -> bool {
        self.is_positive() && self.leaves().any(Term::is_caller)
    }

    fn contradicts(&self, other: &Fact) -> bool {
        let fixed = |term: &Term| matches!(term, Term::Const(_) | Term::Null);
        match (self, other) {
            (Fact::Exists(row), Fact::Missing(id)) | (Fact::Missing(id), Fact::Exists(row)) => row.id == *id,
            (Fact::Equal(a, b), Fact::Differ(c, d)) | (Fact::Differ(a, b), Fact::Equal(c, d)) => b == d && a == c,
            (Fact::Equal(a, b), Fact::Equal(c, d)) => fixed(b) && fixed(d) && b != d && a == c,
            (Fact::Arm(a, one), Fact::Arm(b, another)) => a == b && one != another,
            (Fact::Test(a, yes), Fact::Test(b, no)) => yes != no && a == b,
            _ => false,
        }
    }
}

/// Facts that all hold, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Way(Vec<Arc<Fact>>);

impl Way {
    pub(crate) fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.0.iter().map(|fact| &**fact)
    }

    /// Every row mentioned, some more than once.
    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> {
        let existing = self.facts().filter_map(|fact| if let Fact::Exists(row) = fact { Some(row) } else { None });
        existing.chain(self.facts().flat_map(Fact::leaves).filter_map(Term::row))
    }

    /// `term`, and all that equals it.
    pub(crate) fn equals<'a>(&'a self, term: &'a Term) -> Vec<&'a Term> {
        let (mut class, mut next) = (vec![term], 0);
        while let Some(&known) = class.get(next) {
            next += 1;
            for fact in self.facts().filter(|_| !matches!(known, Term::Const(_) | Term::Null)) {
                let Fact::Equal(a, b) = fact else { continue };
                let other = if a == known { Some(b) } else { (b == known).then_some(a) };
                class.extend(other.filter(|it| !class.contains(it)));
            }
        }
        class
    }

    /// The constant that `term` equals.
    pub(crate) fn value(&self, term: &Term) -> Option<String> {
        self.equals(term).into_iter().find_map(Term::constant).map(str::to_owned)
    }

    pub(crate) fn is_callers(&self, term: &Term) -> bool {
        self.equals(term).contains(&&Term::Caller)
    }

    /// Whether a test in it was meant to narrow it, and cannot fail.
    pub(crate) fn is_vacuous(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Vacuous(_)))
    }

    pub(crate) fn is_consistent(&self) -> bool {
        self.facts().all(|fact| match fact {
            Fact::Equal(input @ Term::Input(_), Term::Null) => self.equals(input).iter().all(|it| it.row().is_none()),
            Fact::Differ(a, b) => !self.equals(a).contains(&b),
            _ => true,
        })
    }

    /// The facts that rest on metadata which users write, each with the path that it reads.
    pub(crate) fn metadata(&self) -> impl Iterator<Item = (&Fact, &[String])> {
        let rules_out_the_usual = |fact: &Fact| match fact {
            Fact::Differ(_, other) => *other == Term::Null || other.constant().is_some_and(|it| ORDINARY.occur_in(it)),
            _ => false,
        };
        self.facts().filter(move |fact| fact.is_positive() || rules_out_the_usual(fact)).filter_map(|fact| {
            fact.leaves().find_map(|leaf| if let Term::Metadata(path) = leaf { Some((fact, &path[..])) } else { None })
        })
    }

    pub(crate) fn trusts_metadata(&self) -> bool {
        self.metadata().next().is_some()
    }

    fn and(&self, other: &Way) -> Option<Way> {
        let mut facts = self.0.clone();
        for fact in &other.0 {
            if let Err(at) = facts.binary_search(fact) {
                if self.0.iter().any(|known| known.contradicts(fact)) {
                    return None;
                }
                facts.insert(at, Arc::clone(fact));
            }
        }
        Some(Way(facts))
    }

    fn implies(&self, weaker: &Way) -> bool {
        let mut facts = self.0.iter();
        weaker.0.iter().all(|fact| facts.any(|it| it == fact))
    }
}

/// Alternatives, of which one must hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ways {
    all: Vec<Way>,
    /// There are more than these.
    pub(crate) partial: bool,
}

impl Default for Ways {
    fn default() -> Self {
        Self::always()
    }
}

impl From<Way> for Ways {
    fn from(way: Way) -> Self {
        Self { all: vec![way], partial: false }
    }
}

impl Ways {
    pub(crate) fn always() -> Self {
        Way::default().into()
    }

    pub(crate) fn never() -> Self {
        Self { all: Vec::new(), partial: false }
    }

    pub(super) fn given(truth: bool) -> Self {
        if truth { Self::always() } else { Self::never() }
    }

    /// A fact about nothing but the caller's input is the caller's to arrange, unless it takes a password.
    pub(crate) fn when(fact: Fact) -> Self {
        let free = |leaf: &Term| matches!(leaf, Term::Input(_) | Term::Const(_) | Term::Many | Term::Null);
        let fact = match fact {
            Fact::Equal(a, b) if a > b => Fact::Equal(b, a),
            Fact::Differ(a, b) if a > b => Fact::Differ(b, a),
            fact => fact,
        };
        let is_free = matches!(fact, Fact::Equal(..) | Fact::Differ(..) | Fact::Test(..)) && fact.leaves().all(free);
        let takes_password = || {
            matches!(&fact, Fact::Equal(_, other) if *other != Term::Null)
                && fact.leaves().any(|leaf| matches!(leaf, Term::Input(name) if PASS.occur_in(name)))
        };
        match is_free {
            true if takes_password() => Self::when(Fact::Unknown),
            true => Self::always(),
            false => Self::exactly(fact),
        }
    }

    pub(super) fn exactly(fact: Fact) -> Self {
        Way(vec![Arc::new(fact)]).into()
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Way> {
        self.all.iter()
    }

    pub(crate) fn is_never(&self) -> bool {
        self.all.is_empty() && !self.partial
    }

    pub(crate) fn is_always(&self) -> bool {
        self.all.first().is_some_and(|way| way.0.is_empty())
    }

    pub(crate) fn and(&self, other: &Ways) -> Ways {
        if self.is_always() || other.is_never() {
            return other.clone();
        } else if other.is_always() || self.is_never() {
            return self.clone();
        }
        let pairs = self.iter().flat_map(|a| other.iter().map(move |b| (a, b))).take(MAX_PAIRS);
        let partial = self.partial || other.partial || self.all.len() * other.all.len() > MAX_PAIRS;
        Self::simplest(pairs.filter_map(|(a, b)| a.and(b)).collect(), partial)
    }

    pub(crate) fn or(&self, other: &Ways) -> Ways {
        if self.is_never() || other.is_always() {
            return other.clone();
        } else if other.is_never() || self.is_always() {
            return self.clone();
        }
        Self::simplest(self.iter().chain(other.iter()).cloned().collect(), self.partial || other.partial)
    }

    pub(crate) fn any<'w>(all: impl IntoIterator<Item = &'w Ways>) -> Ways {
        all.into_iter().fold(Ways::never(), |so_far, ways| so_far.or(ways))
    }

    /// Requires `selection` of the ways that mention the row `id`.
    pub(super) fn requiring(&self, id: u32, selection: &Ways) -> Ways {
        let is_settled =
            |way: &Way| way.rows().all(|row| row.id != id) || selection.iter().any(|chosen| way.implies(chosen));
        let (settled, open) = self.iter().cloned().partition(is_settled);
        Self { all: settled, partial: self.partial }.or(&Self { all: open, partial: false }.and(selection))
    }

    /// Drops each way that asks for more than another.
    fn simplest(mut ways: Vec<Way>, mut partial: bool) -> Ways {
        ways.sort_by_key(|way| way.0.len());
        let mut all: Vec<Way> = Vec::new();
        for way in ways {
            if all.iter().any(|kept| way.implies(kept)) {
                continue;
            } else if all.len() == if partial { MAX_PARTIAL_WAYS } else { MAX_WAYS } {
                partial = true;
                all.truncate(MAX_PARTIAL_WAYS);
                break;
            }
            all.push(way);
        }
        Self { all, partial }
    }
}
