//! The forbidden access behind a finding in app code, in a form that can be tried and fixed.

use serde::{Deserialize, Serialize};

use crate::database::Actor;
use crate::database::model::{Name, Operation};
use crate::finding::Location;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breach {
    pub entry: EntryPoint,
    /// The least trusted caller who gets through.
    pub who: Actor,
    /// The `root` of the database that the table was looked up in.
    pub database: Option<String>,
    /// `storage.objects` for a storage call. `None` if its name is computed.
    pub table: Option<Name>,
    pub bucket: Option<String>,
    /// The database function through which the table is reached.
    pub function: Option<String>,
    pub operation: Operation,
    /// The request value that picks the rows, or that is written whole.
    pub input: Option<RequestValue>,
    /// What `input` is compared with or written to. `None` if it picks a row that leads to these.
    pub column: Option<String>,
    /// APP-005: the columns that the caller can set and should not, the worst first.
    pub protected_columns: Vec<String>,
    /// APP-006: the path in `user_metadata` that is trusted.
    pub metadata_key: Option<String>,
    /// Set where one filter would close the hole.
    pub owner_filter: Option<OwnerFilter>,
    /// Every value that the handler takes from a request.
    pub parameters: Vec<Parameter>,
    /// The columns that the query compares with a constant, each with that constant.
    pub conditions: Vec<(String, String)>,
    /// The tables and functions of all the request's queries, the middleware's too.
    pub touches: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    #[serde(flatten)]
    pub value: RequestValue,
    /// The first table and column that it is compared with or written to.
    pub reaches: Option<(Name, String)>,
    pub is_written: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryPoint {
    pub kind: EntryKind,
    /// The app's folder. Empty for the project root.
    pub app: String,
    pub file: String,
    /// The export, or an inline action's name.
    pub name: String,
    /// As `/api/invoices/[id]` or `/functions/v1/export`. For an action, the page beside it, if there is one.
    pub route: Option<String>,
    pub method: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A route handler in `app/`.
    Route,
    Action,
    /// A server component: a page or a layout.
    Page,
    /// A handler in `pages/api/`.
    ApiPage,
    /// `getServerSideProps`.
    ServerProps,
    EdgeFunction,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestValue {
    pub place: Place,
    /// With dots, and empty for all of the place. An argument's starts with its position, from 0.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Path,
    Query,
    /// JSON or a form.
    Body,
    Header,
    Cookie,
    /// Of a server action.
    Argument,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerFilter {
    pub dialect: Dialect,
    pub location: Location,
    /// The database's name for the owner column.
    pub column: String,
    /// The code's name for it.
    pub field: String,
    /// An expression for the caller's verified id, if one is in scope at `location`.
    pub caller_id: Option<String>,
}

/// How a filter is added at its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// The span is empty, and `.eq(column, id)` goes there.
    Supabase,
    /// The span is the condition, to be wrapped in `and(…, eq(column, id))`.
    Drizzle,
    /// The span is the `where` object, which takes one more field.
    Prisma,
}
