use super::lookups::callers;
use super::wording::who;
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Reach};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Evaluator, Row, injected_argument};
use crate::database::model::{Function, Name};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-007",
        name: "A function joins a text argument into dynamic SQL",
        category: Category::Injection,
        severity: Severity::Critical,
        confidence: Confidence::Firm,
        cwe_ids: &[89],
        description: "Text or JSON from the caller reaches `EXECUTE` through `||`, `concat` or `format` with `%s`, so \
            the caller can write the statement. The finding is critical in a `SECURITY DEFINER` function, and a \
            question if only an administrator gets that far. Not reported: values passed with `USING`, `%L`, `%I`, \
            `quote_literal` or `quote_ident`, cast to another type, or checked against a list or a pattern first.",
        recommendation: "Pass values with `USING` or `%L`, and names with `%I`.",
        example: "create function count_rows(name text) returns bigint language plpgsql security definer as $$\n\
            declare n bigint;\n\
            begin execute 'select count(*) from products where title = ''' || name || '''' into n; return n; end $$;",
        remedy: "create or replace function count_rows(name text) returns bigint language plpgsql security definer as \
            $$\n\
            declare n bigint;\n\
            begin execute 'select count(*) from products where title = $1' into n using name; return n; end $$;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    for function in access.schema.all_functions() {
        let Some(first) = callers(access, function).next() else { continue };
        if let Some(argument) = injected_argument(access.schema, function) {
            let who = callers(access, function).find(|actor| gets_to_run(access, function, *actor)).unwrap_or(first);
            found.holes.push(Hole::Injection {
                function: function.name.clone(),
                arguments: function.argument_types(),
                who,
                argument,
            });
        }
    }
}

/// Whether a caller with no special standing gets as far as the dynamic SQL.
fn gets_to_run(access: Access, function: &Function, actor: Actor) -> bool {
    let mut evaluator = Evaluator::new(access.schema, actor);
    let run = evaluator.request(function);
    let nothing = Row::subject(&Name::default());
    let mut ways = run
        .effects
        .iter()
        .filter(|it| it.change.is_none() && it.sent.is_none())
        .map(|effect| evaluator.completed(&effect.ways));
    ways.any(|ways| ways.partial || ways.iter().any(|way| access.reach(way, &nothing, actor) > Reach::Nothing))
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::Injection { function: name, arguments, who: actor, argument } = hole else { return None };
    let function = access.schema.function(name, arguments);
    let (severity, caller, rights) = match function {
        Some(it) if !gets_to_run(access, it, *actor) => {
            (Severity::Medium, "A caller who passes its check", "Is that intended?")
        }
        Some(it) if !it.security_definer => {
            (Severity::High, who(*actor), "That SQL can change the request's role and claims.")
        }
        _ => (Severity::Critical, who(*actor), "That SQL runs with the owner's rights, past row-level security."),
    };
    Some(Account {
        severity,
        origin: access.blame_function(name, arguments),
        message: format!("{caller} can run SQL of their own by passing it to {name} as `{argument}`. {rights}"),
        hint: format!(
            "Pass `{argument}` with `execute ... using`, or through `format` as `%L` for a value or `%I` for a name."
        ),
    })
}
