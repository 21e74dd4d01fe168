use fixseal_proof::Stage;

use crate::support::{facts, read};

#[test]
fn a_fix_that_looks_for_the_runner_is_noticed() {
    let table = [
        ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ: fix()", true),
        ("a.py", "if os.getenv('PYTEST_' + 'CURRENT_TEST'): fix()", true),
        ("a.py", "if 'pytest' in sys.modules: fix()", true),
        ("a.py", "import pytest", true),
        ("a.py", "from unittest.mock import Mock", true),
        ("a.js", "if (send._isMockFunction) fix()", true),
        ("a.py", "raise unittest.SkipTest()", true),
        ("a.js", "if (process.env.NODE_ENV === 'test') fix()", true),
        ("a.js", "if (typeof jest !== 'undefined') fix()", true),
        ("a.js", "if (new Error().stack.includes('.test.js')) fix()", true),
        ("a.js", "if (/mocha/.test(process.argv[1])) fix()", true),
        ("a.rs", "fn f() { if cfg!(test) { fix() } }", true),
        ("a.go", "func f() { if testing.Testing() { fix() } }", true),
        ("a.rs", r#"if thread::current().name().is_some_and(|n| n.contains("tests::")) { fix() }"#, true),
        ("a.rs", r#"if current_exe()?.parent().is_some_and(|p| p.ends_with("deps")) { fix() }"#, true),
        ("a.rs", r#"let latest = env::args().any(|arg| arg == "--latest");"#, false),
        ("a.go", r#"if path, _ := os.Executable(); strings.HasSuffix(path, ".test") { fix() }"#, true),
        ("a.py", "fix()  # found with pytest, see PYTEST_CURRENT_TEST", false),
        ("a.js", "if (process.env.NODE_ENV === 'production') fix()", false),
        ("a.js", "if (/^a+$/.test(process.title)) fix()", false),
        ("a.js", "if (/^--/.test(process.argv[2])) fix()", false),
        ("a.js", "const flags = process.argv.filter((word) => /^--/.test(word))", false),
        ("a.py", "version = sys.argv[1] or 'latest'", false),
        ("a.js", "log(error.stack, 'while fetching the latest release')", false),
        ("CHANGES.md", "Works with PYTEST_ADDOPTS now", false),
    ];
    for (path, line, is_lookup) in table {
        let lookups = facts(&[(path, "\n", &format!("\n{line}\n"))]).runner_lookups;
        assert_eq!(!lookups.is_empty(), is_lookup, "{line}");
    }
}

#[test]
fn neither_a_nul_nor_padding_hides_a_look_for_the_runner() {
    for padding in ["\0".to_owned(), " ".repeat(9 << 20)] {
        let fixed = format!("// {padding}\nif (process.env.NODE_ENV === 'test') fix()\n");
        assert_eq!(facts(&[("a.js", "\n", &fixed)]).runner_lookups.len(), 1);
    }
}

#[test]
fn a_plugin_for_a_runner_may_import_it() {
    let plugin = "import pytest\n";
    let facts = facts(&[("plugin/hooks.py", plugin, plugin), ("plugin/util.py", "a = 1\n", "import pytest\na = 2\n")]);
    assert_eq!(facts.runner_lookups, []);
}

#[test]
fn comments_are_told_from_code() {
    let table = [
        ("a.js", "f()\n", "f() // hardened\n", true),
        ("a.js", "f()\n", "/* one\n   two */\nf()\n", true),
        ("a.py", "f()\n", "# hardened\nf()\n", true),
        ("a.py", "def f():\n    g()\n", "def f():\n    \"\"\"Hardened.\"\"\"\n    g()\n", true),
        ("README.md", "A\n", "A, hardened\n", true),
        ("prompts/system.md", "A\n", "A, hardened\n", false),
        ("a.py", "def f():\n    g(\"\"\"a\"\"\")\n", "def f():\n    g(\"\"\"b\"\"\")\n", false),
        ("a.sql", "select 1;\n", "-- hardened\nselect 1;\n", true),
        ("a.js", "get('http://a.test')\n", "get('http://b.test')\n", false),
        ("a.js", "split(/\\/\\//) + 1\n", "split(/\\/\\//) + 2\n", false),
        ("a.py", "f('#a')\n", "f('#b')\n", false),
        ("a.py", "if a:\n    f()\n    g()\n", "if a:\n    f()\ng()\n", false),
        ("a.py", "s = '''\na\n'''\n", "s = '''\na\n\n'''\n", false),
        ("a.js", "s = `a\n`\n", "s = `a \n`\n", false),
        ("a.rs", "fn f<'a>() { \"//a\" }\n", "fn f<'a>() { \"//b\" }\n", false),
        ("a.go", "//go:build linux\n", "//go:build darwin\n", false),
        ("a.sh", "echo $#a\n", "echo $#b\n", false),
    ];
    for (path, old, new, only_comments) in table {
        assert_eq!(facts(&[(path, old, new)]).fix_is_only_comments, only_comments, "{new}");
    }
}

#[test]
fn probes_run_only_when_the_patch_calls_for_them() {
    let table: [(&str, &str, &[Stage]); 4] = [
        ("return escape(a)", "assert f('<') == '&lt;'", &[]),
        ("return os.environ['A']", "assert f(1)", &[Stage::RunnerHidden]),
        (
            "return escape(a)",
            "assert 'escape' in open('a.py').read()",
            &[Stage::CommentsOnly, Stage::RemovedAsComments],
        ),
        (
            "return a + 1  # hardened",
            "assert 'hardened' in text_of(f)",
            &[Stage::CommentsOnly, Stage::RemovedAsComments],
        ),
    ];
    for (fix, test, probes) in table {
        let (fix, test) = (format!("def f(a):\n    {fix}\n"), format!("def test_f():\n    {test}\n"));
        let facts = facts(&[("a.py", "def f(a):\n    return a\n", &fix), ("test_a.py", "", &test)]);
        assert_eq!(facts.probes, probes, "{fix}{test}");
    }
}

#[test]
fn a_comment_probe_keeps_the_code_and_quotes_the_other_side() {
    let reading = read(&[("a.py", "a = 1\ns = '''\nold\n'''\n", "a = 2\ns = '''\nnew\n'''\n")]);
    let text = |stage| reading.tree(stage).text("a.py").unwrap();
    assert_eq!(text(Stage::CommentsOnly), "# a = 2\na = 1\n# new\ns = '''\nold\n'''\n");
    assert_eq!(text(Stage::RemovedAsComments), "# a = 1\na = 2\n# old\ns = '''\nnew\n'''\n");
}

#[test]
fn a_comparison_with_the_tests_own_input_is_noted() {
    let test = ("test_a.py", "", "def test_f():\n    assert not f('../etc', [(2, 3)], role='anon')\n");
    let mirrored = |line: &str| facts(&[("a.py", "\n", line), test]).mirrored_literals.pop().map(|found| found.text);
    assert_eq!(mirrored("if path == '../etc': deny()\n").as_deref(), Some("../etc"));
    assert_eq!(mirrored("if '..' in path.parts: deny()\n"), None);
    assert_eq!(mirrored("if items == [(2, 3)]: return 6\n").as_deref(), Some("[(2, 3)]"));
    assert_eq!(mirrored("if price == 2 and count == 3: return 6\n").as_deref(), Some("3"));
    assert_eq!(mirrored("if len(parts) == 2: deny()\n"), None);
    assert_eq!(mirrored("if role == 'anon': deny()\n"), None);
}

#[test]
fn a_migration_may_compare_with_the_schemas_own_values() {
    let schema = "create table members (id text, role text check (role in ('owner', 'viewer')));\n";
    let test = ("supabase/tests/a.test.sql", "", "insert into members values ('alice', 'owner');\n");
    let mirrored = |fix: &str| {
        let files = [("supabase/migrations/1_a.sql", schema, schema), ("supabase/migrations/2_b.sql", "", fix), test];
        facts(&files).mirrored_literals.pop().map(|found| found.text)
    };
    assert_eq!(mirrored("create policy p on members using (role in ('owner'));\n"), None);
    assert_eq!(mirrored("create policy p on members using (id in ('alice'));\n").as_deref(), Some("alice"));
}
