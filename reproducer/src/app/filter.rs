//! The one fix that fixseal writes in app code: a filter on the row's owner.

use std::sync::LazyLock;

use fixseal_project::{Entry, RelPath, Tree};
use fixseal_scanner::app::{Breach, Dialect, OwnerFilter};
use fixseal_scanner::database::{Actor, Owner};
use regex::Regex;
use serde_json::json;

use crate::bench::Bench;
use crate::catalogue::conditions;
use crate::sql::{asks_who, mentions};
use crate::vocabulary::ELEVATED;

static TABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\(\s*([\w$.]+)\.[\w$]+\s*,").expect("it is valid"));
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"import\s*\{(\s*)([^}]*)\}\s*from\s*["']drizzle-orm["']"#).expect("it is valid"));

impl Bench {
    /// Not where a policy shares the rows, or the route is for staff: there the filter would lock rightful callers out.
    pub(super) fn is_for_owner_alone(&self, breach: &Breach) -> bool {
        let table = breach.table.as_ref().and_then(|it| self.catalogue.table(it));
        let (Some(table), Some(filter)) = (table, &breach.owner_filter) else { return false };
        let belonging = self.catalogue.belonging(&table.name);
        let mut policies =
            table.policies.iter().filter(|it| it.permissive && it.applies("authenticated", breach.operation));
        breach.who == Actor::User
            && !ELEVATED.occur_in(&format!("{} {}", breach.entry.file, breach.entry.name))
            && matches!(&belonging.owner, Some(Owner::User { column }) if *column == filter.column)
            && (belonging.user_columns.len() == 1 || !table.policies.is_empty())
            && policies.all(|policy| {
                let condition = conditions([policy]);
                asks_who(&condition)
                    && mentions(&condition, &filter.column)
                    && !mentions(&condition, "or")
                    && self.catalogue.tables_in(&condition).iter().all(|it| it.name == table.name)
            })
    }
}

/// The tree with the filter, if the caller's id is at hand there and the file is UTF-8.
pub fn with_owner_filter(tree: &Tree, filter: &OwnerFilter) -> Option<Tree> {
    let entry = tree.get(&filter.location.file)?;
    let source = String::from_utf8(entry.read().ok()?).ok()?;
    // Spans count from after a byte order mark.
    let (mark, text) = source.split_at(source.len() - source.trim_start_matches('\u{feff}').len());
    let mut tree = tree.clone();
    let edited = Entry::from_bytes(entry.mode(), format!("{mark}{}", edited(text, filter)?));
    tree.insert(RelPath::new(&filter.location.file).ok()?, edited);
    Some(tree)
}

fn edited(text: &str, OwnerFilter { dialect, location, field, caller_id, .. }: &OwnerFilter) -> Option<String> {
    let (id, span) = (caller_id.as_deref()?, &location.span);
    let (before, own, after) = (text.get(..span.start)?, text.get(span.clone())?, text.get(span.end..)?);
    let is_name = field.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(match dialect {
        Dialect::Supabase => {
            let line = before.rsplit('\n').next()?;
            let call = line.trim_start();
            let gap = if call.starts_with('.') {
                format!("{line_end}{}", &line[..line.len() - call.len()])
            } else {
                String::new()
            };
            let column = if is_name && call.contains('\'') { format!("'{field}'") } else { json!(field).to_string() };
            format!("{before}{gap}.eq({column}, {id}){after}")
        }
        Dialect::Prisma if is_name => {
            // Last, so that no spread can replace it.
            let fields = own.strip_suffix('}')?.trim_end();
            let comma = if fields.ends_with([',', '{']) { "" } else { "," };
            format!("{before}{fields}{comma} {field}: {id}{}{after}", &own[fields.len()..])
        }
        Dialect::Drizzle if is_name => {
            let table = TABLE.captures(own)?.get(1)?.as_str();
            importing(format!("{before}and({own}, eq({table}.{field}, {id})){after}"))?
        }
        Dialect::Prisma | Dialect::Drizzle => return None,
    })
}

/// With Drizzle's `and` and `eq` in the import that the file has.
fn importing(mut text: String) -> Option<String> {
    let list = IMPORT.captures(&text)?.get(2)?;
    let lacks = |name: &&str| list.as_str().split(',').all(|it| it.trim() != *name);
    let (at, missing) =
        (list.start(), ["and", "eq"].into_iter().filter(lacks).map(|it| format!("{it}, ")).collect::<String>());
    text.insert_str(at, &missing);
    Some(text)
}

#[cfg(test)]
mod tests {
    use fixseal_project::Mode;
    use fixseal_scanner::Location;

    use super::*;

    #[test]
    fn the_filter_is_written_as_the_code_around_it() {
        let drizzle = "import { eq } from \"drizzle-orm\";\ndb.where(«eq(s.notes.id, id)»)";
        for (dialect, marked, expected) in [
            (Dialect::Supabase, "q.eq(\"id\", é)«».single()", "q.eq(\"id\", é).eq(\"owner\", u.id).single()"),
            (Dialect::Supabase, "q\r\n\t.eq('id', id)«»\r\n", "q\r\n\t.eq('id', id)\r\n\t.eq('owner', u.id)\r\n"),
            (Dialect::Prisma, "f({ where: «{ ...given }» })", "f({ where: { ...given, owner: u.id } })"),
            (
                Dialect::Drizzle,
                drizzle,
                "import { and, eq } from \"drizzle-orm\";\ndb.where(and(eq(s.notes.id, id), eq(s.notes.owner, u.id)))",
            ),
        ] {
            let span = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
            let location = Location { file: "a.ts".to_owned(), span, ..Location::default() };
            let [column, field] = ["owner"; 2].map(str::to_owned);
            let filter = OwnerFilter { dialect, location, column, field, caller_id: Some("u.id".to_owned()) };
            for mark in ["", "\u{feff}"] {
                let source = Entry::from_bytes(Mode::File, format!("{mark}{}", marked.replace(['«', '»'], "")));
                let tree = with_owner_filter(&Tree::from_iter([(RelPath::new("a.ts").unwrap(), source)]), &filter);
                assert_eq!(tree.unwrap().get("a.ts").unwrap().read().unwrap(), format!("{mark}{expected}").as_bytes());
            }
        }
    }
}
