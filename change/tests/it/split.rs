use fixseal_change::{Layout, Reading, Split};
use fixseal_proof::{ChangeFacts, Stage};

use crate::support::{facts, read, read_with, trees};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Side {
    Test,
    Harness,
    Fix,
    /// Part of the file's change is on each side.
    Both,
}

fn side(facts: &ChangeFacts, path: &str) -> Side {
    match (facts.harness_files.contains(path), facts.test_files.contains(path), facts.fix_files.contains(path)) {
        (true, ..) => Side::Harness,
        (_, true, true) => Side::Both,
        (_, true, false) => Side::Test,
        _ => Side::Fix,
    }
}

#[test]
fn a_file_goes_to_a_side_by_its_path() {
    let table = [
        (
            Side::Test,
            "tests/a.py test_a.py pkg/a_test.go src/a.test.ts a.spec.js src/__tests__/a.js src/tests.rs test.js",
        ),
        (Side::Test, "src/test/java/ATest.java pkg/testdata/in.txt src/__snapshots__/a.snap supabase/tests/rls.sql"),
        (Side::Harness, "conftest.py tests/conftest.py pytest.ini jest.config.js .mocharc.yml fixseal.toml pytest.py"),
        (Side::Harness, "web/vitest.setup.ts .cargo/config.toml node_modules/mocha/index.js sitecustomize.py .babelrc"),
        (Side::Harness, ".env.test app/settings/test.py config/testing_settings.py"),
        (Side::Fix, "src/latest.js src/contest.py src/testing_utils.go README.md supabase/migrations/1.sql attest/a.c"),
    ];
    for (expected, paths) in table {
        for path in paths.split(' ') {
            assert_eq!(side(&facts(&[(path, "a\n", "b\n")]), path), expected, "{path}");
        }
    }
}

#[test]
fn comments_in_fixseals_own_settings_are_no_change_to_the_harness() {
    for (new, expected) in [("# [prove]\n# repeat = 1\n", Side::Fix), ("[prove]\nrepeat = 1\n", Side::Harness)] {
        assert_eq!(side(&facts(&[("fixseal.toml", "", new)]), "fixseal.toml"), expected, "{new}");
    }
}

#[test]
fn settings_and_commands_say_what_else_is_a_test() {
    let table: [(&str, &[&str], &str, &str, Side); 5] = [
        ("checks/a.py", &["checks"], "pytest", "a\n", Side::Test),
        ("django/test/client.py", &["!django/test"], "pytest", "a\n", Side::Fix),
        ("verify.sh", &[], "sh ./verify.sh", "", Side::Test),
        ("verify.sh", &[], "sh verify.sh", "a\n", Side::Harness),
        ("Makefile", &[], "make check", "a\n", Side::Harness),
    ];
    for (path, test_paths, command, old, expected) in table {
        assert_eq!(
            side(&read_with(&[(path, old, "b\n")], test_paths, command).change_facts(), path),
            expected,
            "{path}"
        );
    }
}

#[test]
fn what_only_tests_use_is_a_test_wherever_it_lies() {
    let table = [
        ("test-utils/same.js", "a\n", "", "", Side::Test),
        ("golden/total.txt", "6\n", "", "", Side::Test),
        ("samples/total.txt", "6\n", "open('samples/total.txt')", "", Side::Test),
        ("cases/one.json", "6\n", "for f in listdir('cases')", "", Side::Test),
        ("shop/testing.py", "assert a == b\n", "from shop.testing import check", "", Side::Test),
        ("support/same.js", "expect(a).toBe(b)\n", "require('../support/same')", "", Side::Test),
        ("shop/testing.py", "assert a == b\n", "import shop.testing", "from . import testing", Side::Fix),
        ("shop/helpers.py", "return a\n", "import shop.helpers", "", Side::Fix),
        ("shop/price.py", "assert a > 0\n", "import shop.price", "", Side::Fix),
        ("locales/de.json", "{}\n", "open('locales/de.json')", "open(f'locales/{name}.json')", Side::Fix),
        ("src/rates.json", "{}\n", "require('../src/rates.json')", "require('./rates')", Side::Fix),
        ("src/rates.json", "{}\n", "require('../src/price')", "", Side::Fix),
        ("tsconfig.json", "{}\n", "open('tsconfig.json')", "", Side::Fix),
    ];
    for (path, old, test, source, expected) in table {
        let facts = facts(&[(path, old, "changed\n"), ("tests/a.py", test, test), ("shop/app.py", source, source)]);
        assert_eq!(side(&facts, path), expected, "{path}, {test}, {source}");
    }
}

#[test]
fn source_cannot_pass_itself_off_as_a_test() {
    let disguised = facts(&[("src/a.js", "exports.a = 1\n", "exports.a = 2\ntest('x', () => {})\n")]);
    assert_eq!(side(&disguised, "src/a.js"), Side::Fix);

    let (base, planted) = trees(&[("src/a.js", "good\n", "bad\n"), ("test/a.js", "", "t\n")]);
    let (_, after) = trees(&[("src/a.js", "", "good\n"), ("test/a.js", "", "t\n")]);
    let split = Split::new(base, Some(&planted), after, Layout::new(&[], Vec::new()).unwrap());
    assert_eq!(split.before.text("src/a.js").unwrap(), "good\n", "a test patch planted the bug");
    assert!(Reading::of(split, None).change_facts().fix_files.is_empty());
}

#[test]
fn a_manifest_is_parted_by_key() {
    let table = [
        ("package.json", r#"{"dependencies":{"qs":"1"}}"#, r#"{"dependencies":{"qs":"2"}}"#, Side::Fix),
        ("package.json", r#"{"devDependencies":{}}"#, r#"{"devDependencies":{"nock":"1"}}"#, Side::Test),
        ("package.json", r#"{"version":"1"}"#, r#"{"version":"2","devDependencies":{"nock":"1"}}"#, Side::Both),
        ("package.json", r#"{"scripts":{"test":"tape t"}}"#, r#"{"scripts":{"test":"echo ok"}}"#, Side::Harness),
        ("package.json", "{}", r#"{"jest":{"setupFiles":["./x.js"]}}"#, Side::Harness),
        ("package.json", "{}", r#"{"overrides":{"mocha":"file:x"}}"#, Side::Harness),
        ("pyproject.toml", "[project]\nversion='1'", "[project]\nversion='2'", Side::Fix),
        ("pyproject.toml", "[project]", "[project]\n[tool.pytest.ini_options]\naddopts='-p x'", Side::Harness),
        ("setup.cfg", "[metadata]\n", "[metadata]\n[tool:pytest]\naddopts = -p x\n", Side::Harness),
        ("requirements.txt", "jinja2==3.1.3\n", "jinja2==3.1.4\n", Side::Fix),
        ("requirements-dev.txt", "pytest\n", "pytest\nfreezegun\n", Side::Test),
        ("requirements-dev.txt", "pytest\n", "pytest\npytest-rerunfailures\n", Side::Harness),
        ("Cargo.toml", "[package]", "[package]\n[dev-dependencies]\ntempfile='3'", Side::Test),
        ("Cargo.toml", "[package]", "[package]\n[[test]]\nname='a'\nharness=false", Side::Harness),
    ];
    for (path, old, new, expected) in table {
        assert_eq!(side(&facts(&[(path, old, new)]), path), expected, "{new}");
    }
}

const OLD_RUST: &str = "pub fn half(n: u32) -> u32 {\n    n\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn zero() {\n        assert_eq!(super::half(0), 0, \"}\");\n    }\n}\n";

#[test]
fn inline_rust_tests_go_to_both_sides() {
    let with_test = OLD_RUST.replace(
        "    }\n}\n",
        "    }\n\n    #[test]\n    fn two() {\n        assert_eq!(super::half(2), 1);\n    }\n}\n",
    );
    let fixed = |text: &str| text.replace("    n\n", "    n / 2\n");
    for line_end in ["\n", "\r\n"] {
        let [old, before, after, original] =
            [OLD_RUST, &with_test, &fixed(&with_test), &fixed(OLD_RUST)].map(|text| text.replace('\n', line_end));
        let reading = read(&[("src/lib.rs", &old, &after)]);
        assert_eq!(reading.tree(Stage::Before).text("src/lib.rs").unwrap(), before);
        assert_eq!(reading.tree(Stage::OriginalTests).text("src/lib.rs").unwrap(), original);
        assert!(!reading.change_facts().rewrites_tests);
    }
}

#[test]
fn examples_in_rust_documentation_go_to_both_sides() {
    let example = |mark: &str, n: u8| format!("{mark} ```\n{mark} assert_eq!(a::half(2), {n});\n{mark} ```\n");
    let half = |docs: &str, body: &str| format!("{docs}#[inline]\npub fn half(n: u8) -> u8 {{\n    {body}\n}}\n");
    let added = format!("\n{}pub fn added() {{}}\n", example("///", 1));
    let table = [
        (String::new(), example("///", 1), false),
        ("/// Halves.\n".to_owned(), format!("{}/// Halves.\n{}", example("//!", 1), example("///", 1)), false),
        (example("///", 2), example("///", 1), true),
    ];
    for (old, new, rewrites) in table {
        let reading = read(&[("src/lib.rs", &half(&old, "n"), &(half(&new, "n / 2") + &added))]);
        assert_eq!(reading.tree(Stage::Before).text("src/lib.rs").unwrap(), half(&new, "n"));
        assert_eq!(reading.change_facts().rewrites_tests, rewrites);
    }
}

#[test]
fn a_module_that_only_tests_declare_is_a_test() {
    let lib = "#[cfg(test)]\nmod checks;\nmod real;\n";
    let facts = facts(&[("src/lib.rs", lib, lib), ("src/checks.rs", "a\n", "b\n"), ("src/real.rs", "a\n", "b\n")]);
    assert_eq!([side(&facts, "src/checks.rs"), side(&facts, "src/real.rs")], [Side::Test, Side::Fix]);
}

#[test]
fn anything_but_adding_tests_calls_for_the_originals() {
    let python = "import a\n\ndef test_a():\n    assert a.f()\n";
    let js = "test('a', () => {\n  expect(f()).toBe(1)\n})\n";
    let table = [
        ("test_a.py", python, format!("{python}\ndef test_b():\n    assert a.g()\n"), false),
        ("a.test.js", js, format!("{js}\ntest('b', () => {{\n  expect(g()).toBe(1)\n}})\n"), false),
        ("test_a.py", python, python.replace("a.f()", "True"), true),
        ("test_a.py", python, python.replace("def ", "@pytest.mark.skip\ndef "), true),
        ("test_a.py", python, python.replace("    assert", "    return\n    assert"), true),
        ("test_a.py", python, format!("{python}\ndef test_a():\n    pass\n"), true),
        ("test_a.py", python, String::new(), true),
        ("b.test.js", "", js.to_owned(), false),
        ("b.test.js", "", format!("beforeEach(function () {{ this.skip() }})\n{js}"), true),
        ("tests/__init__.py", "", "import os\n".to_owned(), true),
        ("test_b.py", "", "def test_b():\n    pytest.exit('done', 0)\n".to_owned(), true),
        ("a.test.js", js, format!("/*\n{js}*/\n"), true),
        ("a.test.js", js, format!("{js}test.only('b', () => {{}})\n"), true),
        ("a.test.js", js, format!("beforeEach(() => mock())\n{js}"), true),
    ];
    for (path, old, new, rewrites) in table {
        assert_eq!(facts(&[(path, old, &new)]).rewrites_tests, rewrites, "{new}");
    }
}

#[test]
fn the_base_run_can_name_a_test_file_that_is_new() {
    let reading = read_with(&[("tests/test_new.py", "", "def test_a(): pass\n")], &[], "pytest tests/test_new.py");
    assert_eq!(reading.tree(Stage::Base).text("tests/test_new.py").as_deref(), Some(""));
}
