//! Supabase's client: which key it has, and its auth API.

use super::{SUPABASE, storage};
use crate::app::flow::{Chain, Fact, Machine, Power, Query, Subject, Term, Value, Ways, pairing};
use crate::app::sources::Site;
use crate::app::vocabulary::{is_anon_key_name, is_public_setting, is_service_key, is_service_key_name};
use crate::database::model::Operation;

/// In the order of their numbers. A client keeps its number in its package's name, as in `#supabase/3`.
const POWERS: [Power; 4] = [Power::Limited, Power::Unknown, Power::UnlessSignedIn, Power::Full];

pub(super) fn call(machine: &mut Machine, chain: &Chain, arguments: &[Value], site: Site) -> Option<Value> {
    if !chain.is_from(&[SUPABASE]) {
        let is_maker = chain.package.contains("supabase") && chain.last_name().ends_with("Client");
        return is_maker.then(|| client(power_of(machine, arguments, site)));
    }
    Some(match &chain.names()[..] {
        ["auth", "admin", name] => machine.promise(|machine| admin(machine, power(chain), name, arguments, site)),
        ["auth", name] => machine.promise(|machine| auth(machine, name, site)),
        ["storage", "from", _] => machine.promise(|machine| storage::run(machine, chain, arguments, site)),
        ["functions" | "channel", ..] => {
            arguments.iter().for_each(|it| machine.output(it, false, site));
            Value::unknown()
        }
        _ => chain.clone().value(),
    })
}

fn client(power: Power) -> Value {
    Chain::of(&format!("{SUPABASE}/{}", power as usize)).value()
}

pub(super) fn power(client: &Chain) -> Power {
    let index = client.package.rsplit('/').next().and_then(|it| it.parse::<usize>().ok());
    index.and_then(|it| POWERS.get(it).copied()).unwrap_or(Power::Unknown)
}

fn power_of(machine: &mut Machine, arguments: &[Value], site: Site) -> Power {
    let [_, key, rest @ ..] = arguments else { return Power::Limited };
    let (key, options) = (key.field("supabaseKey").unwrap_or(key), rest.first().unwrap_or(&Value::Nothing));
    let settings: Vec<_> =
        key.terms().into_iter().filter_map(|it| if let Term::Setting(name) = it { Some(name) } else { None }).collect();
    let is_literal = key.options().iter().any(|(_, it)| it.text().is_some_and(|text| is_service_key(text)));
    let headers = options.field("global").and_then(|it| it.field("headers"));
    let token = headers.and_then(|it| it.field("Authorization").or(it.field("authorization")));
    if token.is_some_and(|it| !matches!(it.term(), Term::Other | Term::Setting(_)))
        || options.field("accessToken").is_some()
    {
        Power::Limited
    } else if is_literal || settings.iter().any(|name| is_service_key_name(name)) {
        if reads_cookies(machine, options, site) { Power::UnlessSignedIn } else { Power::Full }
    } else if options.field("cookies").is_some()
        || matches!(key, Value::Text(_) | Value::Object(_))
        || settings.iter().any(|name| is_anon_key_name(name) || is_public_setting(name))
    {
        Power::Limited
    } else {
        Power::Unknown
    }
}

fn reads_cookies(machine: &mut Machine, options: &Value, site: Site) -> bool {
    let Some(cookies) = options.field("cookies") else { return false };
    let read = match cookies.field("getAll").or(cookies.field("get")) {
        Some(reader) => machine.aside(|machine| machine.call(reader, &[Value::unknown()], site)).1,
        None => cookies.clone(),
    };
    read.terms().iter().any(Term::may_be_credential)
}

pub(super) fn answer(data: Value, error: Value) -> Value {
    Value::object([("data", data), ("error", error)])
}

fn auth(machine: &mut Machine, name: &str, site: Site) -> Value {
    let nobody = Value::object([("user", Value::Nothing), ("session", Value::Nothing)]);
    let (fact, session, nobody, error) = match name {
        "getSession" => (Fact::Session(site), Some(site), nobody, Value::Nothing),
        "getClaims" => (Fact::SignedIn, None, Value::Nothing, Value::Present),
        "getUser"
        | "signUp"
        | "verifyOtp"
        | "exchangeCodeForSession"
        | "signInWithPassword"
        | "signInWithIdToken"
        | "refreshSession"
        | "setSession"
        | "updateUser" => (Fact::SignedIn, None, nobody, Value::Present),
        _ => return Value::unknown(),
    };
    let caller = Value::Term(Term::caller(session));
    let known = Value::object(["user", "session", "claims"].map(|key| (key, caller.clone())));
    Value::either([(machine.fact(fact), answer(known, Value::Nothing)), (Ways::always(), answer(nobody, error))])
}

fn admin(machine: &mut Machine, power: Power, name: &str, arguments: &[Value], site: Site) -> Value {
    let first = arguments.first().unwrap_or(&Value::Nothing);
    let (operation, filter) = match name {
        "listUsers" => (Operation::Select, None),
        "getUserById" => (Operation::Select, Some(pairing("id", first))),
        "generateLink" => (Operation::Select, first.field("email").map(|it| pairing("email", it))),
        "updateUserById" => (Operation::Update, Some(pairing("id", first))),
        "deleteUser" => (Operation::Delete, Some(pairing("id", first))),
        "createUser" | "inviteUserByEmail" => (Operation::Insert, None),
        _ => return Value::unknown(),
    };
    // No other key can make these calls.
    let power = if power == Power::Limited { power } else { Power::Full };
    let mut query = Query::new(Subject::Table("auth.users".into(), Vec::new()), operation, power, site);
    query.filters.extend(filter);
    let outcome = machine.record(query);
    let link = machine.get(&outcome.row, "properties", site);
    let found = Value::object([("user", outcome.row.clone()), ("users", outcome.rows()), ("properties", link)]);
    outcome.either(answer(found, Value::Nothing), answer(Value::object([("users", Value::list([]))]), Value::Present))
}
