//! A test that fails only because it names something that the fix adds shows nothing about a bug.

use crate::edit::Edit;
use crate::patterns::{EXISTENCE_CHECK, MISSING_NAME, Pattern, pattern};
use crate::text::has_word;

/// The added name that the test wants. `own_text` is the test's declaration, and `file_text` all of its file.
pub(crate) fn wanted(fix: &[Edit], message: &str, own_text: &str, file_text: &str) -> Option<String> {
    let in_message = MISSING_NAME.names(message).find(|name| {
        let stem = stem(name);
        // An error about a name that the test never uses arose inside the source, and is a real bug.
        has_word(file_text, stem) && (adds_file(fix, name) || defines(fix, name, Definition::Any))
    });
    let asked_for = || {
        // What the top of the file asks about counts for the tests that use it.
        let top = pattern!(r"(?m)\A[\s\S]*?^\s*((async )?def test|(test|it|describe)[.(])").matches(file_text);
        let at_the_top = top.flat_map(|top| EXISTENCE_CHECK.names(top)).filter(|name| has_word(own_text, stem(name)));
        let mut names = EXISTENCE_CHECK.names(own_text).chain(at_the_top);
        names.find(|name| adds_file(fix, name) || defines(fix, name, Definition::Callable))
    };
    let takes_more = || {
        let mut called = pattern!(r"(\w+)\(\) takes [^\n]*positional argument").names(message);
        called.find(|name| {
            has_word(own_text, name) && fix.iter().any(|edit| edit.added_code().contains(&format!("def {name}(")))
        })
    };
    let requested = || {
        let mut actions = pattern!(r#"\.action\(\s*[^,]+,\s*["'`](\w+)"#).names(own_text);
        let mut paths = pattern!(r#"["'`](/[^"'`?\s]*)"#).names(own_text);
        actions.find(|name| defines(fix, name, Definition::Callable)).or_else(|| paths.find(|it| adds_route(fix, it)))
    };
    in_message.or_else(asked_for).or_else(takes_more).or_else(requested).map(str::to_owned)
}

/// Whether a new file of a Next.js app serves this path.
fn adds_route(fix: &[Edit], path: &str) -> bool {
    let route = pattern!(r"(?:^|/)app/(?:(.*)/)?(?:route|page)\.\w+$|(?:^|/)pages/(.*?)(?:/index)?\.\w+$");
    let mut routes = fix.iter().filter(|edit| !edit.old.exists).flat_map(|edit| route.names(edit.path.as_str()));
    routes.any(|route| {
        let mut given = path.split('/').filter(|it| !it.is_empty());
        let mut parts = route.split('/').filter(|it| !it.starts_with(['(', '@']));
        parts.all(|part| given.next().is_some_and(|it| it == part || part.starts_with('[')))
            && (route.contains("[...") || given.next().is_none())
    })
}

/// The last part of a path or of a dotted module's name, without an extension.
fn stem(name: &str) -> &str {
    match name.rsplit_once('/') {
        Some((_, file)) => file.split('.').find(|part| !part.is_empty()).unwrap_or(file),
        None => name.rsplit('.').next().unwrap_or(name),
    }
}

fn adds_file(fix: &[Edit], name: &str) -> bool {
    fix.iter().filter(|edit| !edit.old.exists).any(|edit| {
        let mut parts = edit.path.as_str().rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
        let file = parts.next();
        let is_folder_index = matches!(file, Some("index" | "__init__" | "mod"));
        edit.path.file_name() == name
            || file == Some(stem(name))
            || (is_folder_index && parts.next() == Some(stem(name)))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Definition {
    /// A function or class, whose mere existence does nothing.
    Callable,
    /// Also a variable, field or parameter.
    Any,
}

fn defines(fix: &[Edit], name: &str, kind: Definition) -> bool {
    let mut mentioning = fix.iter().filter(|edit| has_word(&edit.new.code, name)).peekable();
    if mentioning.peek().is_none() || !name.is_ascii() {
        return false;
    }
    let name = regex::escape(name);
    let mut forms = format!(
        r"(?m)\b(?i:def|class|function\*?|fn|func|table|view)\s+([\w.]+\.)?{name}\b|\b{name}\s*[=:]\s*(async\s+)?(function|class|lambda|\([^\n]*=>|\w+\s*=>)|^\s*(async |static |get )*{name}\s*\([^\n]*\{{|exports\.{name}\s*=|export const {name}\b"
    );
    if kind == Definition::Any {
        forms += &format!(
            r"|\b{name}\s*(=[^=]|:)|\b(import|export|exports|column)\b[^\n]*\b{name}\b|^\s*{name},?$|def [^\n]*\b{name}\b"
        );
    }
    let definition = Pattern::new(&forms);
    let count = |code| definition.matches(code).count();
    mentioning.any(|edit| count(&edit.new.code) > count(&edit.old.code))
}
