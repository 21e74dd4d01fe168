//! The page of the access log.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Response;
use fixseal_vault::LogLine;
use fixseal_vault::operations::{CheckLog, LogCheck, ReadLog};
use serde::Deserialize;

use super::Keeper;
use crate::http::{Peer, Reply, Shared};
use crate::pages::session::Session;
use crate::pages::text;

#[derive(Template)]
#[template(path = "vault/log.html")]
struct Page<'a> {
    filter: &'a Filter,
    lines: Vec<LogLine>,
    older: Option<String>,
    check: Option<LogCheck>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    secret: String,
    /// `refusals`, or else all.
    show: String,
    before: Option<i64>,
    /// Reads the whole log, so it is done only on request.
    check: bool,
}

pub(super) async fn show(
    State(service): Shared,
    session: Session,
    peer: Peer,
    Query(filter): Query<Filter>,
) -> Reply<Response> {
    let keeper = Keeper::new(&service, &session, peer, "")?;
    let check = filter.check.then(|| keeper.ask(CheckLog::default())).transpose()?;
    let secret = Some(filter.secret.trim().to_owned()).filter(|name| !name.is_empty());
    // The lines of a broken log may be unreadable, and the verdict matters more.
    let log = keeper.ask(ReadLog { secret, refusals: filter.show == "refusals", before: filter.before, limit: None });
    let (lines, next) = match log {
        Err(_) if check.as_ref().is_some_and(|check| !check.intact) => (Vec::new(), None),
        log => log.map(|log| (log.lines, log.next))?,
    };
    let older = |before: i64| {
        text::link("/vault/log", &[("secret", &filter.secret), ("show", &filter.show), ("before", &before.to_string())])
    };
    Ok(keeper.page("Access log", &Page { filter: &filter, lines, older: next.map(older), check }, None))
}
