//! Next.js, and the ways in which a handler answers.

use super::RESPONSE;
use crate::app::breach::Place;
use crate::app::flow::{Chain, GLOBAL, Machine, Value};
use crate::app::sources::Site;

pub(super) fn call(machine: &mut Machine, chain: &Chain, arguments: &[Value], site: Site) -> Option<Value> {
    let first = arguments.first().cloned().unwrap_or(Value::Nothing);
    if chain.is_from(&[RESPONSE]) {
        machine.output(&first, matches!(chain.last_name(), "json" | "send" | "end" | "write"), site);
        return Some(Chain::of(RESPONSE).value());
    } else if !chain.is_from(&[GLOBAL, "next", "next-intl", "react"]) {
        return None;
    }
    Some(match &chain.names()[..] {
        ["NextResponse", "next"] => Value::Response { passes: true },
        // To another page is a refusal; to a computed one, the same page under another name.
        ["NextResponse", "rewrite"] => {
            Value::Response { passes: !first.terms().is_empty() || matches!(first, Value::Url) }
        }
        ["Response" | "NextResponse", rest @ ..] => {
            machine.output(&first, rest != ["redirect"], site);
            Value::Response { passes: false }
        }
        _ if chain.is_from(&[GLOBAL]) => return None,
        [.., "redirect" | "permanentRedirect" | "notFound" | "forbidden" | "unauthorized"] => {
            machine.throw();
            Value::Nothing
        }
        ["headers"] => Value::input(Place::Header, site),
        ["cookies"] => Value::input(Place::Cookie, site),
        ["cache" | "unstable_cache" | "memo" | "forwardRef"] => first,
        ["use"] => machine.wait(&first),
        ["revalidatePath" | "revalidateTag"] => Value::Nothing,
        _ => return None,
    })
}
