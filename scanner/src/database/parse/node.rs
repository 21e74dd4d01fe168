//! Short ways around a syntax tree.

use squawk_syntax::ast::{self, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{is_query, lower_expr};
use crate::database::model::{Expr, Name, Sql};

pub(crate) trait Node {
    fn child(&self, kind: K) -> Option<SyntaxNode>;
    fn type_child(&self) -> Option<SyntaxNode>;
    fn query_child(&self) -> Option<SyntaxNode>;
    /// The children of the child of this kind, if there is one.
    fn items(&self, list: K) -> impl Iterator<Item = SyntaxNode>;
    /// The first node of this kind, at any depth.
    fn find(&self, kind: K) -> Option<SyntaxNode>;
    fn find_all(&self, kind: K) -> Vec<SyntaxNode>;
    /// Whether a node or token of this kind is directly inside.
    fn has(&self, kind: K) -> bool;
    /// The identifier that this node is, unquoted and folded.
    fn identifier(&self) -> String;
    /// The first identifier of this kind, at any depth.
    fn identifier_of(&self, kind: K) -> Option<String>;
    fn identifiers_of(&self, kind: K) -> Vec<String>;
    /// The possibly qualified name that this node starts with.
    fn path(&self) -> Name;
    /// The outermost expressions and queries inside.
    fn operands(&self) -> Vec<SyntaxNode>;
    fn first_expr(&self) -> Option<Expr>;
    fn first_sql(&self) -> Option<Sql>;
    /// The value of the first string inside.
    fn string(&self) -> Option<String>;
}

impl Node for SyntaxNode {
    fn child(&self, kind: K) -> Option<SyntaxNode> {
        self.children().find(|child| child.kind() == kind)
    }

    fn type_child(&self) -> Option<SyntaxNode> {
        self.children().find(|child| ast::Type::can_cast(child.kind()) || child.kind() == K::PERCENT_TYPE)
    }

    fn query_child(&self) -> Option<SyntaxNode> {
        self.children().find(|child| is_query(child.kind()))
    }

    fn items(&self, list: K) -> impl Iterator<Item = SyntaxNode> {
        self.child(list).into_iter().flat_map(|list| list.children())
    }

    fn find(&self, kind: K) -> Option<SyntaxNode> {
        self.descendants().find(|node| node.kind() == kind)
    }

    fn find_all(&self, kind: K) -> Vec<SyntaxNode> {
        self.descendants().filter(|node| node.kind() == kind).collect()
    }

    fn has(&self, kind: K) -> bool {
        self.children_with_tokens().any(|element| element.kind() == kind)
    }

    fn identifier(&self) -> String {
        const MAX_BYTES: usize = 63;
        let mut name = ast::normalize_name_node(self);
        name.truncate(name.floor_char_boundary(MAX_BYTES));
        name
    }

    fn identifier_of(&self, kind: K) -> Option<String> {
        self.find(kind).map(|node| node.identifier())
    }

    fn identifiers_of(&self, kind: K) -> Vec<String> {
        self.find_all(kind).iter().map(Node::identifier).collect()
    }

    fn path(&self) -> Name {
        let Some(path) = self.descendants().find(|node| matches!(node.kind(), K::PATH | K::PATH_REF)) else {
            return Name::default();
        };
        let segments = path.descendants().filter(|node| matches!(node.kind(), K::PATH_SEGMENT | K::PATH_SEGMENT_REF));
        let mut segments: Vec<String> = segments.map(|segment| segment.identifier()).collect();
        let name = segments.pop().unwrap_or_default();
        Name { schema: segments.pop().filter(|schema| schema != "pg_catalog").unwrap_or_default(), name }
    }

    fn operands(&self) -> Vec<SyntaxNode> {
        let outermost = |child: SyntaxNode| match child.kind() {
            kind if ast::Expr::can_cast(kind) || is_query(kind) || kind == K::NAMED_ARG => vec![child],
            kind if ast::Type::can_cast(kind) => Vec::new(),
            _ => child.operands(),
        };
        self.children().flat_map(outermost).collect()
    }

    fn first_expr(&self) -> Option<Expr> {
        self.operands().first().map(lower_expr)
    }

    fn first_sql(&self) -> Option<Sql> {
        self.operands().first().map(|node| Sql { text: node.to_string(), expr: lower_expr(node) })
    }

    fn string(&self) -> Option<String> {
        self.descendants().filter_map(ast::Literal::cast).find_map(|literal| literal.string_value())
    }
}
