//! The ways in which a request can get to a point, each as the set of facts that it has had to show.

use std::array;
use std::rc::Rc;

const WORDS: usize = 4;
/// Fact `n` is bit `2n`, and its opposite bit `2n + 1`.
pub(super) const MAX_FACTS: usize = WORDS * 64;
const MAX_WAYS: usize = 24;
const EVEN_BITS: u128 = u128::MAX / 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::app) struct Way([u128; WORDS]);

/// Facts only ever speak for a caller, so a way that shows all that another does adds nothing, and is dropped.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::app) struct Ways(Rc<[Way]>);

impl Way {
    pub(in crate::app) fn shows(self, fact: usize, holds: bool) -> bool {
        let bit = 2 * fact + usize::from(!holds);
        self.0[bit / 128] >> (bit % 128) & 1 == 1
    }

    fn zip(self, other: Self, combine: fn(u128, u128) -> u128) -> Self {
        Self(array::from_fn(|at| combine(self.0[at], other.0[at])))
    }

    fn common(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }

    fn without(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }

    fn opposite(self) -> Self {
        Self(self.0.map(|word| (word & EVEN_BITS) << 1 | word >> 1 & EVEN_BITS))
    }

    fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn is_within(self, other: Self) -> bool {
        self.without(other) == Self::default()
    }
}

impl Ways {
    pub(in crate::app) fn always() -> Self {
        Self(Rc::new([Way::default()]))
    }

    pub(in crate::app) fn never() -> Self {
        Self(Rc::new([]))
    }

    pub(in crate::app) fn when(holds: bool) -> Self {
        if holds { Self::always() } else { Self::never() }
    }

    pub(super) fn showing(fact: usize, holds: bool) -> Self {
        let (bit, mut way) = (2 * fact + usize::from(!holds), Way::default());
        way.0[bit / 128] = 1 << (bit % 128);
        Self(Rc::new([way]))
    }

    pub(in crate::app) fn is_never(&self) -> bool {
        self.0.is_empty()
    }

    fn is_always(&self) -> bool {
        *self.0 == [Way::default()]
    }

    pub(in crate::app) fn iter(&self) -> impl Iterator<Item = Way> {
        self.0.iter().copied()
    }

    /// These, each on top of `way`.
    pub(in crate::app) fn within(&self, way: Way) -> impl Iterator<Item = Way> {
        self.iter().map(move |it| it.zip(way, |a, b| a | b)).filter(|it| it.common(it.opposite()) == Way::default())
    }

    pub(in crate::app) fn and(&self, other: &Self) -> Self {
        if other.is_always() || self.is_never() || self == other {
            return self.clone();
        } else if self.is_always() || other.is_never() {
            return other.clone();
        }
        Self::reduced(self.iter().flat_map(|way| other.within(way)).collect())
    }

    pub(in crate::app) fn or(&self, other: &Self) -> Self {
        if other.is_never() || self.is_always() || self == other {
            return self.clone();
        } else if self.is_never() || other.is_always() {
            return other.clone();
        }
        let mut all: Vec<Way> = self.iter().chain(other.iter()).collect();
        // Where a fact and its opposite both lead here, it says nothing.
        for at in 0..all.len() {
            for other in 0..all.len() {
                let clash = all[at].common(all[other].opposite());
                if clash.count() == 1 && all[other].without(clash.opposite()).is_within(all[at]) {
                    all[at] = all[at].without(clash);
                }
            }
        }
        Self::reduced(all)
    }

    pub(super) fn any<'w>(all: impl IntoIterator<Item = &'w Self>) -> Self {
        all.into_iter().fold(Self::never(), |so_far, ways| so_far.or(ways))
    }

    fn reduced(mut all: Vec<Way>) -> Self {
        all.sort_unstable_by_key(|way| (way.count(), *way));
        let mut kept: Vec<Way> = Vec::new();
        for way in all {
            if kept.iter().any(|it| it.is_within(way)) {
                continue;
            }
            // Past the limit, a way joins the one that loses least by it. That can forget a check, and never adds one.
            let is_full = kept.len() == MAX_WAYS;
            match kept.iter_mut().filter(|_| is_full).min_by_key(|it| it.without(way).count()) {
                Some(nearest) => *nearest = nearest.common(way),
                None => kept.push(way),
            }
        }
        Self(kept.into())
    }
}
