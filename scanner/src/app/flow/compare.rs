//! What a test shows when it holds, and when it fails. Each answer is those two, in that order.

use super::{Fact, Machine, Term, Value, Ways};
use crate::app::sources::Site;
use crate::app::syntax::Comparison;
use crate::app::vocabulary::{is_ordinary_role, is_payment_event, is_rank_flag, is_role, is_secret_setting};
use crate::database::vocabulary::{ELEVATED, HIDDEN, SHOWN, USER_COLUMN};

pub(super) fn decided(holds: bool) -> [Ways; 2] {
    [holds, !holds].map(Ways::when)
}

fn open() -> [Ways; 2] {
    [Ways::always(), Ways::always()]
}

fn is_secret(term: &Term) -> bool {
    matches!(term, Term::Setting(name) if is_secret_setting(name))
}

impl Value {
    /// Neither null nor undefined. A secret is taken to be set.
    pub(super) fn is_surely_there(&self) -> bool {
        match self {
            Value::Term(term @ Term::Caller(_)) => matches!(term.path(), "" | "id"),
            Value::Term(Term::Field(_, path)) => matches!(&**path, "" | "id"),
            Value::Term(Term::Setting(name)) => is_secret_setting(name),
            Value::Chain(chain) => crate::app::libraries::is_client(chain),
            Value::Nothing | Value::Length(_) | Value::Term(_) | Value::Mixed(_) | Value::Either(_) => false,
            _ => true,
        }
    }
}

impl Machine<'_> {
    pub(in crate::app) fn truth(&mut self, value: &Value) -> [Ways; 2] {
        match value {
            Value::Either(_) => self.over(value, |this, it| this.truth(it)),
            Value::Nothing => decided(false),
            Value::Bool(holds) => decided(*holds),
            Value::Number(number) => decided(*number != 0.0),
            Value::Text(text) => decided(!text.is_empty()),
            Value::Joined(_) => open(),
            _ if value.is_surely_there() => decided(true),
            Value::Term(term) if is_rank_flag(term) => self.if_so(Fact::Rank(term.clone())),
            Value::Term(term @ Term::Field(query, _)) if SHOWN.occur_in(term.name()) => {
                self.if_so(Fact::Published(*query))
            }
            Value::Term(term @ Term::Field(query, _)) if HIDDEN.occur_in(term.name()) => {
                self.if_not(Fact::Published(*query))
            }
            Value::Term(Term::Field(..) | Term::Caller(_) | Term::Input(_)) => open(),
            _ => self.blurred(&value.terms()),
        }
    }

    fn if_so(&mut self, fact: Fact) -> [Ways; 2] {
        [self.fact(fact), Ways::always()]
    }

    fn if_not(&mut self, fact: Fact) -> [Ways; 2] {
        [Ways::always(), self.fact(fact)]
    }

    /// A test of something that was computed from the terms.
    fn blurred(&mut self, terms: &[Term]) -> [Ways; 2] {
        if let Some(Term::Doubt(site)) = terms.iter().find(|it| matches!(it, Term::Doubt(_))) {
            return self.doubt(*site);
        }
        // It may be an owner check, by way of a call that is not followed.
        let is_owner = |it: &Term| matches!(it, Term::Field(..)) && USER_COLUMN.occur_in(it.name());
        if terms.iter().any(is_owner) && terms.iter().any(|it| matches!(it, Term::Caller(_))) {
            return self.doubt(Site::default());
        }
        terms.iter().find(|it| is_role(it)).map_or_else(open, |role| self.if_so(Fact::Rank(role.clone())))
    }

    fn doubt(&mut self, site: Site) -> [Ways; 2] {
        let doubt = self.fact(Fact::Doubt(site));
        [doubt.clone(), doubt]
    }

    fn over(&mut self, value: &Value, mut test: impl FnMut(&mut Self, &Value) -> [Ways; 2]) -> [Ways; 2] {
        let mut all = [Ways::never(), Ways::never()];
        for (ways, option) in value.options() {
            let Some([yes, no]) = self.step(|this| test(this, &option)) else { break };
            all = [all[0].or(&ways.and(&yes)), all[1].or(&ways.and(&no))];
        }
        all
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: &Value, right: &Value) -> [Ways; 2] {
        match comparison {
            _ if let Some(tests) = self.counted(comparison, left, right) => tests,
            Comparison::Equal => self.equal(left, right),
            Comparison::Greater => self.over(left, |this, a| this.over(right, |this, b| this.greater(a, b))),
            Comparison::In => self.over(right, |_, object| match (left.text(), object) {
                (Some(key), Value::Object(it)) if it.rest.is_none() || it.get(key).is_some() => {
                    decided(it.get(key).is_some())
                }
                (Some(key), Value::Term(Term::Caller(_) | Term::Field(..))) if &**key == "error" => decided(false),
                (Some(key), Value::Response { .. }) => decided(matches!(&**key, "status" | "headers" | "json" | "ok")),
                _ => open(),
            }),
            Comparison::InstanceOf => {
                let is_response = matches!(right, Value::Chain(class) if class.last_name().ends_with("Response"));
                self.over(left, |_, value| match value {
                    Value::Response { .. } => decided(is_response),
                    Value::Nothing | Value::Text(_) | Value::Term(Term::Caller(_) | Term::Field(..)) => decided(false),
                    Value::Object(_) if is_response => decided(false),
                    _ => open(),
                })
            }
        }
    }

    /// A number of rows against the length of the list that picked them. An empty list reaches no row, so it may fail.
    fn counted(&mut self, comparison: Comparison, left: &Value, right: &Value) -> Option<[Ways; 2]> {
        let (list, rows) = match (comparison, left, right) {
            (Comparison::Equal | Comparison::Greater, Value::Length(list), rows @ Value::Either(_))
            | (Comparison::Equal, rows @ Value::Either(_), Value::Length(list)) => (list, rows),
            _ => return None,
        };
        let [all, fewer] = self.over(rows, |this, rows| match rows {
            Value::Count => this.if_so(Fact::Counted(list.clone())),
            Value::Nothing | Value::Number(_) => decided(false),
            _ => open(),
        });
        Some(if matches!(comparison, Comparison::Equal) { [all, fewer] } else { [fewer, all] })
    }

    fn greater(&mut self, left: &Value, right: &Value) -> [Ways; 2] {
        let role = |value: &Value| value.terms().into_iter().find(is_role);
        match (left, right) {
            (Value::Number(a), Value::Number(b)) => decided(a > b),
            (Value::Count, Value::Number(n)) if *n < 1.0 => decided(true),
            (Value::Number(n), Value::Count) if *n <= 1.0 => decided(false),
            (Value::Nothing, _) | (_, Value::Nothing) => decided(false),
            _ if let Some(role) = role(left) => self.if_so(Fact::Rank(role)),
            _ if let Some(role) = role(right) => self.if_not(Fact::Rank(role)),
            _ => open(),
        }
    }

    pub(in crate::app) fn equal(&mut self, left: &Value, right: &Value) -> [Ways; 2] {
        let is_literal = !matches!(left, Value::Either(_)) || !matches!(right, Value::Either(_));
        self.over(left, |this, a| {
            this.over(right, |this, b| match (a, b) {
                // Two ids that are both missing would be equal, but no real request gets that far.
                (Value::Nothing, Value::Nothing) => decided(is_literal),
                (Value::Nothing, other) | (other, Value::Nothing) => {
                    let is_null_test = matches!(left, Value::Nothing) || matches!(right, Value::Nothing);
                    match other {
                        _ if !is_null_test || other.is_surely_there() => decided(false),
                        Value::Term(Term::Doubt(_)) => this.truth(other),
                        _ => open(),
                    }
                }
                _ => this.same(a, b),
            })
        })
    }

    fn same(&mut self, left: &Value, right: &Value) -> [Ways; 2] {
        match (left, right) {
            _ if let (Some(a), Some(b)) = (left.constant(), right.constant()) => decided(a == b),
            (Value::Bool(holds), other) | (other, Value::Bool(holds)) => {
                let [yes, no] = self.truth(other);
                if *holds { [yes, no] } else { [no, yes] }
            }
            (Value::Number(0.0), Value::Count) | (Value::Count, Value::Number(0.0)) => decided(false),
            _ if let Some(constant) = left.constant() => self.is_constant(right, &constant),
            _ if let Some(constant) = right.constant() => self.is_constant(left, &constant),
            _ => self.related(&left.terms(), &right.terms()),
        }
    }

    fn is_constant(&mut self, value: &Value, constant: &str) -> [Ways; 2] {
        let term = value.term();
        self.trace.is_about_payment |= matches!(term, Term::Input(_)) && is_payment_event(constant);
        let is_about_someone = matches!(term, Term::Caller(_) | Term::Field(..));
        match term {
            Term::Doubt(_) => self.blurred(&[term]),
            Term::Input(_) => self.listed(term),
            // A default, as in `?? ""`, is neither the secret nor a user's id.
            _ if matches!(value, Value::Term(_) | Value::Joined(_)) && value.terms().iter().any(is_secret) => {
                decided(false)
            }
            Term::Caller(_) if matches!(term.path(), "id" | "email") && constant.len() <= 3 => decided(false),
            _ if is_role(&term) && is_ordinary_role(constant) => self.if_not(Fact::Rank(term)),
            _ if is_role(&term) || is_about_someone && ELEVATED.occur_in(constant) => self.if_so(Fact::Rank(term)),
            Term::Caller(_) if matches!(term.path(), "id" | "email") => self.if_so(Fact::Rank(term)),
            Term::Field(query, _) if SHOWN.occur_in(constant) => self.if_so(Fact::Published(query)),
            Term::Field(query, _) if HIDDEN.occur_in(constant) => self.if_not(Fact::Published(query)),
            _ => open(),
        }
    }

    /// Only for roles and for the keys of a body, since a fact for each `case` would crowd out those that matter.
    fn listed(&mut self, input: Term) -> [Ways; 2] {
        let is_key = matches!(input.path(), "" | "0");
        match is_key || crate::database::vocabulary::ROLE.occur_in(input.name()) {
            true => self.if_so(Fact::Listed(input)),
            false => open(),
        }
    }

    fn related(&mut self, left: &[Term], right: &[Term]) -> [Ways; 2] {
        let is_input = |it: &Term| matches!(it, Term::Input(_));
        for (one, other) in [(left, right), (right, left)] {
            if one.iter().any(is_secret) && other.iter().any(is_input) {
                return self.if_so(Fact::Secret);
            } else if let ([caller @ Term::Caller(_)], [Term::Setting(_), ..]) = (one, other) {
                return self.if_so(Fact::Rank(caller.clone()));
            }
        }
        // A stored secret is what a signature is checked against, whatever else goes into it.
        let pick = |terms: &[Term]| {
            let known = terms.iter().find(|it| matches!(it, Term::Caller(_) | Term::Field(..)));
            known.or_else(|| terms.iter().find(|it| is_input(it))).cloned()
        };
        match (pick(left), pick(right)) {
            (Some(Term::Input(_)), Some(Term::Input(_))) => open(),
            (Some(a), Some(b)) => self.if_so(Fact::Equal(a, b)),
            _ => self.blurred(&[left, right].concat()),
        }
    }
}
