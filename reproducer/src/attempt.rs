//! One request by one caller. The probes and the generated tests run it through the same SQL function.

use fixseal_scanner::database::model::Operation;
use serde::Deserialize;

use crate::error::Result;
use crate::report::Evidence;
use crate::session::{self, Session};
use crate::sql::{dollar_quoted, literal};
use crate::text::clipped;
use crate::world::Person;

pub(crate) const FUNCTION: &str = include_str!("attempt.sql");
const INSUFFICIENT_PRIVILEGE: &str = "42501";
const EVIDENCE_CHARACTERS: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    Visitor,
    User(Person),
    Server,
    /// Supabase Auth, on behalf of somebody who signs up.
    Newcomer,
}

impl Caller {
    pub(crate) const ALICE: Self = Self::User(Person::Alice);
    pub(crate) const BOB: Self = Self::User(Person::Bob);
    pub(crate) const STRANGERS: [Self; 2] = [Self::BOB, Self::Visitor];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Visitor => "a visitor",
            Self::User(person) => person.name(),
            Self::Server => "the server",
            Self::Newcomer => "a new user",
        }
    }

    pub(crate) fn role(self) -> &'static str {
        match self {
            Self::Visitor => "anon",
            Self::User(_) => "authenticated",
            Self::Server => "service_role",
            Self::Newcomer => "platform",
        }
    }
}

/// How to tell that the access happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    /// A row is returned or written.
    Rows,
    /// This query gives another result afterwards.
    Changes(String),
    /// The answer, or a refusal's message, contains this text.
    Reveals(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Attempt {
    pub(crate) who: Caller,
    /// What the caller is after, to follow "can" or "cannot".
    pub(crate) aim: String,
    pub(crate) operation: Operation,
    pub(crate) given: Vec<String>,
    pub(crate) statement: String,
    pub(crate) sign: Sign,
    /// For input that is meant to be invalid.
    pub(crate) any_error_refuses: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Response {
    Happened(String),
    /// By a grant, by a policy, or by leaving the row as it was.
    Refused,
    /// By the project's own code, which may have disliked the values and not the caller.
    Raised(String),
    /// An error that is no refusal.
    Failed(String),
}

impl Response {
    pub(crate) fn happened(&self) -> bool {
        matches!(self, Self::Happened(_))
    }

    pub(crate) fn refused(&self) -> bool {
        matches!(self, Self::Refused | Self::Raised(_))
    }

    pub(crate) fn error(&self) -> Option<&str> {
        if let Self::Raised(message) | Self::Failed(message) = self { Some(message) } else { None }
    }

    pub(crate) fn answer(&self) -> Option<&str> {
        if let Self::Happened(answer) = self { Some(answer) } else { None }
    }
}

impl Attempt {
    pub(crate) fn new(who: Caller, operation: Operation, aim: String, statement: String, sign: Sign) -> Self {
        Self { who, aim, operation, given: Vec::new(), statement, sign, any_error_refuses: false }
    }

    pub(crate) fn by(&self, who: Caller) -> Self {
        Self { who, ..self.clone() }
    }

    pub(crate) fn aiming(self, aim: String) -> Self {
        Self { aim, ..self }
    }

    pub(crate) fn refused_by_any_error(self) -> Self {
        Self { any_error_refuses: true, ..self }
    }

    /// With `scene` set before anything that is already given.
    pub(crate) fn given(mut self, scene: impl IntoIterator<Item = String>) -> Self {
        self.given.splice(..0, scene);
        self
    }

    pub(crate) fn qualified(mut self, words: &str) -> Self {
        self.aim += &format!(" {words}");
        self
    }

    /// The arguments of `pg_temp.attempt`, one a line.
    pub(crate) fn arguments(&self) -> Vec<String> {
        let who = if let Caller::User(person) = self.who { person.email() } else { self.who.role().to_owned() };
        let mut arguments = vec![literal(&who), dollar_quoted(&self.statement)];
        arguments.extend(self.scene().map(|scene| format!("given => {}", dollar_quoted(&scene))));
        arguments.extend(match &self.sign {
            Sign::Rows => None,
            Sign::Changes(query) => Some(format!("changes => {}", dollar_quoted(query))),
            Sign::Reveals(text) => Some(format!("reveals => {}", literal(text))),
        });
        arguments.extend(self.any_error_refuses.then(|| "any_error_refuses => true".to_owned()));
        arguments
    }

    fn scene(&self) -> Option<String> {
        (!self.given.is_empty()).then(|| self.given.join("; "))
    }

    pub(crate) fn evidence(&self, answer: &str) -> Evidence {
        let who = self.who.name();
        Evidence {
            who: who.to_owned(),
            summary: format!("{}{} could {}.", who[..1].to_uppercase(), &who[1..], self.aim),
            given: self.scene(),
            statement: self.statement.clone(),
            returned: clipped(answer, EVIDENCE_CHARACTERS),
        }
    }
}

impl Session {
    /// One round trip. `change` is in force for all of them, and undone at the end; if it fails, they all do.
    pub(crate) fn attempt_all(&self, change: Option<&str>, attempts: &[Attempt]) -> Result<Vec<Response>> {
        let calls = attempts
            .iter()
            .map(|attempt| format!("select to_json(pg_temp.attempt({}))", attempt.arguments().join(", ")));
        let Some(change) = change else {
            return self.run_each(&calls.collect::<Vec<_>>())?.into_iter().map(response).collect();
        };
        let mut texts = vec![format!("begin; {change}\n; savepoint changed")];
        texts.extend(calls.flat_map(|call| [call, "rollback to changed".to_owned()]));
        texts.push("rollback".to_owned());
        let answers = self.run_each(&texts)?;
        if let Err(error) = &answers[0] {
            return Ok(vec![Response::Failed(error.message.clone()); attempts.len()]);
        }
        answers.into_iter().skip(1).step_by(2).take(attempts.len()).map(response).collect()
    }
}

fn response(answer: session::Answer) -> Result<Response> {
    #[derive(Deserialize)]
    struct Outputs {
        happened: Option<bool>,
        answer: Option<String>,
        refusal: Option<String>,
    }
    let rows = match answer {
        Ok(rows) => rows,
        Err(error) => return Ok(Response::Failed(error.message)),
    };
    Ok(match session::parse(rows)?.pop() {
        Some(Outputs { happened: Some(true), answer, .. }) => Response::Happened(answer.unwrap_or_default()),
        Some(Outputs { refusal: Some(code), answer, .. }) if code != INSUFFICIENT_PRIVILEGE => {
            Response::Raised(answer.unwrap_or_default())
        }
        _ => Response::Refused,
    })
}
