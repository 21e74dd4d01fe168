//! What one request does: its queries, where their rows go, and what it had to show on the way.

use std::rc::Rc;

use super::term::{Fact, Input, QueryId, Term};
use super::ways::{Way, Ways};
use crate::app::breach::Dialect;
use crate::app::sources::Site;
use crate::app::syntax::Text;
use crate::database::model::Operation;

#[derive(Default)]
pub(in crate::app) struct Trace {
    pub(in crate::app) facts: Vec<Fact>,
    pub(in crate::app) queries: Vec<Query>,
    pub(in crate::app) uses: Vec<Use>,
    /// The fields that it reads of the request.
    pub(in crate::app) inputs: Vec<Rc<Input>>,
    /// Where the service key goes into the answer, and its variable.
    pub(in crate::app) leaks: Vec<(Site, Text)>,
    /// It reads a payment provider's header, or looks for one of its events.
    pub(in crate::app) is_about_payment: bool,
    pub(in crate::app) reads_method: bool,
    /// A limit kept part of it from being followed.
    pub(in crate::app) is_partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::app) enum Subject {
    /// A table, and its columns if the code declares them.
    Table(Text, Vec<Text>),
    /// A Prisma model.
    Model(Text),
    Function(Text),
    Bucket(Option<Text>),
    /// The table's name is computed.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::app) enum Power {
    /// Row-level security applies.
    Limited,
    /// The key could not be told.
    Unknown,
    /// It has the service key, and sends the user's token in its place if there is one.
    UnlessSignedIn,
    Full,
}

/// A column, and each value that it may be compared with or set to.
#[derive(Clone, Debug)]
pub(in crate::app) struct Pairing {
    pub(in crate::app) column: Text,
    pub(in crate::app) options: Vec<(Ways, Term)>,
    /// It matches any item of a list.
    pub(in crate::app) is_list: bool,
}

#[derive(Clone, Debug)]
pub(in crate::app) struct Query {
    pub(in crate::app) subject: Subject,
    pub(in crate::app) operation: Operation,
    pub(in crate::app) power: Power,
    /// Tests of equality only. For a function, its arguments; for storage, what the path starts with.
    pub(in crate::app) filters: Vec<Pairing>,
    pub(in crate::app) written: Vec<Pairing>,
    /// A request value whose every field is written, beneath those in `written`.
    pub(in crate::app) whole: Option<Rc<Input>>,
    /// An insert that replaces what is there.
    pub(in crate::app) is_upsert: bool,
    /// Empty for all.
    pub(in crate::app) selected: Vec<Text>,
    /// Each field of an ORM's model, and its column.
    pub(in crate::app) fields: Vec<(Text, Text)>,
    pub(in crate::app) site: Site,
    /// Where one more filter would go.
    pub(in crate::app) anchor: Option<(Dialect, Site)>,
    pub(in crate::app) context: Context,
}

/// What the machine knows of a query, beside what its text says.
#[derive(Clone, Debug)]
pub(in crate::app) struct Context {
    pub(in crate::app) ways: Ways,
    /// The calls that lead to it, with the callee's name.
    pub(in crate::app) calls: Vec<(Site, Text)>,
    /// An expression for the caller's id that is valid at the anchor.
    pub(in crate::app) caller_id: Option<String>,
    /// In a `catch`, where it is not known how far the request had come.
    pub(in crate::app) is_in_handler: bool,
    /// In the middleware or in a layout.
    pub(in crate::app) is_in_gate: bool,
}

/// A query's result leaves the code that is followed.
pub(in crate::app) struct Use {
    pub(in crate::app) query: QueryId,
    pub(in crate::app) column: Text,
    pub(in crate::app) ways: Ways,
    /// It goes to the caller, and not to a library or another service.
    pub(in crate::app) is_shown: bool,
    pub(in crate::app) site: Site,
}

impl Query {
    pub(in crate::app) fn new(subject: Subject, operation: Operation, power: Power, site: Site) -> Self {
        let context = Context {
            ways: Ways::never(),
            calls: Vec::new(),
            caller_id: None,
            is_in_handler: false,
            is_in_gate: false,
        };
        let (filters, written, selected, fields) = Default::default();
        Self {
            subject,
            operation,
            power,
            filters,
            written,
            whole: None,
            is_upsert: false,
            selected,
            fields,
            site,
            anchor: None,
            context,
        }
    }
}

impl Pairing {
    pub(in crate::app) fn of_list(self, is_list: bool) -> Self {
        Self { is_list, ..self }
    }

    pub(in crate::app) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.options.iter().map(|(_, term)| term)
    }

    /// Whether a value that it may have comes straight from the request.
    pub(in crate::app) fn has_input(&self) -> bool {
        self.terms().any(|term| matches!(term, Term::Input(_)))
    }

    pub(in crate::app) fn constant(&self) -> Option<&str> {
        self.terms().find_map(|term| if let Term::Constant(text) = term { Some(&**text) } else { None })
    }
}

impl Trace {
    pub(in crate::app) fn shows(&self, way: Way, fact: &Fact) -> bool {
        self.shown(way, true).any(|it| it == fact)
    }

    /// The facts that hold in a way, or those that are known not to.
    pub(in crate::app) fn shown(&self, way: Way, holds: bool) -> impl Iterator<Item = &Fact> {
        self.facts.iter().enumerate().filter(move |(at, _)| way.shows(*at, holds)).map(|(_, fact)| fact)
    }
}
