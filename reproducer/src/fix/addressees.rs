//! Which of a row's people a policy's name means, and which columns: "Sellers can update order status".

use fixseal_scanner::database::model::{Operation, Policy, Table};

use super::conditions::Writer;
use super::reach::Grant;
use super::rights::Right;
use super::rosters::Level;
use crate::catalogue::Catalogue;
use crate::vocabulary::{ADMIN, INVITATION, Words};

const EDITS: Words = Words("update edit manage modify change write crud");
const OTHER_VERBS: Words = Words(
    "can may to for select read view see insert create add delete remove mark cancel accept decline confirm approve \
     reject access",
);
/// Says nothing of which of a row's people is meant.
const ANYBODY: Words = Words(
    "allow enable only let all the a user authenticated signed logged in auth anyone anybody everyone public anon \
     people policy full open",
);
const MEMBERS: Words = Words("member collaborator editor teammate team");
const OWNERS: Words = Words("owner author creator");
/// Those on the other side from a row's user, who have no column in it.
const PROVIDERS: Words = Words("seller vendor merchant host landlord driver courier employer provider recipient");

/// A policy's name, split at its first verb.
struct Wording {
    /// One for each of "buyers and shop owners".
    subjects: Vec<Vec<String>>,
    rest: Vec<String>,
}

impl Wording {
    fn of(policy: &str, table: &str) -> Self {
        let is_break = |c: char| !c.is_alphanumeric();
        let policy = policy.to_lowercase();
        let policy =
            policy.strip_prefix(&format!("{table}_")).or(policy.strip_prefix(&format!("{table}:"))).unwrap_or(&policy);
        let words: Vec<String> = policy.split(is_break).filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let is_verb = |it: &String| EDITS.occur_in(it) || OTHER_VERBS.occur_in(it);
        let (before, rest) = words.split_at(words.iter().position(is_verb).unwrap_or(0));
        // As in "Enable update for sellers" and `orders_update_seller`.
        let after = match rest.iter().rposition(|it| it == "for" || it == "by") {
            Some(at) => &rest[at + 1..],
            None if !policy.contains(' ') && rest.len() == 2 && is_verb(&rest[0]) => &rest[1..],
            None => &[],
        };
        let is_filler = |it: &String| {
            ANYBODY.occur_in(it) || Words("own their self my based on id").occur_in(it) || is_same(it, table)
        };
        let has_subject = before.iter().any(|it| !Words("allow enable").occur_in(it));
        let phrases = (if has_subject { before } else { after }).split(|it| it == "and" || it == "or");
        let subjects = phrases.map(|it| it.iter().filter(|it| !is_filler(it)).cloned().collect::<Vec<_>>());
        Self { subjects: subjects.filter(|it| !it.is_empty()).collect(), rest: rest.to_vec() }
    }

    fn says(&self, words: Words) -> bool {
        self.rest.iter().any(|it| words.occur_in(it))
    }
}

fn is_same(one: &str, other: &str) -> bool {
    one.trim_end_matches('s') == other.trim_end_matches('s')
}

fn names(column: &str, word: &str) -> bool {
    column.to_lowercase().split('_').any(|it| is_same(it, word))
        || Words("recipient receiver").occur_in(word) && Words("recipient receiver to_user").occur_in(column)
        || Words("assignee").occur_in(word) && Words("assigned").occur_in(column)
}

impl Catalogue {
    /// Whether the name's subject is somebody whom the row names, as "Teachers" is where there is a `teacher_id`.
    pub(super) fn names_a_party(&self, table: &Table, policy: &Policy) -> bool {
        let subjects = Wording::of(&policy.name, &table.name.name).subjects;
        let heads = subjects.iter().filter_map(|it| it.last()).filter(|it| !ADMIN.occur_in(it));
        heads
            .into_iter()
            .any(|head| table.columns.iter().any(|it| self.is_link(table, &it.name) && names(&it.name, head)))
    }

    /// The columns that the name says are updated, and the values that it says they get.
    fn named_columns(&self, table: &Table, wording: &Wording) -> (Vec<String>, Vec<String>) {
        if let Some(state) = self.states(&table.name).next().filter(|_| !wording.says(EDITS)) {
            let is_outcome =
                |it: &String| wording.rest.iter().any(|verb| verb.len() > 5 && it.starts_with(verb.as_str()));
            let values: Vec<String> = self.options(table, state).into_iter().filter(is_outcome).collect();
            if !values.is_empty() || wording.says(Words("cancel accept decline confirm approve reject")) {
                return (vec![state.name.clone()], values);
            }
        }
        let is_filler = |it: &&str| Words("is at").occur_in(it);
        let object = wording.rest.iter().skip_while(|it| Words("can may to").occur_in(it)).skip(1);
        let is_said = |word: &str| object.clone().any(|it| is_same(it, word) && !is_same(it, &table.name.name));
        let is_named = |name: &&String| {
            let mut words = name.split('_').filter(|it| !is_filler(it) && !is_same(it, &table.name.name)).peekable();
            !self.is_link(table, name) && words.peek().is_some() && words.all(is_said)
        };
        (self.columns(&table.name).map(|it| &it.name).filter(is_named).cloned().collect(), Vec::new())
    }
}

impl Writer<'_> {
    /// Who may write by this policy. `None` if neither its name nor the schema makes that plain.
    pub(super) fn addressed(&mut self, table: &Table, policy: &Policy, operation: Operation) -> Option<Right> {
        let (catalogue, name) = (self.catalogue, &table.name);
        let wording = Wording::of(&policy.name, &name.name);
        let author = catalogue.author(name);
        if operation == Operation::Select || catalogue.roster(name).is_some() {
            return Some(self.rightful(table, operation));
        }
        if catalogue.is_way_in(table) {
            // An update of an invitation may be how it is accepted.
            let is_invitation = operation == Operation::Update && INVITATION.occur_in(&name.name);
            return (!is_invitation).then(|| self.rightful(table, operation));
        }
        let has_sides = catalogue.is_deal(table) || !catalogue.parties(table).is_empty();
        let is_own = wording.says(Words("own their my self"));
        let (mut grants, mut is_usual) = (Vec::new(), true);
        for subject in wording.subjects.iter().filter(|it| !it.iter().any(|word| ADMIN.occur_in(word))) {
            let head = &subject[subject.len() - 1];
            match self.meant_by(table, subject) {
                Some(found) => {
                    grants.extend(found);
                    is_usual = false;
                }
                None if MEMBERS.occur_in(head) || OWNERS.occur_in(head) || Words("participant").occur_in(head) => {}
                None if has_sides || PROVIDERS.occur_in(head) && !is_own => return None,
                None => {}
            }
        }
        let is_authors =
            |it: &Grant| author.is_some_and(|author| it.condition == self.named_in(table, author).condition);
        if operation == Operation::Insert {
            let is_plain = catalogue.has_plain_author(table);
            return match () {
                // Nobody adds a row in another's name, whatever the policy calls them.
                () if is_plain => Some(self.rightful(table, operation)),
                () if is_usual => None,
                () => Some(Right { within: self.placed(table, operation), ..Right::of(grants) }),
            };
        }
        if is_usual {
            let is_plain = !catalogue.is_deal(table) || is_own && catalogue.has_plain_author(table);
            let mut right = is_plain.then(|| self.rightful(table, operation))?;
            if let Some(author) = author.filter(|_| wording.says(Words("own")) && !wording.says(MEMBERS)) {
                let own = self.named_in(table, author);
                right.grants.retain(|it| it.condition == own.condition || !it.columns.is_empty());
            }
            if !catalogue.is_deal(table) {
                return Some(right);
            }
            grants = right.grants;
        } else if operation == Operation::Update && catalogue.is_speech(name) {
            // What somebody said is not their recipient's to reword.
            let (said, _) = catalogue.named_columns(table, &wording);
            let columns = if said.is_empty() { catalogue.receipts(table) } else { said };
            for grant in grants.iter_mut().filter(|it| !is_authors(it)) {
                grant.columns = Some(columns.clone()).filter(|it| !it.is_empty())?;
            }
        }
        if operation == Operation::Update {
            let (columns, values) = catalogue.named_columns(table, &wording);
            for grant in grants.iter_mut().filter(|it| it.columns.is_empty()) {
                (grant.columns, grant.values) = (columns.clone(), values.clone());
            }
        }
        let right = Right::of(grants);
        // Somebody who can change a few columns cannot move the row.
        let can_move = right.grants.iter().any(|it| it.columns.is_empty());
        let within = if can_move { self.placed(table, operation) } else { Vec::new() };
        (!right.grants.is_empty()).then_some(Right { within, ..right })
    }

    /// The grants for one subject, such as "sellers", "shop owners" or "team members".
    fn meant_by(&mut self, table: &Table, subject: &[String]) -> Option<Vec<Grant>> {
        let (catalogue, name) = (self.catalogue, &table.name);
        let (head, modifiers) = subject.split_last()?;
        let parents = catalogue.parents(table);
        let modified = parents.iter().find(|it| modifiers.iter().any(|word| names(it.column, word)));
        if MEMBERS.occur_in(head) {
            let is_common = catalogue.is_shared(name) && !catalogue.is_speech(name);
            return is_common.then(|| match modified {
                Some(parent) => vec![self.through(table, parent, Level::Write)],
                None => {
                    let mut grants = self.by_container(table, Level::Write);
                    grants.extend(self.by_roster(table, Level::Write));
                    grants.extend(catalogue.author(name).map(|it| self.named_in(table, it)));
                    grants
                }
            });
        }
        if let Some(parent) = modified.filter(|_| OWNERS.occur_in(head)) {
            return Some(vec![self.through(table, parent, Level::Lead)]);
        }
        if let Some(column) = catalogue.belonging(name).user_columns.iter().find(|it| names(it, head)) {
            return Some(vec![self.named_in(table, column)]);
        }
        let is_theirs = |parent| catalogue.author(parent).is_some_and(|it| names(it, head));
        if let Some(parent) = parents.iter().find(|it| names(it.column, head) || is_theirs(it.table)) {
            return Some(vec![self.through(table, parent, Level::Lead)]);
        }
        match catalogue.author(name) {
            _ if !OWNERS.occur_in(head) || catalogue.is_deal(table) => None,
            Some(author) if catalogue.rosters_of(name).is_empty() => Some(vec![self.named_in(table, author)]),
            _ => Some(self.grants(table, Level::Lead)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_found_wherever_the_name_puts_it() {
        for (name, expected) in [
            ("Sellers can update order status", "sellers"),
            ("Allow buyers and shop owners to cancel", "buyers, shop owners"),
            ("Enable update for sellers", "sellers"),
            ("orders_update_seller", "seller"),
            ("orders_update_own", ""),
            ("Order owners edit", "owners"),
            ("Users can update orders for sellers", ""),
            ("Enable update for users based on user_id", ""),
            ("Allow all", ""),
        ] {
            let subjects: Vec<String> = Wording::of(name, "orders").subjects.iter().map(|it| it.join(" ")).collect();
            assert_eq!(subjects.join(", "), expected, "{name}");
        }
    }
}
