//! The tables and columns behind the models of a Prisma schema.

pub(super) struct Model {
    pub(super) table: String,
    /// Each field, and its column.
    pub(super) fields: Vec<(String, String)>,
}

impl Model {
    pub(super) fn column<'m>(&'m self, field: &'m str) -> &'m str {
        self.fields.iter().find(|(name, _)| name == field).map_or(field, |(_, column)| column)
    }

    pub(super) fn columns(&self) -> Vec<String> {
        self.fields.iter().map(|(_, column)| column.clone()).collect()
    }
}

/// By their names in lower case. Prisma's syntax has one declaration a line.
pub(super) fn models(schema: &str) -> Vec<(String, Model)> {
    let (mut all, mut open) = (Vec::new(), None);
    for line in schema.lines().map(|it| it.split("//").next().unwrap_or_default()) {
        let mapped = line.split_once("@map(").and_then(|(_, rest)| rest.split('"').nth(1));
        match (&line.split_whitespace().collect::<Vec<_>>()[..], &mut open) {
            (["model", name, "{"], None) => {
                open = Some((name.to_lowercase(), Model { table: (*name).to_owned(), fields: Vec::new() }));
            }
            (["}"], _) => all.extend(open.take()),
            ([first, ..], Some((_, model))) if first.starts_with("@@") => {
                model.table = mapped.unwrap_or(&model.table).to_owned();
            }
            ([name, kind, ..], Some((_, model))) if !kind.ends_with("[]") && !line.contains("@relation") => {
                model.fields.push(((*name).to_owned(), mapped.unwrap_or(name).to_owned()));
            }
            _ => {}
        }
    }
    all
}
