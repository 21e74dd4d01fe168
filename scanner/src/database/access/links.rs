//! Which rows the facts of a way tie to each other, and to the caller.

use crate::database::logic::{Fact, Row, Term, Way};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Node<'a> {
    Row(u32),
    /// A column of the policy's own row.
    Column(&'a str),
    Input(&'a str),
}

/// Rows and inputs that are tied together. Constants tie nothing, and nor does being about the same caller.
pub(crate) struct Group<'a> {
    nodes: Vec<Node<'a>>,
    by_column: bool,
    pub(crate) has_caller: bool,
}

impl<'a> Group<'a> {
    pub(crate) fn of_row(way: &'a Way, row: &Row) -> Self {
        Self { nodes: vec![Node::Row(row.id)], by_column: false, has_caller: false }.grown(way)
    }

    /// What one column of the policy's own row is tied to, other than by lying in the same row.
    pub(crate) fn of_column(way: &'a Way, column: &'a str) -> Self {
        Self { nodes: vec![Node::Column(column)], by_column: true, has_caller: false }.grown(way)
    }

    fn node(&self, leaf: &'a Term) -> Option<Node<'a>> {
        match leaf {
            Term::Field(row, column) if self.by_column && row.is_subject() => Some(Node::Column(column)),
            Term::Input(name) => Some(Node::Input(name)),
            _ => leaf.row().map(|row| Node::Row(row.id)),
        }
    }

    fn grown(mut self, way: &'a Way) -> Self {
        let mut pending: Vec<&Fact> = way.facts().filter(|fact| fact.is_positive()).collect();
        while let Some(at) = pending.iter().position(|fact| self.touches(fact)) {
            for leaf in pending.swap_remove(at).leaves() {
                self.has_caller |= leaf.is_caller();
                self.nodes.extend(self.node(leaf).filter(|node| !self.nodes.contains(node)));
            }
        }
        self
    }

    pub(crate) fn touches(&self, fact: &'a Fact) -> bool {
        fact.leaves().filter_map(|leaf| self.node(leaf)).any(|node| self.nodes.contains(&node))
    }

    pub(crate) fn contains(&self, row: &Row) -> bool {
        self.nodes.contains(&Node::Row(row.id))
    }

    pub(crate) fn has_subject(&self) -> bool {
        self.nodes.contains(&Node::Row(Row::SUBJECT))
    }

    pub(crate) fn contains_input(&self, name: &str) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Input(it) if *it == name))
    }

    pub(crate) fn has_input(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Input(_)))
    }

    /// Whether nothing is said of it.
    pub(crate) fn is_alone(&self) -> bool {
        self.nodes.len() == 1 && !self.has_caller
    }
}
