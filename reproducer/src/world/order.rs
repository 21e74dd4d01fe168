//! The order in which tables are given rows.

use std::collections::BTreeSet;

use fixseal_scanner::database::model::{Name, Table};

use crate::catalogue::Catalogue;

/// A cycle is cut at a reference that may be null, where there is one. Partitions come later.
pub(super) fn parents_first(catalogue: &Catalogue) -> Vec<Name> {
    fn visit<'a>(catalogue: &'a Catalogue, table: &'a Table, open: &mut BTreeSet<&'a Name>, order: &mut Vec<Name>) {
        if !open.insert(&table.name) {
            return;
        }
        let mut parents: Vec<_> = table
            .columns
            .iter()
            .filter_map(|it| Some((it.not_null, catalogue.reference(table, &it.name)?.0)))
            .collect();
        parents.sort_by_key(|(required, _)| !required);
        for (required, parent) in
            parents.into_iter().filter_map(|(required, name)| Some((required, catalogue.table(name)?)))
        {
            if required || !requires(parent, &table.name) {
                visit(catalogue, parent, open, order);
            }
        }
        order.push(table.name.clone());
    }
    fn requires(table: &Table, other: &Name) -> bool {
        table
            .columns
            .iter()
            .any(|column| column.not_null && table.reference(&column.name).is_some_and(|(it, _)| it == other))
    }
    let platform = [Name::auth_users(), Name::storage_objects(), Name::new("storage", "buckets")];
    let (mut open, mut order) = (platform.iter().collect(), Vec::new());
    // Memberships come early, since triggers on other tables ask for them.
    let mut tables: Vec<&Table> = catalogue.own_tables().filter(|table| table.partition_of.is_none()).collect();
    tables.sort_by_key(|table| catalogue.belonging(&table.name).membership.is_none());
    tables.into_iter().for_each(|table| visit(catalogue, table, &mut open, &mut order));
    order
}
