//! Holes that the rules did not see, because only running the project's code shows them.
//!
//! The rules have judged whatever is plainly open. What is left is code that tries to keep strangers out, and fails.

use fixseal_scanner::database::model::{Expr, Function, Name, Operation, Policy, Privilege, Table};
use fixseal_scanner::database::{Actor, Audience, Hole, Owner, finding};
use fixseal_scanner::{Finding, Severity};

use crate::attempt::Caller;
use crate::bench::Bench;
use crate::catalogue::{conditions, writes_of};
use crate::error::Result;
use crate::report::{Access, Role, TableAccess};
use crate::sql::{asks_who, constants, mentions, names_in};
use crate::vocabulary::{ELEVATED, HIDDEN, LINK, SHOWN};
use crate::world::{Person, Row, json_keys};

impl Bench {
    pub(super) fn discover(&self, matrix: &[(Name, TableAccess)], known: &[Finding]) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for (table, line) in
            matrix.iter().filter(|(table, line)| line.owned && self.catalogue.schema.tables[table].row_security)
        {
            let row =
                line.bucket.as_ref().map_or_else(|| self.world.target(table), |bucket| self.world.files.get(bucket));
            let is_served = line.bucket.is_some() || self.catalogue.schema.exposed.contains(&table.schema);
            let Some(row) = row.filter(|row| is_served && row.owner == Person::Alice) else { continue };
            let is_open = |operation: &Operation| {
                let mut cells = line.cells.iter().filter(|it| it.operation == *operation && it.role != Role::Owner);
                cells.any(|it| it.access == Access::Allowed) && !known.iter().any(|it| covers(it, row, *operation))
            };
            for group in [&[Operation::Select][..], &[Operation::Insert], &[Operation::Update, Operation::Delete]] {
                let operations: Vec<Operation> = group.iter().copied().filter(is_open).collect();
                if !operations.is_empty() {
                    found.extend(self.failed_policy(row, operations)?);
                }
            }
        }
        for table in self.catalogue.own_tables().filter(|it| self.catalogue.schema.exposed.contains(&it.name.schema)) {
            let is_it = |it: &Finding| matches!(&it.hole, Some(Hole::Metadata { table: of, .. }) if *of == table.name);
            if !known.iter().any(is_it) {
                found.extend(self.forged_claim(table)?);
            }
        }
        for function in self.catalogue.schema.all_functions() {
            if !known.iter().any(|it| it.hole.as_ref().is_some_and(|hole| hole.object() == function.name)) {
                found.extend(self.failed_check(function)?);
            }
        }
        Ok(found)
    }

    fn failed_policy(&self, row: &Row, operations: Vec<Operation>) -> Result<Option<Finding>> {
        let (table, belonging) = (self.table_of(row), self.catalogue.belonging(&row.table));
        let (reads, adds) = (operations[0] == Operation::Select, operations[0] == Operation::Insert);
        let is_public = belonging.audience == Audience::Public && row.bucket().is_none() || self.is_public_file(row);
        if reads && is_public || adds && (row.found || row.bucket().is_some()) {
            return Ok(None);
        }
        let callers = [Caller::Visitor, Caller::User(Person::Dave), Caller::BOB];
        let attacks = self.successful(self.intrusions(&callers, &[row], &operations)?)?;
        let letting = self.letting(table, &attacks)?;
        let is_sensitive = !adds && self.catalogue.ownership.is_sensitive(&row.table);
        let is_unmeant = |policy: &&Policy| {
            (is_sensitive || self.tries_to_restrict(table, policy)) && !self.minds_publishing(table, policy)
        };
        let mut is_slip = !letting.is_empty() && letting.iter().all(is_unmeant);
        // Whoever may read a row on purpose may often read its parts.
        if let (true, Some(Owner::Parent { table: parent, .. })) = (reads && is_slip, &belonging.owner)
            && let Some(parent) = self.world.target(parent)
        {
            is_slip = !self.any_succeeds(&[self.reading(Caller::BOB, parent)])?;
        }
        // Whatever the policy looks like, a stranger at a private row is at least a question.
        let is_trespass = !adds && (!reads || self.is_private(&row.table) || row.bucket().is_some());
        if attacks.is_empty() || !is_slip && !is_trespass {
            return Ok(None);
        }
        let who = if attacks.iter().any(|it| it.who == Caller::Visitor) { Actor::Visitor } else { Actor::User };
        let policies = letting.iter().map(|it| it.name.clone()).collect();
        let hole = match (row.bucket(), &belonging.owner) {
            (Some(bucket), _) => Hole::Bucket { bucket: Some(bucket.to_owned()), operations, who, policies },
            (None, Some(Owner::User { column } | Owner::Parent { column, .. })) if adds => {
                Hole::Impersonation { table: row.table.clone(), column: column.clone(), operations, who, policies }
            }
            _ if adds => return Ok(None),
            _ => Hole::OpenPolicy { table: row.table.clone(), operations, who, policies },
        };
        let mut finding = finding(&self.catalogue.schema, &self.catalogue.ownership, hole);
        // If only Bob gets through, it may be by a standing that seeding gave him. Being in another tenant is none.
        let consulted = self.catalogue.tables_in(&conditions(letting));
        let is_tenancy = |it: &&Table| it.name == row.table || self.catalogue.belonging(&it.name).membership.is_some();
        let by_tenancy = consulted.iter().all(is_tenancy)
            && consulted.iter().any(|it| it.name != row.table)
            && self.is_in_tenant(&row.table);
        if attacks.iter().all(|it| it.who == Caller::BOB) && !by_tenancy {
            finding.severity = finding.severity.min(Severity::Medium);
            finding.message +=
                " This takes a row in another table, such as one that makes a user staff. Is that meant?";
        } else if !is_slip && finding.severity >= Severity::High {
            finding.severity = Severity::Medium;
            finding.message += " Is that meant?";
        }
        Ok(Some(finding))
    }

    /// A request that works only once Bob has edited his own metadata.
    fn forged_claim(&self, table: &Table) -> Result<Option<Finding>> {
        for policy in table.policies.iter().filter(|it| it.permissive) {
            let code = self.catalogue.with_definitions(&conditions([policy]));
            for key in json_keys(&code).into_iter().filter(|_| code.contains("user_meta")) {
                let operations = policy.command.map_or(Operation::ALL.to_vec(), |it| vec![it]);
                let (table, policies) = (table.name.clone(), vec![policy.name.clone()]);
                let value = constants(&code).into_iter().find(|it| ELEVATED.occur_in(it) && *it != key);
                let column = self.catalogue.column(&table, &key).map(|it| it.name.clone());
                let hole = Hole::Metadata { table, operations, policies, key: vec![key], value, column };
                if self.any_succeeds(&self.plan(&hole)?.attacks)? {
                    return Ok(Some(finding(&self.catalogue.schema, &self.catalogue.ownership, hole)));
                }
            }
        }
        Ok(None)
    }

    fn is_in_tenant(&self, table: &Name) -> bool {
        let belonging = self.catalogue.belonging(table);
        let is_tenant = |table: &Name| matches!(self.catalogue.belonging(table).owner, Some(Owner::Members(_)));
        is_tenant(table)
            || belonging.parents.iter().any(|it| matches!(it, Owner::Parent { table, .. } if is_tenant(table)))
    }

    /// Whether the policy has an eye on rows being published.
    fn minds_publishing(&self, table: &Table, policy: &Policy) -> bool {
        let code = self.catalogue.with_definitions(&conditions([policy]));
        let tables = self.catalogue.tables_in(&code).into_iter().chain([table]);
        let mut published = tables.flat_map(|it| &self.catalogue.belonging(&it.name).published);
        let is_switch =
            |name: &String| name != "public" && [SHOWN, HIDDEN, LINK].iter().any(|words| words.occur_in(name));
        published.any(|test| mentions(&code, &test.column))
            || names_in(&code).iter().any(is_switch)
            || code.contains("'public'::")
    }

    /// Whether the policy asks who the caller is in more than a plain way.
    fn tries_to_restrict(&self, table: &Table, policy: &Policy) -> bool {
        let is_opaque = |expr: &Expr| match expr {
            Expr::Call { function, .. } => {
                self.catalogue.schema.functions.contains_key(function) && !function.is_platform()
            }
            Expr::Column { name, .. } => self.catalogue.is_link(table, name),
            Expr::Subquery(query) => query.selects.iter().any(|it| !it.from.is_empty()),
            _ => matches!(expr, Expr::Exists(_)),
        };
        let mut expressions =
            [&policy.using, &policy.with_check].into_iter().flatten().flat_map(|it| it.expr.descendants());
        asks_who(&self.catalogue.with_definitions(&conditions([policy]))) && expressions.any(is_opaque)
    }

    /// A check that stops Bob and not a visitor, for whom `auth.uid() <> owner` is null and so not true.
    fn failed_check(&self, function: &Function) -> Result<Option<Finding>> {
        let schema = &self.catalogue.schema;
        let is_open = schema.serves(&function.name, "anon") && function.grants.allows("anon", Privilege::Execute);
        if !(function.security_definer && function.is_callable() && is_open && asks_who(&function.definition)) {
            return Ok(None);
        }
        let writes = writes_of(function).into_iter().map(|it| (&it.table, it.operation));
        let read = self.catalogue.tables_in(&function.definition).into_iter().filter(|it| self.is_private(&it.name));
        for (table, operation) in
            writes.chain(read.map(|it| (&it.name, Operation::Select))).filter(|(it, _)| self.is_owned(it)).take(3)
        {
            let (function, arguments, table) = (function.name.clone(), function.argument_types(), table.clone());
            let hole = Hole::Definer {
                function,
                arguments,
                who: Actor::Visitor,
                table,
                operation,
                argument: None,
                column: None,
            };
            if let [only] = &self.successful(self.plan(&hole)?.attacks)?[..]
                && only.who == Caller::Visitor
            {
                return Ok(Some(finding(schema, &self.catalogue.ownership, hole)));
            }
        }
        Ok(None)
    }
}

/// Whether the finding already says that strangers can do this to the row.
fn covers(finding: &Finding, row: &Row, operation: Operation) -> bool {
    finding.hole.as_ref().is_some_and(|hole| {
        hole.object() == row.table
            && match hole {
                Hole::Unprotected { .. } => true,
                Hole::OpenPolicy { operations, .. } if operation != Operation::Select => {
                    operations.iter().any(|it| *it != Operation::Select)
                }
                Hole::OpenPolicy { operations, .. } => operations.contains(&operation),
                Hole::Bucket { bucket, operations, .. } => {
                    (bucket.is_none() || bucket.as_deref() == row.bucket())
                        && operations.contains(&Operation::Select) == (operation == Operation::Select)
                }
                Hole::Impersonation { .. } | Hole::JoinTenant { .. } => operation == Operation::Insert,
                _ => false,
            }
    })
}
