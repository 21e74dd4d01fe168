//! Scenarios as app tests. Every text of the project goes in as a literal.

use fixseal_project::Tree;
use fixseal_runners::app_test_path;
use fixseal_scanner::app::{Breach, EntryKind};
use serde_json::{Value, json};

use super::Plan;
use super::request::Call;
use super::scenario::{Deed, Guise, Scenario, Sign};
use crate::sql::{joined, literal};
use crate::text::numbered;
use crate::world::Person;

/// Starts the message of a DENY test's own assertion, and so tells it from a test that broke.
pub(super) const GOT_THROUGH: &str = "It got through: ";
pub(super) const DID_NOT_WORK: &str = "It did not work: ";
const NAMES: [&str; 8] = ["alice", "bob", "changes", "placeholder", "reset", "seed", "sql", "visitor"];
const BLANKS: &str = r#"test("DENY: Bob cannot reach Alice's data", async () => {
  const answer = await bob.fetch(ROUTE);
  assert.fail(`Assert that the attack has no effect: ${answer}`);
});

test("ALLOW: Alice can", async () => {
  const answer = await alice.fetch(ROUTE);
  assert.fail(`Assert that rightful use works: ${answer}`);
});
"#;

/// A path that the project does not have yet.
pub(super) fn test_path(plan: &Plan, tree: &Tree) -> String {
    let finding = &plan.finding;
    let entry = finding.breach.as_ref().map(|it| &it.entry);
    let place = entry.map_or(String::new(), |it| match it.kind {
        EntryKind::Action => it.name.clone(),
        _ => format!("{} {}", it.method, it.route.as_deref().unwrap_or_default()),
    });
    let words = place.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let name: String = joined(words, "-").to_lowercase().chars().take(60).collect();
    let stem = format!("{name}-{}", &finding.fingerprint[..6]);
    let mut paths = numbered(&stem, '-').map(|name| app_test_path(entry.map_or("", |it| &it.app), &name));
    paths.find(|path| !tree.contains(path)).unwrap_or_default()
}

/// The name of a test in a trial.
pub(super) fn trial_name(plan: &Plan, kind: &str, index: usize) -> String {
    format!("{kind} {index} of {}", plan.finding.fingerprint)
}

pub(super) fn trial(plan: &Plan, scenarios: &[Scenario]) -> String {
    let cases = scenarios.iter().enumerate().flat_map(|(index, it)| {
        [
            case(&trial_name(plan, "DENY", index), &it.deny, false),
            case(&trial_name(plan, "ALLOW", index), &it.allow, true),
        ]
    });
    file(plan, &joined(cases, "\n"))
}

/// Without a scenario, its two tests are left to be written.
pub(super) fn test(plan: &Plan, scenario: Option<&Scenario>) -> String {
    let (Some(Scenario { deny, allow }), Some(breach)) = (scenario, &plan.finding.breach) else {
        let route = plan.finding.breach.as_ref().and_then(|it| it.entry.route.as_deref());
        return file(plan, &BLANKS.replace("ROUTE", &json!(route.unwrap_or("/")).to_string()));
    };
    let name = |kind: &str, verb: &str, deed: &Deed| format!("{kind}: {} {verb} {}", who(deed), aim(deed, breach));
    let cases = [case(&name("DENY", "cannot", deny), deny, false), case(&name("ALLOW", "can", allow), allow, true)];
    file(plan, &cases.join("\n"))
}

pub(super) fn who(deed: &Deed) -> &'static str {
    deed.who.map_or("a visitor", Person::name)
}

pub(super) fn aim(deed: &Deed, breach: &Breach) -> String {
    let entry = &breach.entry;
    let way = match entry.kind {
        EntryKind::Action => format!("the action {}", entry.name),
        _ => format!("{} {}", entry.method, entry.route.as_deref().unwrap_or("/")),
    };
    let guise = match deed.guise {
        Guise::Plain => "",
        Guise::AsAlice => " with her id in his cookie",
        Guise::Claiming(_) => " with a role that he gives himself",
        Guise::Holding(_) => " with a role that she was given",
    };
    format!("{} through {way}{guise}", deed.aim)
}

fn file(plan: &Plan, cases: &str) -> String {
    let setup = match plan.rows.as_str() {
        "" => "// Alice and Bob have signed up. `await sql(…)` gives them rows.\nbeforeEach(() => reset());".to_owned(),
        rows => format!(
            "// Users who have nothing to do with each other, and their rows.\nbeforeEach(() => seed({}));",
            template_literal(&format!("\n{rows}"))
        ),
    };
    let body = format!("{setup}\n\n{cases}");
    let is_used = |name: &&&str| {
        [".", "("].iter().any(|it| body.contains(&format!(" {name}{it}"))) || body.contains(&format!(": {name} "))
    };
    format!(
        "// A regression test for {}. `fixseal test` runs it against the running app.\n\
         import assert from \"node:assert/strict\";\nimport {{ beforeEach, test }} from \"node:test\";\n\
         import {{ {} }} from \"fixseal\";\n\n{body}",
        plan.finding.id,
        joined(NAMES.iter().filter(is_used), ", ")
    )
}

fn case(name: &str, deed: &Deed, is_wanted: bool) -> String {
    let caller = deed.who.map_or("visitor".to_owned(), Person::handle);
    let mut lines = Vec::new();
    if let (Guise::Holding(claim), Some(person)) = (&deed.guise, deed.who) {
        let update =
            format!("update auth.users set raw_app_meta_data = raw_app_meta_data || {}", literal(&claim.to_string()));
        lines.push(format!("await sql({});", template_literal(&format!("{update} where id = '{}'", person.id()))));
    }
    if let Guise::Claiming(claim) | Guise::Holding(claim) = &deed.guise {
        lines.push(format!("await {caller}.setMetadata({});", expression(claim)));
    }
    let request = format!("{caller}.{}", invocation(deed));
    let happened = match &deed.sign {
        Sign::Shown(mark) => {
            lines.push(format!("const answer = await {request};"));
            format!("answer.text.includes({})", json!(mark))
        }
        Sign::Changes(query) => {
            let query = template_literal(query);
            lines.push(format!("const {{ changed, answer }} = await changes({query}, () =>\n    {request});"));
            "changed".to_owned()
        }
    };
    let (start, message) = if is_wanted { ("answer.status < 400 && ", DID_NOT_WORK) } else { ("!", GOT_THROUGH) };
    lines.push(format!("assert.ok({start}{happened}, `{message}${{answer}}`);"));
    format!("test({}, async () => {{\n  {}\n}});\n", json!(name), lines.join("\n  "))
}

/// What follows the caller's name and a dot.
pub(super) fn invocation(deed: &Deed) -> String {
    let (method, mut arguments, mut options) = match &deed.call {
        Call::Fetch { path, options } => ("fetch", vec![json!(path).to_string()], options.iter().map(field).collect()),
        Call::Action { file, name, arguments } => {
            ("action", [json!(file), json!(name), json!(arguments)].iter().map(expression).collect(), Vec::new())
        }
    };
    options.extend((deed.guise == Guise::AsAlice).then(|| "claimingToBe: alice".to_owned()));
    arguments.extend((!options.is_empty()).then(|| format!("{{ {} }}", options.join(", "))));
    format!("{method}({})", arguments.join(", "))
}

fn field((key, value): (&String, &Value)) -> String {
    let is_plain =
        key.starts_with(char::is_alphabetic) && key.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    // In brackets, even `__proto__` is a field.
    let key = if is_plain { key.clone() } else { format!("[{}]", json!(key)) };
    format!("{key}: {}", expression(value))
}

fn expression(value: &Value) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => format!("{{ {} }}", joined(fields.iter().map(field), ", ")),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(expression), ", ")),
        other => other.to_string(),
    }
}

fn template_literal(text: &str) -> String {
    format!("`{}`", text.replace('\\', r"\\").replace('`', r"\`").replace("${", r"\${").replace('\r', r"\r"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_text_stays_text() {
        assert_eq!(template_literal("a`${b}\\`\r"), r"`a\`\${b}\\\`\r`");
        assert_eq!(
            expression(&json!({"a": [1], "__proto__": {"b c": "\"`"}})),
            r#"{ a: [1], ["__proto__"]: { ["b c"]: "\"`" } }"#
        );
    }
}
