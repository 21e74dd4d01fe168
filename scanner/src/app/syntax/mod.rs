//! JavaScript and TypeScript, reduced to the few forms that matter to the flow of values.
//!
//! The tree owns its text and its depth is bounded, so nothing above this folder depends on oxc or overflows a stack.

mod class;
mod expression;
mod limits;
mod module;
mod pattern;
mod statement;

use std::collections::HashMap;
use std::rc::Rc;

pub(super) use limits::STACK_BYTES;
pub(super) use module::parse;
pub(super) use oxc_span::Span;

pub(super) type Text = Rc<str>;
/// Tells apart the variables of one file.
pub(super) type Symbol = u32;

pub(super) const THIS: Symbol = Symbol::MAX;
/// The property of a class that makes an instance.
pub(super) const CONSTRUCTOR: &str = "#new";

#[derive(Default)]
pub(super) struct Module {
    pub(super) is_client: bool,
    /// Its exports are server actions.
    pub(super) is_server: bool,
    pub(super) is_common_js: bool,
    pub(super) body: Vec<Statement>,
    /// The statements of `body` that give each top-level variable its value.
    pub(super) definers: HashMap<Symbol, Vec<usize>>,
    /// Each imported variable, as an expression that fetches it.
    pub(super) imports: HashMap<Symbol, Expr>,
    pub(super) exports: Vec<Export>,
    /// The modules of `export * from`.
    pub(super) passed_on: Vec<Text>,
    /// Every module that it loads when it runs.
    pub(super) dependencies: Vec<Text>,
    /// Functions that start with `"use server"`.
    pub(super) actions: Vec<Rc<Function>>,
    pub(super) bindings: HashMap<Symbol, Binding>,
    /// Reads of environment variables.
    pub(super) variables: Vec<(Text, Span)>,
    /// The words of string literals that are long enough to be a key, as the one after `Bearer` may be.
    pub(super) literals: Vec<(Text, Span)>,
}

pub(super) struct Export {
    pub(super) name: Text,
    pub(super) value: Expr,
    pub(super) span: Span,
}

pub(super) struct Binding {
    pub(super) name: Text,
    /// From its declaration to the end of its block.
    pub(super) visible: Span,
}

pub(super) enum Statement {
    Do(Expr),
    Declare(Pattern, Expr),
    Block(Vec<Statement>),
    If(Expr, Box<Statement>, Box<Statement>),
    /// The pattern takes an element of the expression's value.
    Loop(Option<(Pattern, Expr)>, Box<Statement>),
    Switch(Expr, Vec<(Option<Expr>, Statement)>),
    Try {
        body: Box<Statement>,
        handler: Option<Box<Statement>>,
        finalizer: Option<Box<Statement>>,
    },
    Return(Expr),
    Throw(Expr),
    Break,
    Continue,
}

pub(super) enum Pattern {
    Ignored,
    Variable(Symbol),
    Member(Box<Member>),
    Object(Vec<(Expr, Pattern)>, Box<Pattern>),
    List(Vec<Pattern>, Box<Pattern>),
    Default(Box<(Pattern, Expr)>),
}

pub(super) enum Expr {
    /// `null` or `undefined`.
    Nothing,
    Bool(bool),
    Number(f64),
    Text(Text),
    Regex(Text),
    Variable(Symbol),
    Global(Text),
    /// A module's exports.
    Import(Text),
    /// A template, or a `+`.
    Join(Vec<Expr>),
    /// Something computed from these, in a way that does not matter.
    Mix(Vec<Expr>),
    Sequence(Vec<Expr>),
    List(Vec<Expr>),
    /// Keys and values. A spread has no key.
    Object(Vec<(Option<Expr>, Expr)>, Span),
    Spread(Box<Expr>),
    Member(Box<Member>),
    Call(Box<Call>),
    Function(Rc<Function>),
    Await(Box<Expr>),
    Not(Box<Expr>),
    TypeOf(Box<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    Logic(Logic, Box<[Expr; 2]>),
    Choose(Box<[Expr; 3]>),
    Assign(Box<(Pattern, Expr)>),
    /// JSX: a component and its properties.
    Element(Box<[Expr; 2]>, Span),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    /// The other three orderings are this, swapped or negated.
    Greater,
    In,
    InstanceOf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logic {
    And,
    Or,
    Coalesce,
}

pub(super) struct Member {
    pub(super) object: Expr,
    pub(super) key: Expr,
    /// It has `?.`, or follows one.
    pub(super) is_optional: bool,
    pub(super) span: Span,
}

pub(super) struct Call {
    pub(super) callee: Expr,
    pub(super) arguments: Vec<Expr>,
    pub(super) is_new: bool,
    pub(super) span: Span,
}

#[derive(Default)]
pub(super) struct Function {
    pub(super) name: Option<Text>,
    /// A list pattern.
    pub(super) parameters: Option<Pattern>,
    pub(super) body: Vec<Statement>,
    pub(super) is_async: bool,
    pub(super) is_arrow: bool,
    pub(super) is_getter: bool,
    pub(super) span: Span,
}

impl Expr {
    fn unknown() -> Self {
        Self::Mix(Vec::new())
    }

    fn member(self, key: &str, span: Span) -> Self {
        Self::Member(Box::new(Member { object: self, key: Self::Text(key.into()), is_optional: false, span }))
    }

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }

    fn is_optional(&self) -> bool {
        match self {
            Self::Member(member) => member.is_optional,
            Self::Call(call) => call.callee.is_optional(),
            _ => false,
        }
    }

    /// The variable at the start of `a.b().c`.
    pub(super) fn root(&self) -> Option<Symbol> {
        match self {
            Self::Variable(symbol) => Some(*symbol),
            Self::Member(member) => member.object.root(),
            Self::Call(call) => call.callee.root(),
            _ => None,
        }
    }
}

impl Statement {
    fn assign(target: Pattern, value: Expr) -> Self {
        Self::Do(Expr::Assign(Box::new((target, value))))
    }
}
