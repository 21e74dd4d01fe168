//! The values whose origin matters, and what a request can come to show about them.

use std::rc::Rc;

use crate::app::breach::Place;
use crate::app::sources::Site;
use crate::app::syntax::Text;

/// An index into a trace's queries.
pub(in crate::app) type QueryId = usize;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::app) enum Term {
    Input(Rc<Input>),
    Caller(Rc<Caller>),
    /// A column of a query's result, with dots for embedded rows. Empty for the whole row.
    Field(QueryId, Text),
    /// An environment variable.
    Setting(Text),
    Constant(Text),
    /// What came from a call that looks like a check and could not be followed.
    Doubt(Site),
    Other,
}

/// Something that the caller chooses.
#[derive(Clone, Debug)]
pub(in crate::app) struct Input {
    pub(in crate::app) place: Place,
    /// With dots. Empty for all of the place. A list and its items are not told apart.
    pub(in crate::app) path: Text,
    /// A schema has picked its fields or its values.
    pub(in crate::app) is_vetted: bool,
    pub(in crate::app) site: Site,
}

/// The signed-in user, or a part of them.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::app) struct Caller {
    pub(in crate::app) path: Text,
    /// The `getSession()` that it comes from, which verifies nothing.
    pub(in crate::app) session: Option<Site>,
    /// Where `user_metadata` was read, if it is a part of that.
    pub(in crate::app) metadata: Option<Site>,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::app) enum Fact {
    SignedIn,
    /// The middleware saw a signed-in user.
    Admitted,
    /// The cookie holds a session.
    Session(Site),
    /// The request has a shared secret, or a signature made with one.
    Secret,
    /// The query gave a row.
    Found(QueryId),
    /// The query's row is marked as shown to others.
    Published(QueryId),
    Equal(Term, Term),
    /// The term is a role, and not an ordinary one.
    Rank(Term),
    /// The term was compared with a list of allowed values.
    Listed(Term),
    /// A query found as many rows as this list has items.
    Counted(Term),
    /// The payment provider was asked, so the code need not rely on what it was sent.
    Asked,
    /// The database connection has taken on the caller's role.
    Impersonating,
    Doubt(Site),
    /// Something failed that the caller has no plain way to make fail.
    Fault,
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        (self.place, &self.path) == (other.place, &other.path)
    }
}

impl Term {
    pub(in crate::app) fn input(place: Place, path: &str, site: Site) -> Self {
        Self::Input(Rc::new(Input { place, path: path.into(), is_vetted: false, site }))
    }

    pub(in crate::app) fn caller(session: Option<Site>) -> Self {
        Self::Caller(Rc::new(Caller { path: "".into(), session, metadata: None }))
    }

    pub(in crate::app) fn path(&self) -> &str {
        match self {
            Self::Input(input) => &input.path,
            Self::Caller(caller) => &caller.path,
            Self::Field(_, path) => path,
            _ => "",
        }
    }

    pub(in crate::app) fn may_be_credential(&self) -> bool {
        matches!(self, Self::Input(input) if matches!(input.place, Place::Header | Place::Cookie))
    }

    /// The last part of its path.
    pub(in crate::app) fn name(&self) -> &str {
        self.path().rsplit('.').next().unwrap_or_default()
    }

    /// `None` if it has no parts that are worth telling apart.
    pub(in crate::app) fn part(&self, key: &str, site: Site) -> Option<Self> {
        const MAX_PATH_BYTES: usize = 200;
        let under = |key: &str| -> Text {
            match self.path() {
                "" => key.into(),
                path if path.len() > MAX_PATH_BYTES => path.into(),
                path => format!("{path}.{key}").into(),
            }
        };
        Some(match self {
            Self::Input(input) if input.place == Place::Cookie && key == "value" => self.clone(),
            Self::Input(input) => {
                let path = if input.place == Place::Header { under(&key.to_lowercase()) } else { under(key) };
                Self::Input(Rc::new(Input { path, site, ..**input }))
            }
            Self::Caller(caller) => {
                let path = match key {
                    "user" | "claims" | "payload" | "session" | "sessionClaims" if caller.path.is_empty() => "".into(),
                    "sub" | "userId" | "uid" if caller.path.is_empty() => "id".into(),
                    "access_token" => return Some(Self::input(Place::Header, "authorization", site)),
                    _ => under(key),
                };
                let is_editable = matches!(key, "user_metadata" | "raw_user_meta_data" | "unsafeMetadata");
                let metadata = caller.metadata.or(is_editable.then_some(site));
                Self::Caller(Rc::new(Caller { path, session: caller.session, metadata }))
            }
            Self::Field(query, _) => Self::Field(*query, under(key)),
            Self::Doubt(_) => self.clone(),
            _ => return None,
        })
    }
}
