//! The page of machines and sessions.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use fixseal_vault::operations::{ClearSession, DecideMachine, ListMachines, ListSessions, Sleep};
use fixseal_vault::{Machine, MachineState, SessionState};
use serde::Deserialize;

use super::{Keeper, problem};
use crate::http::{Peer, Reply, Shared};
use crate::pages::session::{Posted, Session};
use crate::pages::text;
use crate::{Failure, Result};

#[derive(Template)]
#[template(path = "vault/access.html")]
struct Page<'a> {
    session: &'a Session,
    /// Those that wait first.
    machines: Vec<Machine>,
    sessions: Vec<fixseal_vault::Session>,
    problem: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Wish {
    intent: Intent,
    /// A machine's id, or a session's holder.
    id: String,
    #[serde(default)]
    own_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Intent {
    Approve,
    Block,
    Sleep,
    Clear,
}

pub(super) async fn show(State(service): Shared, session: Session, peer: Peer) -> Reply<Response> {
    Ok(render(&Keeper::new(&service, &session, peer, "")?, None)?)
}

pub(super) async fn change(State(service): Shared, peer: Peer, Posted(session, wish): Posted<Wish>) -> Reply<Response> {
    let (keeper, id) = (Keeper::new(&service, &session, peer, &wish.own_token)?, wish.id);
    let changed = match wish.intent {
        Intent::Approve => keeper.ask(DecideMachine { id, approve: true }).map(drop),
        Intent::Block => keeper.ask(DecideMachine { id, approve: false }).map(drop),
        Intent::Sleep => keeper.ask(Sleep { holder: Some(id) }).map(drop),
        Intent::Clear => keeper.ask(ClearSession { holder: Some(id) }).map(drop),
    };
    Ok(match changed {
        Ok(()) => Redirect::to("/vault/access").into_response(),
        Err(failure) => render(&keeper, Some(failure))?,
    })
}

fn render(keeper: &Keeper, failure: Option<Failure>) -> Result<Response> {
    let (mut machines, sessions) = (keeper.ask(ListMachines {})?.machines, keeper.ask(ListSessions {})?.sessions);
    machines.sort_by_key(|machine| machine.state != MachineState::Pending);
    let page = Page { session: keeper.session, machines, sessions, problem: problem(failure.as_ref()) };
    Ok(keeper.page("Machines and sessions", &page, failure))
}
