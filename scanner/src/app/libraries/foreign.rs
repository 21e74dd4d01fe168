//! Calls of packages that are not known, and handlers that such a package wraps.

use std::rc::Rc;

use super::validation::vet;
use crate::app::flow::{Chain, Fact, Link, Machine, Term, UNREAD, Value};
use crate::app::sources::Site;
use crate::app::vocabulary::{GUARD, INSISTING, PAYMENT_PROVIDER};
use crate::database::vocabulary::Words;

/// The `next` of an action's middleware.
const NEXT: &str = "#next";
const ROUTERS: [&str; 6] = ["hono", "@hono/hono", "@trpc/server", "elysia", "graphql-yoga", "@apollo/server"];
/// Their wrappers keep nobody out.
const TRANSPARENT: [&str; 6] = ["@sentry", "next-axiom", "next-auth", "@clerk", "cors", "micro-cors"];

pub(super) fn call(machine: &mut Machine, chain: Chain, arguments: &[Value], site: Site) -> Value {
    if chain.is_from(&[NEXT]) {
        return arguments.first().cloned().unwrap_or(Value::Nothing);
    } else if machine.is_loading {
        return chain.value();
    } else if let Some(specifier) = chain.package.strip_prefix(UNREAD).and_then(|it| it.strip_prefix('/')) {
        machine
            .sources
            .skip(site, format!("`{specifier}` is no file of the project, so calls of it were not followed."));
    }
    if chain.is_from(&ROUTERS) {
        machine.sources.skip(site, format!("The routes that `{}` serves were not followed.", chain.package));
    }
    if let [.., wrapper, last] = &chain.links[..]
        && last.name.is_empty()
        && let Some(handler) = wrapper.arguments().iter().find(|it| is_handler(it))
    {
        return wrapped(machine, &chain, wrapper, handler, arguments, site);
    }
    arguments.iter().for_each(|it| machine.output(it, false, site));
    let is_guard = is_guard(&chain, arguments);
    let streams = arguments.iter().filter_map(|it| it.field("start"));
    for callback in arguments.iter().chain(streams).filter(|it| matches!(it, Value::Closure(..))) {
        machine.aside(|machine| {
            if is_guard {
                machine.assume(Fact::Doubt(site));
            }
            let result = machine.call(callback, &[Value::unknown(), Value::unknown()], site);
            machine.wait(&result)
        });
    }
    if !is_guard {
        let is_about_route =
            arguments.iter().any(|it| it.text().is_some() && it.text() == machine.request.path.as_ref());
        return if is_about_route { machine.blur_route(site) } else { chain.value() };
    } else if INSISTING.occur_in(chain.last_name()) {
        machine.insist(Fact::Doubt(site));
    }
    Value::Term(Term::Doubt(site))
}

pub(super) fn settle(machine: &mut Machine, chain: &Chain) -> Value {
    if chain.last_name().starts_with("retrieve") && PAYMENT_PROVIDER.occur_in(&chain.package) {
        machine.assume(Fact::Asked);
    }
    Value::Chain(Rc::new(Chain { is_fetched: true, ..chain.clone() }))
}

/// A function, or one that is wrapped already.
fn is_handler(value: &Value) -> bool {
    let is_function = |it: &Value| matches!(it, Value::Closure(..));
    is_function(value)
        || matches!(value, Value::Chain(it) if it.links.last().is_some_and(|it| it.arguments().iter().any(is_function)))
}

fn is_guard(chain: &Chain, arguments: &[Value]) -> bool {
    let name = chain.names().into_iter().rfind(|it| !it.is_empty()).unwrap_or(&chain.package);
    if name == "fetch" {
        // Another service is asked about the caller's token.
        let mut address = arguments.first().into_iter().flat_map(Value::pieces).filter_map(Value::text);
        let headers = arguments.iter().skip(1).filter_map(|it| it.field("headers"));
        return address.any(|it| Words("verify siteverify introspect userinfo").occur_in(it))
            || headers.flat_map(Value::terms).any(|it| it.may_be_credential());
    }
    chain.is_from(&[UNREAD])
        || GUARD.occur_in(name) && !Words("create update delete set send list sign").occur_in(name)
        || chain.last_name().is_empty() && Words("auth clerk").occur_in(&chain.package)
}

fn wrapped(
    machine: &mut Machine,
    chain: &Chain,
    wrapper: &Link,
    handler: &Value,
    arguments: &[Value],
    site: Site,
) -> Value {
    if chain.is_from(&["next-safe-action", "zsa"]) {
        return action(machine, chain, arguments.first().unwrap_or(&Value::Nothing), site);
    }
    let mut arguments = arguments.to_vec();
    if &*wrapper.name == "clerkMiddleware" {
        arguments.insert(0, Chain::of("@clerk").member("auth", site).value());
    } else if !chain.is_from(&TRANSPARENT) || &*wrapper.name == "withAuth" {
        machine.assume(Fact::Doubt(wrapper.site));
        arguments.push(Value::Term(Term::Doubt(wrapper.site)));
    }
    machine.call(handler, &arguments, site)
}

/// An action that is built from middleware, a schema and a handler. Each step's result is the next one's `ctx`.
fn action(machine: &mut Machine, chain: &Chain, given: &Value, site: Site) -> Value {
    let (mut input, mut context, mut result) = (given.clone(), Value::object([]), Value::Nothing);
    for link in &chain.links {
        let step = link.argument(0);
        let mut run = |machine: &mut Machine, step: &Value| {
            let inputs = ["parsedInput", "clientInput", "input"].map(|name| (name, input.clone()));
            let [a, b, c] = inputs;
            let given = Value::object([a, b, c, ("ctx", context.clone()), ("next", Chain::of(NEXT).value())]);
            let answer = machine.call(step, &[given], site);
            result = machine.wait(&answer);
            result.clone()
        };
        match &*link.name {
            "use" => {
                let answer = run(machine, &step);
                let added = machine.get(&answer, "ctx", site);
                context = machine.each(&added, |_, it| Value::Object(Rc::new(context.as_object().spread(it))));
            }
            "action" | "stateAction" | "handler" => context = run(machine, &step),
            "schema" | "inputSchema" | "input" => input = vet(machine, &step, &input, site),
            _ if let Some(middleware) = step.field("middleware") => context = run(machine, middleware),
            _ => {}
        }
    }
    result
}
