use crate::database::model::Name;

/// How a table's rows belong to someone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    /// `column` holds the user's id.
    User { column: String },
    /// `column` refers to `key` of a row of `table`, which has an owner in turn.
    Parent { column: String, table: Name, key: String },
    /// Each row is a tenant, and belongs to those whom the membership table lists.
    Members(Membership),
}

/// A table that says which users belong to which tenants, and that policies trust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    pub table: Name,
    pub user_column: String,
    pub tenant_column: String,
    /// The table of tenants and its key, if a foreign key names them.
    pub tenant: Option<(Name, String)>,
}

/// Who is meant to read all of a table's rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Audience {
    /// Everyone, by design or by `public_tables`.
    Public,
    /// Only their owners. The text says what shows it, as a clause: "it holds `phone`".
    Private(String),
    #[default]
    Unclear,
}

/// A test by which a policy shows some rows to everyone on purpose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Published {
    pub column: String,
    /// `true` and `false` for booleans. `None` if the test is no comparison with a constant.
    pub value: Option<String>,
    /// Whether published rows have the value, or lack it.
    pub equal: bool,
}

/// What is known of whose rows a table holds.
#[derive(Clone, Debug, Default)]
pub struct Belonging {
    /// `None` for reference data, and for rows that belong to no user.
    pub owner: Option<Owner>,
    /// Every column that holds a user's id, the owner's first.
    pub user_columns: Vec<String>,
    /// Every column that refers to a row which has an owner, as `Owner::Parent`.
    pub parents: Vec<Owner>,
    /// Set if this table is itself a membership table.
    pub membership: Option<Membership>,
    pub audience: Audience,
    pub published: Vec<Published>,
}

impl Owner {
    /// The column of the owned table that says whose a row is.
    pub(crate) fn column(&self) -> Option<&str> {
        match self {
            Owner::User { column } | Owner::Parent { column, .. } => Some(column),
            Owner::Members(_) => None,
        }
    }

    pub(crate) fn table(&self) -> Option<&Name> {
        if let Owner::Parent { table, .. } = self { Some(table) } else { None }
    }
}

impl Audience {
    pub(crate) fn is_private(&self) -> bool {
        matches!(self, Audience::Private(_))
    }
}

impl Belonging {
    /// The table with an owner that `column` refers to.
    pub(crate) fn parent(&self, column: &str) -> Option<&Name> {
        self.parents.iter().find(|parent| parent.column() == Some(column))?.table()
    }
}
