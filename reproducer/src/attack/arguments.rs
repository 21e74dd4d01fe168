//! Calls to a project's function, with arguments guessed from their names and types.

use fixseal_scanner::database::model::{Argument, Function, Name, Operation};

use crate::bench::Bench;
use crate::error::Result;
use crate::sql::{ident, joined, value};
use crate::vocabulary::Words;
use crate::world::{Person, Row};

const DECORATIONS: [&str; 12] = ["p", "v", "in", "arg", "input", "param", "new", "target", "the", "uuid", "val", ""];
const LATE: Words = Words("end until to before max");

/// What a call is about.
pub(crate) struct Errand<'a> {
    /// Whose ids go into the arguments that `given` leaves open.
    pub(crate) person: Person,
    pub(crate) table: Option<&'a Name>,
    /// A write needs values that differ from the row's, and a read needs the same.
    pub(crate) operation: Operation,
    /// An argument's name and value.
    pub(crate) given: Option<(&'a str, &'a str)>,
}

impl Bench {
    /// A `select` of the function. Arguments with a default are left out, unless they name a user or a row.
    pub(crate) fn call(&self, function: &Function, errand: &Errand) -> Result<String> {
        let tables = errand
            .table
            .into_iter()
            .chain(self.catalogue.tables_in(&function.definition).into_iter().map(|it| &it.name));
        let rows: Vec<&Row> =
            tables.filter_map(|table| self.world.row(table, errand.person).or(self.world.target(table))).collect();
        let named = function.arguments.iter().all(|it| !it.name.starts_with('$'));
        let overloaded = self.catalogue.schema.functions.get(&function.name).is_some_and(|all| all.len() > 1);
        let types = self.catalogue.routine(function).filter(|_| overloaded).map(|it| &it.argument_types);
        let mut parts = Vec::new();
        for (place, argument) in function.arguments.iter().enumerate() {
            let text = match errand.given {
                Some((name, text)) if name == argument.name => Some(text.to_owned()),
                _ if named && argument.default.is_some() && argument.data_type != "uuid" => continue,
                _ => self.guess(argument, &rows, errand)?,
            };
            let text = text.map(|it| as_type(&it, &argument.data_type));
            let label = if named { format!("{} => ", ident(&argument.name)) } else { String::new() };
            let cast = types.and_then(|it| it.get(place)).map(|it| format!("::{it}")).unwrap_or_default();
            parts.push(format!("{label}{}{cast}", value(text.as_deref())));
        }
        let has_columns = function.returns_set && (function.returns != "record" || !function.outputs.is_empty());
        Ok(format!(
            "select {}{}({})",
            if has_columns { "* from " } else { "" },
            function.name.quoted(),
            joined(parts, ", ")
        ))
    }

    fn guess(&self, argument: &Argument, rows: &[&Row], errand: &Errand) -> Result<Option<String>> {
        let lower = argument.name.to_lowercase();
        let stem = joined(lower.split('_').filter(|word| !DECORATIONS.contains(word)), "_");
        let kind = argument.data_type.trim_end_matches("[]");
        let thing = stem.trim_end_matches('s').trim_end_matches("_id");
        let is_id = kind == "uuid" || stem.ends_with("id") || stem.ends_with("ids");
        for row in rows {
            let names = [stem.clone(), format!("{thing}_id")];
            let mut columns = self.catalogue.columns(&row.table);
            let Some(column) =
                columns.find(|it| names.contains(&it.name.to_lowercase()) && (it.base == "uuid") == (kind == "uuid"))
            else {
                continue;
            };
            let is_content = !is_id && !self.is_tied(row, &column.name);
            if is_content
                && errand.operation == Operation::Update
                && let Some(other) = self.other_value(row, column)?
            {
                return Ok(Some(other));
            }
            if let Some(text) = row.get(&column.name) {
                return Ok(Some(text.to_owned()));
            }
        }
        let is_it =
            |row: &&&Row| thing.len() > 1 && row.table.name.to_lowercase().contains(thing.trim_end_matches('y'));
        if let Some(id) =
            rows.iter().find(is_it).filter(|_| is_id || kind.contains("int")).and_then(|it| it.get(it.key.first()?))
        {
            return Ok(Some(id.to_owned()));
        }
        let reads = errand.operation == Operation::Select;
        let names_table = errand.given.zip(errand.table).is_some_and(|((_, text), table)| text == table.name);
        let text = match kind {
            "uuid" => return Ok(Some(errand.person.id())),
            "text" | "character varying" if stem.contains("email") => return Ok(Some(errand.person.email())),
            "text" | "character varying" if Words("user uid").occur_in(&stem) && is_id => {
                return Ok(Some(errand.person.id()));
            }
            "text" | "character varying" | "name" if Words("schema").occur_in(&stem) => "public",
            // Beside a table's name, text is likely a column's.
            "text" | "character varying" | "name" if names_table => {
                let columns = rows.iter().flat_map(|row| self.catalogue.columns(&row.table));
                return Ok(columns.min_by_key(|it| it.category != 'S').map(|it| it.name.clone()));
            }
            "text" | "character varying" if Words("direction dir").occur_in(&stem) => "asc",
            "text" | "character varying" if Words("sort order column col field orderby sortby").occur_in(&stem) => {
                return Ok(rows.first().and_then(|row| row.key.first().cloned()));
            }
            "text" | "character varying" => {
                if reads {
                    ""
                } else {
                    "edited"
                }
            }
            "boolean" => "true",
            "smallint" | "integer" | "bigint" | "numeric" | "real" | "double precision" => match () {
                () if Words("offset skip threshold min").occur_in(&stem) => "0",
                () if Words("limit count size max day").occur_in(&stem) && reads => "1000",
                () => "1",
            },
            "json" | "jsonb" => "{}",
            _ if kind == "date" || kind.starts_with("timestamp") => {
                if LATE.occur_in(&stem) {
                    "2199-01-01"
                } else {
                    "2000-01-01"
                }
            }
            _ if kind.ends_with("vector") => {
                let vector = |row: &&Row| {
                    Some(row.get(&self.catalogue.columns(&row.table).find(|it| it.base == "vector")?.name)?.to_owned())
                };
                return Ok(rows.iter().find_map(vector));
            }
            _ => return Ok(self.catalogue.schema.enum_labels(kind).and_then(<[_]>::last).cloned()),
        };
        Ok(Some(text.to_owned()))
    }
}

/// One value, as an array of one where the type asks for that.
fn as_type(text: &str, data_type: &str) -> String {
    if data_type.ends_with("[]") && !text.starts_with('{') { format!("{{{text:?}}}") } else { text.to_owned() }
}
