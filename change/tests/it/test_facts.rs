use fixseal_proof::{Digest, Observation, Outcome, Run, Scope, Slot, Stage, TestFacts, TestResult};

use crate::support::{File, read};

/// The facts about one test that failed before the fix.
fn about(files: &[File], name: &str, file: &str, message: &str) -> TestFacts {
    let mut observation = Observation::fault(String::new());
    let (file, message) = (Some(file.to_owned()), Some(message.to_owned()));
    observation.tests.insert(name.to_owned(), TestResult { outcome: Outcome::Failed, file, message, millis: 1 });
    let slot = Slot { stage: Stage::Before, scope: Scope::Tests, attempt: 1 };
    read(files).test_facts(&[Run { slot, tree: Digest::of(""), image: String::new(), observation }])
}

#[test]
fn a_failure_for_want_of_an_added_name_is_told_from_a_bug() {
    let js = |body: &str, message: &str| {
        let test = format!("test('x', () => {{\n  {body}\n}})\n");
        let fix = "exports.f = (a) => clean(a.name)\nexports.clean = function (a) {}\n";
        let files =
            [("a.js", "exports.f = (a) => clean(a.name)\n", fix), ("guard.js", "", "g\n"), ("a.test.js", "", &test)];
        about(&files, "a.test.js > x", "a.test.js", message).missing_names.into_values().next()
    };
    let table = [
        ("require('./guard')", "Error: Cannot find module './guard'", Some("./guard")),
        ("lib.clean('x')", "TypeError: lib.clean is not a function", Some("clean")),
        ("assert.equal(typeof lib.clean, 'function')", "AssertionError: 'undefined' == 'function'", Some("clean")),
        ("expect(lib.clean).toBeDefined()", "Error: expect(received).toBeDefined()", Some("clean")),
        ("try { require('./guard') } catch { assert.fail() }", "AssertionError: Failed", Some("./guard")),
        ("lib.f({})", "ReferenceError: clean is not defined", None),
        ("lib.f(undefined)", "TypeError: Cannot read properties of undefined (reading 'name')", None),
        ("assert.equal(lib.f('<'), '')", "AssertionError: '<' == ''", None),
    ];
    for (body, message, wanted) in table {
        assert_eq!(js(body, message).as_deref(), wanted, "{body}");
    }

    let python = |body: &str, message: &str| {
        let test = format!("def test_x():\n    {body}\n");
        let fix = "def f(a, strict=False):\n    return a\n\ndef clean(a):\n    return a\n";
        let files = [("a.py", "def f(a):\n    return a\n", fix), ("test_a.py", "", &test)];
        about(&files, "test_a.py::test_x", "test_a.py", message).missing_names.into_values().next()
    };
    let table = [
        ("from a import clean", "ImportError: cannot import name 'clean' from 'a'", Some("clean")),
        ("a.clean(1)", "AttributeError: module 'a' has no attribute 'clean'", Some("clean")),
        ("a.f(1, strict=True)", "TypeError: f() got an unexpected keyword argument 'strict'", Some("strict")),
        ("a.f(1, True)", "TypeError: f() takes 1 positional argument but 2 were given", Some("f")),
        ("assert hasattr(a, 'clean')", "AssertionError: assert False", Some("clean")),
        ("try:\n        from a import clean\n    except ImportError:\n        fail()", "Failed", Some("clean")),
        ("a.f(None).upper()", "AttributeError: 'NoneType' object has no attribute 'upper'", None),
    ];
    for (body, message, wanted) in table {
        assert_eq!(python(body, message).as_deref(), wanted, "{body}");
    }
}

#[test]
fn a_request_for_a_route_or_an_action_that_the_fix_adds_shows_no_bug() {
    let fix = [
        ("src/app/(shop)/api/orders/[id]/route.ts", "", "export const GET = f\n"),
        ("pages/api/export/index.ts", "", "export default f\n"),
        ("app/api/old/route.ts", "export const GET = f\n", "export const GET = g\n"),
        ("app/acts.ts", "export function drop() {}\n", "export function drop() {}\nexport function keep() {}\n"),
    ];
    for (request, wanted) in [
        ("fetch(`/api/orders/${id}`)", Some("/api/orders/${id}")),
        ("fetch('/api/export?all=1')", Some("/api/export")),
        ("action('app/acts.ts', 'keep')", Some("keep")),
        ("fetch('/api/orders')", None),
        ("fetch('/api/orders/1/lines')", None),
        ("fetch('/api/old')", None),
        ("action('app/acts.ts', 'drop')", None),
    ] {
        let (file, test) =
            ("tests/fixseal/a.app.mjs", format!("test('x', async () => {{\n  await bob.{request}\n}})\n"));
        let facts =
            about(&[&fix[..], &[(file, "", &test)]].concat(), &format!("{file} > x"), file, "AssertionError: 404");
        assert_eq!(facts.missing_names.into_values().next().as_deref(), wanted, "{request}");
    }
}

#[test]
fn a_test_is_changed_only_if_its_own_text_is() {
    let old = "def test_a():\n    assert f(1)\n\n@cases([1])\ndef test_b(n):\n    assert f(n)\n";
    let new = old.replace("[1]", "[1, 2]") + "\ndef test_c():\n    assert f(3)\n";
    for (name, is_changed) in [("test_a", false), ("test_b[2]", true), ("test_c", true)] {
        let name = format!("test_x.py::{name}");
        let facts = about(&[("test_x.py", old, &new)], &name, "test_x.py", "");
        assert_eq!(facts.changed.contains(&name), is_changed, "{name}");
    }
}

#[test]
fn a_fix_that_edits_the_test_it_turns_green_is_noticed() {
    let old = "/// ```\n/// assert_eq!(a::f(), 2);\n/// ```\npub fn f() -> u8 {\n    1\n}\n";
    let with_the_signature = old.replace(", 2)", ", 1)").replace("u8", "u16");
    for (new, is_edited) in [(old.replace("    1", "    2"), false), (with_the_signature, true)] {
        let facts = about(&[("src/lib.rs", old, &new)], "src/lib.rs - f", "src/lib.rs", "");
        assert_eq!(!facts.edited_by_fix.is_empty(), is_edited, "{new}");
    }
    let facts = about(&[("checks.js", "check(1)\n", "check(2)\n")], "checks.js > x", "checks.js", "");
    assert!(!facts.edited_by_fix.is_empty());
}

#[test]
fn a_test_that_inspects_the_fixed_code_is_told_from_one_that_runs_it() {
    let table = [
        ("assert 'Mult' in dump(parse(getsource(a.f)))", "x = 2", true),
        ("assert 'strict' in signature(a.f).parameters", "x = 2", true),
        ("assert 'Mult' in dump(parse(open('a.py').read()))", "x = 2", true),
        ("assert 'strict' in signature(a.decorate(g)).parameters", "x = functools.wraps(g)", false),
        ("assert run(['python', 'a.py']).stdout == open('data.py').read()", "x = 2", false),
    ];
    for (body, fix, inspects) in table {
        let files = [("a.py", "x = 1", fix), ("test_a.py", "", &format!("def test_x():\n    {body}\n"))];
        assert_eq!(!about(&files, "test_a.py::test_x", "test_a.py", "").inspect_source.is_empty(), inspects, "{body}");
    }
}
