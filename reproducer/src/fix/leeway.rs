//! What closing a hole may change, whoever writes the fix: what fixseal's own fix changes, and what the hole alone
//! allowed.

use std::collections::BTreeSet;

use fixseal_scanner::Finding;
use fixseal_scanner::database::model::{Name, Operation};
use fixseal_scanner::database::{Audience, Hole};
use jiff::Timestamp;

use super::Workshop;
use super::probes::{Party, Probe};
use crate::attempt::{Attempt, Caller};
use crate::bench::Bench;
use crate::error::Result;
use crate::report::{Abilities, Access, Leeway, Remedy};
use crate::vocabulary::names_standing;

/// What is known of one hole.
struct Closing<'a> {
    hole: &'a Hole,
    object: Name,
    /// The operations of the attacks.
    attacked: BTreeSet<Operation>,
    /// The requests that fixseal would hold its own fix to.
    demanded: Vec<Attempt>,
    /// No fix is mechanical.
    is_undecided: bool,
}

impl Workshop {
    pub(crate) fn abilities(&self, focus: &[Name]) -> Result<Abilities> {
        self.bench.abilities(focus)
    }

    pub(crate) fn leeway(&mut self, closed: &[Finding], focus: &[Name], keys: &BTreeSet<String>) -> Result<Leeway> {
        let (mut leeway, mut probes) = (Leeway::default(), self.bench.probes(focus)?);
        probes.retain(|probe| keys.contains(&probe.key()));
        for (finding, hole) in closed.iter().filter_map(|it| Some((it, it.hole.as_ref()?))) {
            if probes.is_empty() {
                break;
            }
            let own = match self.fix(&finding.fingerprint, Timestamp::now())? {
                Remedy::Fix(fix) => Some(fix.migration.text),
                _ => None,
            };
            let (bench, closing) = (&self.bench, self.closing(hole, own.is_none())?);
            let (before, after) = (bench.outcomes(None, &probes)?, bench.outcomes(own.as_deref(), &probes)?);
            let mut moved =
                before.iter().zip(&after).map(|(old, new)| (*old == Access::Allowed) != (*new == Access::Allowed));
            let mut was_allowed = before.iter().map(|it| *it == Access::Allowed);
            probes.retain(|probe| {
                let is_free = match (moved.next(), was_allowed.next()) {
                    (Some(true), _) => true,
                    (_, Some(true)) => bench.may_lose(&closing, probe),
                    // An honest user had no claim to show, and the fix may give her a standing in its place.
                    _ => {
                        matches!(hole, Hole::Metadata { .. }) && probe.party == Party::Owner && closing.is_about(probe)
                    }
                };
                leeway.columns.extend(closing.columns(bench, probe).into_iter().map(|it| (probe.key(), it)));
                leeway.abilities.extend(is_free.then(|| probe.key()));
                !is_free
            });
        }
        Ok(leeway)
    }

    fn closing<'a>(&self, hole: &'a Hole, is_undecided: bool) -> Result<Closing<'a>> {
        let attacks = self.bench.successful(self.bench.plan(hole)?.attacks)?;
        let (attacked, demanded) = if attacks.is_empty() {
            (BTreeSet::new(), Vec::new())
        } else {
            let draft = self.bench.draft(hole, &attacks, &self.tree)?;
            // Policies that were not in force say what the owner is meant to have.
            let is_declared = matches!(hole, Hole::Unprotected { .. }) && !is_undecided;
            let declared = draft.welcome.into_iter().filter(|it| is_declared && !is_by_stranger(it));
            let demanded = draft.rightful.into_iter().chain(draft.unchanged).chain(declared);
            (attacks.iter().map(|it| it.operation).collect(), demanded.collect())
        };
        Ok(Closing { hole, object: hole.object(), attacked, demanded, is_undecided })
    }
}

fn is_by_stranger(attempt: &Attempt) -> bool {
    attempt.who == Caller::Visitor || attempt.who == Caller::BOB && attempt.aim.contains("'s ")
}

impl Closing<'_> {
    fn is_about(&self, probe: &Probe) -> bool {
        probe.table.as_ref() == Some(&self.object)
    }

    fn demands(&self, probe: &Probe) -> bool {
        self.demanded.iter().any(|it| match probe.party {
            Party::Owner => {
                let is_alike = it.operation == probe.operation || probe.through.as_ref() == Some(&self.object);
                matches!(it.who, Caller::User(_)) && !is_by_stranger(it) && is_alike
            }
            _ => probe.tries.iter().any(|own| (own.who, &own.aim) == (it.who, &it.aim)),
        })
    }

    /// Those that may be hidden or moved to another table.
    fn columns(&self, bench: &Bench, probe: &Probe) -> Vec<String> {
        match self.hole {
            _ if !self.is_about(probe) => Vec::new(),
            Hole::OwnColumn { column, other_columns, .. } => [std::slice::from_ref(column), other_columns].concat(),
            _ if self.is_undecided && self.attacked.contains(&Operation::Select) => {
                bench.catalogue.columns(&self.object).map(|it| it.name.clone()).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Bench {
    fn may_lose(&self, closing: &Closing, probe: &Probe) -> bool {
        let Closing { hole, object, attacked, .. } = closing;
        let is_stranger = matches!(probe.party, Party::Visitor | Party::OtherUser);
        if probe.through.as_ref() == Some(object) {
            return match probe.party {
                // The answer may be to leave a table's columns out of the view.
                Party::Server => closing.is_undecided && matches!(hole, Hole::View { .. }),
                _ => !attacked.is_empty() && !closing.demands(probe),
            };
        }
        if !closing.is_about(probe) {
            // Whoever loses a row loses its parts.
            return is_stranger
                && probe.table.as_ref().is_some_and(|it| self.catalogue.dependents(object).contains(it));
        }
        let (is_owners, belonging) = (!is_stranger && self.is_owned(object), self.catalogue.belonging(object));
        let is_standing = belonging.membership.is_some() || names_standing(&object.name);
        match (probe.party, probe.operation, hole) {
            (Party::Server | Party::Newcomer, ..) => false,
            (_, Operation::Select, _) if is_owners => false,
            // With row-level security off, nothing says that visitors are meant.
            (Party::Visitor, Operation::Select, Hole::Unprotected { .. }) if !self.is_owned(object) => {
                belonging.audience != Audience::Public
            }
            (_, Operation::Select, _) => attacked.contains(&Operation::Select) && !closing.demands(probe),
            // Writing such a row at all is the hole, and so is putting a new one in its place.
            (_, _, Hole::OwnColumn { .. } | Hole::JoinTenant { .. }) if is_standing => true,
            (_, Operation::Insert | Operation::Delete, Hole::OwnColumn { .. }) => true,
            (_, operation, _) => (!is_owners || attacked.contains(&operation)) && !closing.demands(probe),
        }
    }
}
