//! JSON, YAML and TOML as one kind of tree, in which each value knows its place.

use std::collections::HashMap;

use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const MAX_DEPTH: usize = 128;
/// What YAML's aliases may add to a document, in values and bytes of text.
const MAX_ALIASED: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// A byte offset into the text.
    pub at: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Null,
    Flag(bool),
    /// Numbers and dates too, as they are written.
    Text(String),
    List(Vec<Node>),
    /// In order, with any key that is repeated.
    Map(Vec<(String, Node)>),
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct SyntaxError {
    /// A byte offset into the text.
    pub at: usize,
    pub problem: String,
    /// The text may be valid, and is past a limit.
    pub is_too_large: bool,
}

impl SyntaxError {
    fn new(at: usize, problem: impl ToString) -> Self {
        Self { at, problem: problem.to_string(), is_too_large: false }
    }

    fn too_large(at: usize, problem: impl ToString) -> Self {
        Self { is_too_large: true, ..Self::new(at, problem) }
    }
}

impl Node {
    /// Comments and trailing commas are allowed.
    pub fn from_json(text: &str) -> Result<Self, SyntaxError> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        let parsed = parsed.map_err(|error| SyntaxError::new(error.range().start, error.kind()));
        Ok(parsed?.value.map_or(Self { at: 0, shape: Shape::Null }, of_json))
    }

    pub fn from_toml(text: &str) -> Result<Self, SyntaxError> {
        let table = DeTable::parse(text)
            .map_err(|error| SyntaxError::new(error.span().map_or(0, |span| span.start), error.message()))?;
        Ok(of_toml(Spanned::new(0..0, DeValue::Table(table.into_inner()))))
    }

    /// One node for each document.
    pub fn from_yaml(text: &str) -> Result<Vec<Self>, SyntaxError> {
        // The parser counts characters.
        let offsets: Vec<usize> =
            if text.is_ascii() { Vec::new() } else { text.char_indices().map(|it| it.0).collect() };
        let offset = |index: usize| match offsets.is_empty() {
            true => index.min(text.len()),
            false => offsets.get(index).copied().unwrap_or(text.len()),
        };
        let (mut documents, mut open) = (Vec::new(), Vec::<Collection>::new());
        let (mut anchors, mut aliased) = (HashMap::<usize, Node>::new(), 0);
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|it| SyntaxError::new(offset(it.marker().index()), it.info()))?;
            let at = offset(span.start.index());
            let is_alias = matches!(event, Event::Alias(_));
            let (node, anchor) = match event {
                Event::Scalar(value, style, anchor, _) => (Node { at, shape: scalar(&value, style) }, anchor),
                Event::Alias(anchor) => (anchors.get(&anchor).cloned().unwrap_or(Node { at, shape: Shape::Null }), 0),
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) if open.len() < MAX_DEPTH => {
                    let is_map = matches!(event, Event::MappingStart(..));
                    open.push(Collection { at, anchor, is_map, items: Vec::new() });
                    continue;
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    return Err(SyntaxError::too_large(at, format!("it is nested more than {MAX_DEPTH} deep")));
                }
                Event::SequenceEnd | Event::MappingEnd if let Some(collection) = open.pop() => collection.close(),
                _ => continue,
            };
            if anchor != 0 || is_alias {
                aliased += node.weight(open.len());
            }
            if aliased > MAX_ALIASED {
                return Err(SyntaxError::too_large(at, "its aliases make it too large"));
            }
            anchors.extend((anchor != 0).then(|| (anchor, node.clone())));
            open.last_mut().map_or(&mut documents, |parent| &mut parent.items).push(node);
        }
        Ok(documents)
    }

    /// The last value of that key, or the one that a YAML merge brings.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let own = self.entries().iter().rfind(|(name, _)| name == key).map(|(_, value)| value);
        let mut merged = self.entries().iter().filter(|(name, _)| name == "<<").flat_map(|(_, value)| value.items());
        own.or_else(|| merged.find_map(|other| other.get(key)))
    }

    pub fn text(&self) -> Option<&str> {
        if let Shape::Text(text) = &self.shape { Some(text) } else { None }
    }

    /// Empty unless it is a map.
    pub fn entries(&self) -> &[(String, Node)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    /// Any other value counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.shape {
            Shape::List(items) => items,
            Shape::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Aliases can nest a tree deeper than its text is, which counts as too heavy.
    fn weight(&self, depth: usize) -> usize {
        match &self.shape {
            _ if depth > MAX_DEPTH => MAX_ALIASED,
            Shape::Null | Shape::Flag(_) => 1,
            Shape::Text(text) => 1 + text.len(),
            Shape::List(items) => 1 + items.iter().map(|item| item.weight(depth + 1)).sum::<usize>(),
            Shape::Map(entries) => 1 + entries.iter().map(|(key, it)| key.len() + it.weight(depth + 1)).sum::<usize>(),
        }
    }
}

struct Collection {
    at: usize,
    anchor: usize,
    is_map: bool,
    /// In a map, keys and values take turns.
    items: Vec<Node>,
}

impl Collection {
    fn close(self) -> (Node, usize) {
        let mut items = self.items.into_iter();
        let shape = if self.is_map {
            let entry = || Some((items.next()?.text().unwrap_or_default().to_owned(), items.next()?));
            Shape::Map(std::iter::from_fn(entry).collect())
        } else {
            Shape::List(items.collect())
        };
        (Node { at: self.at, shape }, self.anchor)
    }
}

fn scalar(value: &str, style: ScalarStyle) -> Shape {
    match (style, value) {
        (ScalarStyle::Plain, "" | "~" | "null" | "Null" | "NULL") => Shape::Null,
        (ScalarStyle::Plain, "true" | "True" | "TRUE") => Shape::Flag(true),
        (ScalarStyle::Plain, "false" | "False" | "FALSE") => Shape::Flag(false),
        _ => Shape::Text(value.to_owned()),
    }
}

fn of_json(value: Json) -> Node {
    let at = value.start();
    let shape = match value {
        Json::NullKeyword(_) => Shape::Null,
        Json::BooleanLit(flag) => Shape::Flag(flag.value),
        Json::NumberLit(number) => Shape::Text(number.value.to_owned()),
        Json::StringLit(text) => Shape::Text(text.value.into_owned()),
        Json::Array(array) => Shape::List(array.elements.into_iter().map(of_json).collect()),
        Json::Object(object) => {
            Shape::Map(object.properties.into_iter().map(|it| (it.name.into_string(), of_json(it.value))).collect())
        }
    };
    Node { at, shape }
}

fn of_toml(value: Spanned<DeValue>) -> Node {
    let at = value.span().start;
    let shape = match value.into_inner() {
        DeValue::Boolean(flag) => Shape::Flag(flag),
        DeValue::String(text) => Shape::Text(text.into_owned()),
        DeValue::Integer(number) => Shape::Text(number.as_str().to_owned()),
        DeValue::Float(number) => Shape::Text(number.as_str().to_owned()),
        DeValue::Datetime(date) => Shape::Text(date.to_string()),
        DeValue::Array(items) => Shape::List(items.into_iter().map(of_toml).collect()),
        DeValue::Table(table) => {
            Shape::Map(table.into_iter().map(|(key, value)| (key.into_inner().into_owned(), of_toml(value))).collect())
        }
    };
    Node { at, shape }
}
