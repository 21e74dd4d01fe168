//! Who asks: what is known of them, and what they only claim.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_CLAIM_CHARS: usize = 100;

#[derive(Debug, Clone)]
pub struct Caller {
    pub standing: Standing,
    /// Whose session counts, and whose machines: the local user, or one token.
    pub holder: String,
    /// The token's name.
    pub user: Option<String>,
    /// Where the request came from.
    pub address: Option<String>,
    pub claims: Claims,
    pub now: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Has the vault's own files.
    Local,
    /// Has a token that an agent may hold, so no claim of theirs loosens anything.
    Member,
    /// Has an admin's token.
    Admin,
    /// An admin who is signed in to the pages.
    Dashboard,
}

/// What a client says of itself.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    pub client: String,
    pub model: Option<String>,
    pub machine: String,
    /// The secret by which a server knows the machine again.
    pub machine_key: Option<crate::Value>,
    /// The same for all calls of one bridge process.
    pub conversation: Option<String>,
    pub consent: Option<Consent>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Consent {
    pub witness: Witness,
    /// The question that was put. The consent then counts for no other.
    pub question: Option<String>,
}

/// How a consent was given, from the weakest way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    /// An agent or a script says so.
    Acknowledged,
    /// The MCP client asked the person.
    Asked,
    /// The person answered at a terminal, or gave their token in the dashboard.
    InPerson,
}

impl Caller {
    pub fn local(claims: Claims) -> Self {
        Self::new(Standing::Local, "local".to_owned(), claims)
    }

    pub fn new(standing: Standing, holder: String, claims: Claims) -> Self {
        let claims = Claims {
            client: claim(&claims.client),
            model: claims.model.as_deref().map(claim).filter(|model| !model.is_empty()),
            machine: claim(&claims.machine),
            conversation: claims.conversation.as_deref().map(claim),
            ..claims
        };
        let now = Timestamp::from_second(Timestamp::now().as_second()).expect("the present is a time");
        Self { standing, holder, user: None, address: None, claims, now }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.standing, Standing::Member | Standing::Admin)
    }

    /// `wish` completes "Allow … to": it is both the question and, for a member, the refusal.
    pub(crate) fn require(&self, needed: Witness, wish: &str) -> Result<Witness> {
        if needed > Witness::Acknowledged {
            self.require_admin(wish)?;
        }
        let question = format!("Allow fixseal to {wish}?");
        let answers = |consent: &&Consent| consent.question.as_ref().is_none_or(|put| *put == question);
        let given = self.claims.consent.as_ref().filter(answers).map(|consent| consent.witness);
        given.filter(|given| *given >= needed).ok_or(match needed {
            Witness::Acknowledged => Error::ConfirmationRequired(question),
            Witness::Asked => Error::ApprovalRequired(question),
            Witness::InPerson => Error::PersonRequired(question),
        })
    }

    pub(crate) fn require_admin(&self, wish: &str) -> Result<()> {
        match self.standing {
            Standing::Member => Err(Error::Forbidden(format!("on a server, only an admin can {wish}"))),
            _ => Ok(()),
        }
    }
}

impl Witness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Acknowledged => "acknowledged",
            Self::Asked => "asked",
            Self::InPerson => "in person",
        }
    }
}

/// As one short line.
pub(crate) fn claim(text: &str) -> String {
    text.trim().chars().filter(|c| !c.is_control()).take(MAX_CLAIM_CHARS).collect()
}
