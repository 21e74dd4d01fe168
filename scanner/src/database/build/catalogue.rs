//! The system views that migration scripts loop over, made from the model so far.

use super::constant::{Row, Value};
use crate::database::model::{Name, Operation, Schema, Table};

fn row<const N: usize>(columns: [(&str, &str); N]) -> Row {
    let value = |text: &str| match text {
        "true" | "false" => Value::Bool(text == "true"),
        _ => Value::Text(text.to_owned()),
    };
    columns.into_iter().map(|(name, text)| (name.to_owned(), value(text))).collect()
}

/// The rows of `relation`, or `None` if it is not modelled. An object's qualified name stands for its `oid`.
pub(super) fn rows(schema: &Schema, relation: &Name, only_table: Option<&str>) -> Option<Vec<Row>> {
    let tables: Vec<&Table> = match only_table {
        Some(name) => schema.namespaces.keys().filter_map(|it| schema.tables.get(&Name::new(it, name))).collect(),
        None => schema.tables.values().collect(),
    };
    Some(match (relation.schema.as_str(), relation.name.as_str()) {
        ("", "pg_namespace") => schema.namespaces.keys().map(|it| row([("oid", it), ("nspname", it)])).collect(),
        ("", "pg_roles") => {
            ["anon", "authenticated", "service_role", "postgres"].map(|it| row([("rolname", it)])).to_vec()
        }
        ("", "pg_type") => {
            schema.enums.keys().map(|it| row([("typname", &it.name), ("typnamespace", &it.schema)])).collect()
        }
        ("", "pg_views") => {
            let plain = schema.views.values().filter(|view| !view.materialized);
            plain.map(|view| row([("schemaname", &view.name.schema), ("viewname", &view.name.name)])).collect()
        }
        ("", "pg_proc") => {
            let rows = schema.all_functions().map(|it| {
                let (oid, definer) = (it.signature(), it.security_definer.to_string());
                row([
                    ("oid", &oid),
                    ("proname", &it.name.name),
                    ("pronamespace", &it.name.schema),
                    ("prosecdef", &definer),
                ])
            });
            rows.collect()
        }
        ("storage", "buckets") => schema
            .buckets
            .iter()
            .map(|(id, it)| row([("id", id), ("name", id), ("public", &it.public.to_string())]))
            .collect(),
        _ => {
            // Tells a relation that is not modelled from one with no rows, even if there is no table.
            table_rows(&Table::default(), relation)?;
            tables.into_iter().filter_map(|table| table_rows(table, relation)).flatten().collect()
        }
    })
}

fn table_rows(table: &Table, relation: &Name) -> Option<Vec<Row>> {
    let (schema, name, oid) = (table.name.schema.as_str(), table.name.name.as_str(), &table.name.quoted());
    let secured = &table.row_security.to_string();
    let constraints = table.keys.iter().map(|it| &it.name).chain(table.foreign_keys.iter().map(|it| &it.name));
    let constraints = constraints.chain(table.checks.iter().map(|it| &it.name));
    let standard = |more: Row| row([("table_schema", schema), ("table_name", name)]).into_iter().chain(more).collect();
    Some(match (relation.schema.as_str(), relation.name.as_str()) {
        ("", "pg_tables") => vec![row([
            ("schemaname", schema),
            ("tablename", name),
            ("rowsecurity", secured),
            ("tableowner", "postgres"),
        ])],
        ("", "pg_class") => vec![row([
            ("oid", oid),
            ("relname", name),
            ("relnamespace", schema),
            ("relkind", "r"),
            ("relrowsecurity", secured),
        ])],
        ("", "pg_policies") => {
            let rows = table.policies.iter().map(|it| {
                let command = it.command.map_or("all", Operation::keyword).to_uppercase();
                row([("schemaname", schema), ("tablename", name), ("policyname", &it.name), ("cmd", &command)])
            });
            rows.collect()
        }
        ("", "pg_policy") => table.policies.iter().map(|it| row([("polrelid", oid), ("polname", &it.name)])).collect(),
        ("", "pg_trigger") => table
            .triggers
            .iter()
            .map(|it| row([("tgrelid", oid), ("tgname", &it.name), ("tgisinternal", "false")]))
            .collect(),
        ("", "pg_constraint") => constraints.map(|it| row([("conrelid", oid), ("conname", it)])).collect(),
        ("information_schema", "tables") => vec![standard(row([("table_type", "BASE TABLE")]))],
        ("information_schema", "table_constraints") => {
            constraints.map(|it| standard(row([("constraint_name", it)]))).collect()
        }
        ("information_schema", "columns") => table
            .columns
            .iter()
            .map(|it| standard(row([("column_name", &it.name), ("data_type", &it.data_type)])))
            .collect(),
        _ => return None,
    })
}
