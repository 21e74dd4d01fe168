//! The project's own suite, as a command that needs no package manager.
//!
//! Scripts are written out in place, so that a patch cannot change what runs by editing `package.json`.

use std::sync::LazyLock;

use fixseal_project::Tree;
use regex::Regex;

use super::builds;
use super::package::Package;
use crate::shell::quote;

/// Far more than real chains of scripts take. It ends a script that calls itself.
const MOST_EXPANSIONS: usize = 64;

const RUNNERS: [(&str, &str); 6] = [
    ("vitest", "vitest run"),
    ("jest", "jest"),
    ("mocha", "mocha"),
    ("ava", "ava"),
    ("tap", "tap"),
    ("tape", "tape '{test,tests}/**/*.js'"),
];

/// Programs that check or publish, and neither build nor test.
const CHECKERS: [&str; 27] = [
    "eslint",
    "standard",
    "semistandard",
    "ts-standard",
    "xo",
    "prettier",
    "biome",
    "oxlint",
    "tslint",
    "jshint",
    "jscs",
    "stylelint",
    "markdownlint",
    "eclint",
    "evalmd",
    "knip",
    "publint",
    "attw",
    "tsd",
    "dtslint",
    "tstyche",
    "flow",
    "aud",
    "nsp",
    "snyk",
    "codecov",
    "coveralls",
];
const CHECKER_SCRIPTS: [&str; 8] =
    ["lint", "format", "prettier", "audit", "typecheck", "type-check", "check-types", "eslint"];
/// Marks a step of an install script that sets up git, or fetches what the image either has or cannot get.
const NOT_A_BUILD: [&str; 7] = ["husky", "git-hooks", "githooks", "lefthook", "git ", "patch-package", " install"];

pub(super) fn suite(tree: &Tree, root: &Package) -> Option<String> {
    let members = members(tree, root);
    let mut writer = Writer::new(tree, root, &members);
    let mut steps = writer.script(root, "test", "");
    if steps.is_empty() {
        steps = writer.in_members("test");
    }
    if steps.is_empty() {
        steps.push(runner_of(root).or_else(|| has_test_files(tree, root).then_some("node --test"))?.to_owned());
    }
    Some(joined(&[writer.install_scripts(), steps].concat()))
}

/// The project's own install scripts, and the builds of the members that others import.
pub(super) fn preparation(tree: &Tree, root: &Package) -> String {
    let members = members(tree, root);
    let mut writer = Writer::new(tree, root, &members);
    joined(&[writer.install_scripts(), writer.member_builds()].concat())
}

fn members(tree: &Tree, root: &Package) -> Vec<Package> {
    root.members(tree).filter_map(|folder| Package::read(tree, folder).ok()).collect()
}

fn runner_of(package: &Package) -> Option<&'static str> {
    let found = RUNNERS.iter().find(|(runner, _)| package.dependencies().any(|(name, _)| name == *runner));
    found.map(|(_, command)| *command)
}

/// As `node --test` finds them.
fn has_test_files(tree: &Tree, root: &Package) -> bool {
    static TEST_FILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"((^|/)test(/.*|-[^/]*)?|[._-]test)\.[cm]?[jt]s$").expect("it is valid"));
    let prefix = root.path("");
    tree.iter().any(|(path, _)| path.as_str().strip_prefix(&prefix).is_some_and(|path| TEST_FILE.is_match(path)))
}

/// A step that fails, such as a coverage threshold, does not keep the next from running.
fn joined(steps: &[String]) -> String {
    steps.join("; ")
}

struct Writer<'a> {
    tree: &'a Tree,
    root: &'a Package,
    members: &'a [Package],
    budget: usize,
}

impl<'a> Writer<'a> {
    fn new(tree: &'a Tree, root: &'a Package, members: &'a [Package]) -> Self {
        Self { tree, root, members, budget: MOST_EXPANSIONS * (members.len() + 1) }
    }

    /// What an install would have run of the project's own. It builds from the sources, so it belongs in each run.
    fn install_scripts(&mut self) -> Vec<String> {
        let mut steps = Vec::new();
        for package in self.members.iter().chain([self.root]) {
            let mut own = [self.script(package, "postinstall", ""), self.script(package, "prepare", "")].concat();
            own.retain(|step| !NOT_A_BUILD.iter().any(|word| step.contains(word)));
            steps.extend(self.within(package, &own));
        }
        steps
    }

    /// The steps as one that runs in the package's folder.
    fn within(&self, package: &Package, steps: &[String]) -> Option<String> {
        let folder = package.folder.strip_prefix(&self.root.path(""));
        (!steps.is_empty()).then(|| match folder.filter(|folder| !folder.is_empty()) {
            Some(folder) => format!("(cd {} && {{ {}; }})", quote(&format!("./{folder}")), joined(steps)),
            None => joined(steps),
        })
    }

    /// The steps of a script and of its `pre` script. A `post` script only counts after a build.
    fn script(&mut self, package: &Package, name: &str, arguments: &str) -> Vec<String> {
        let Some(script) = package.text("scripts", name) else { return Vec::new() };
        if script.contains("no test specified") || name.split(':').any(|part| CHECKER_SCRIPTS.contains(&part)) {
            return Vec::new();
        }
        // These variables exist only under a package manager.
        if self.budget == 0 || script.contains("npm_package_") || script.contains("npm_config_") {
            return vec![format!("npm run {} -- {arguments}", quote(name)).trim_end_matches(" -- ").to_owned()];
        }
        self.budget -= 1;
        let mut steps = self.script(package, &format!("pre{name}"), "");
        let mut own = Vec::new();
        for step in split_steps(format!("{script} {arguments}").trim()) {
            own.extend(self.step(package, step));
        }
        let changes_shell = own.iter().any(|step| ["cd ", "export ", "set "].iter().any(|word| step.starts_with(word)));
        steps.extend(if changes_shell { vec![format!("({})", joined(&own))] } else { own });
        if !name.contains("test") {
            steps.extend(self.script(package, &format!("post{name}"), ""));
        }
        steps
    }

    fn step(&mut self, package: &Package, step: &str) -> Vec<String> {
        let words: Vec<&str> = step.split_whitespace().collect();
        let is_script = |name: &str| package.text("scripts", name).is_some();
        if is_checker(&words) {
            return Vec::new();
        }
        if let Some(name) = test_of_every_member(&words).filter(|_| package.folder == self.root.folder) {
            return self.in_members(name);
        }
        if let Some(names) = listed_scripts(package, &words).or_else(|| matched_scripts(package, &words)) {
            return names.iter().flat_map(|name| self.script(package, name, "")).collect();
        }
        match called_script(step) {
            Some((name, arguments)) if is_script(name) => self.script(package, name, arguments),
            _ => vec![step.to_owned()],
        }
    }

    fn in_members(&mut self, name: &str) -> Vec<String> {
        let mut steps = Vec::new();
        for member in self.members {
            let mut own = self.script(member, name, "");
            if own.is_empty() && name == "test" {
                own.extend(runner_of(member).map(str::to_owned));
            }
            steps.extend(self.within(member, &own));
        }
        if steps.is_empty() {
            return steps;
        }
        [self.member_builds(), steps].concat()
    }

    fn member_builds(&mut self) -> Vec<String> {
        let mut steps = Vec::new();
        for member in builds::needed(self.tree, self.members) {
            let own = self.script(member, "build", "");
            steps.extend(self.within(member, &own));
        }
        steps
    }
}

/// Splits at each `&&` and `;` outside quotes and brackets. A script with more logic than that stays whole.
fn split_steps(script: &str) -> Vec<&str> {
    let (mut steps, mut start, mut depth, mut open_quote) = (Vec::new(), 0, 0, None);
    let mut chars = script.char_indices();
    while let Some((index, c)) = chars.next() {
        match (open_quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (Some(quote), _) if c == quote => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') => open_quote = Some(c),
            (None, '(' | '{') => depth += 1,
            (None, ')' | '}') => depth -= 1,
            (None, ';' | '&') if depth == 0 && (c == ';' || script[index..].starts_with("&&")) => {
                steps.push(script[start..index].trim());
                start = if c == ';' { index } else { chars.next().map_or(index, |(second, _)| second) } + 1;
            }
            (None, _) => {}
        }
    }
    steps.push(script[start..].trim());
    steps.retain(|step| !step.is_empty());
    let has_logic = |step: &&str| {
        ["if ", "for ", "while ", "case ", "[ ", "test "].iter().any(|word| step.starts_with(word))
            || step.contains("||")
    };
    if steps.len() > 1 && steps.iter().any(has_logic) { vec![script] } else { steps }
}

fn is_checker(words: &[&str]) -> bool {
    if words.iter().any(|word| ["&&", "||"].contains(word) || word.ends_with(';')) {
        return false;
    }
    match words {
        ["npx", rest @ ..] => is_checker(rest),
        ["npm" | "pnpm" | "yarn", "audit", ..] | ["next", "lint", ..] => true,
        ["nyc" | "c8" | "istanbul", "report" | "check-coverage", ..] => true,
        ["tsc" | "vue-tsc", rest @ ..] => rest.contains(&"--noEmit"),
        [program, ..] => CHECKERS.contains(program),
        [] => false,
    }
}

/// The name and the further arguments in `npm run NAME -- ARGUMENTS` and its like.
fn called_script(step: &str) -> Option<(&str, &str)> {
    fn word(text: &str) -> (&str, &str) {
        let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (next, after) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
        (first, if ["-s", "--silent"].contains(&next) { after } else { rest }.trim_start())
    }
    let (program, rest) = word(step);
    let (name, arguments) = match (program, word(rest)) {
        ("npm" | "pnpm" | "yarn" | "bun", ("run" | "run-script", rest)) | ("node", ("--run", rest)) => word(rest),
        ("npm", called @ ("test", _)) | ("pnpm" | "yarn", called) => called,
        _ => return None,
    };
    // Before `--`, an option is npm's own.
    let passed_on =
        arguments.strip_prefix("-- ").or((program != "npm" || !arguments.starts_with('-')).then_some(arguments))?;
    (!passed_on.contains(['|', '&', ';', '>'])).then_some((name, passed_on))
}

/// The scripts that `run-s`, `run-p` or `npm-run-all` is given, where a final `*` matches the rest of a name.
fn listed_scripts(package: &Package, words: &[&str]) -> Option<Vec<String>> {
    let ["run-s" | "run-p" | "npm-run-all", rest @ ..] = words else { return None };
    let scripts = package.fields.get("scripts")?.as_object()?;
    let mut names = Vec::new();
    for wanted in rest.iter().filter(|word| !word.starts_with('-')).map(|word| word.trim_matches(['\'', '"'])) {
        let matches = |name: &&String| match wanted.split_once('*') {
            Some((start, "")) => name.strip_prefix(start).is_some_and(|rest| !rest.contains(':')),
            Some((start, "*")) => name.starts_with(start),
            _ => *name == wanted,
        };
        let before = names.len();
        names.extend(scripts.keys().filter(matches).cloned());
        if names.len() == before {
            return None;
        }
    }
    let parallel = words[0] == "run-p" || rest.iter().any(|word| ["-p", "--parallel"].contains(word));
    (!parallel || all_end(&names)).then_some(names)
}

/// The scripts that `pnpm run /PATTERN/` runs in parallel.
fn matched_scripts(package: &Package, words: &[&str]) -> Option<Vec<String>> {
    let (["pnpm", "run", pattern] | ["pnpm", pattern]) = words else { return None };
    let pattern = Regex::new(pattern.trim_matches(['\'', '"']).strip_prefix('/')?.strip_suffix('/')?).ok()?;
    let scripts = package.fields.get("scripts")?.as_object()?;
    let names: Vec<String> = scripts.keys().filter(|name| pattern.is_match(name)).cloned().collect();
    all_end(&names).then_some(names)
}

/// What runs in parallel may be a server, which would never let the next step start.
fn all_end(scripts: &[String]) -> bool {
    scripts.iter().all(|name| name.contains("test") || CHECKER_SCRIPTS.iter().any(|checker| name.contains(checker)))
}

/// The test script that a command such as `pnpm -r test` or `turbo run test` runs in each member.
/// Such tools stop at the first member that fails, and some replay results from a cache.
fn test_of_every_member<'a>(words: &[&'a str]) -> Option<&'a str> {
    let has =
        |options: &[&str]| words.iter().any(|word| options.iter().any(|option| word.split('=').next() == Some(option)));
    let reaches_all = match *words.first()? {
        "npm" => has(&["--workspaces", "-ws", "--ws"]),
        "pnpm" => has(&["-r", "--recursive"]),
        "yarn" => has(&["workspaces"]),
        "turbo" | "lerna" => true,
        _ => false,
    };
    let narrowed = has(&["--filter", "-F", "--scope", "--include", "--exclude", "--ignore", "--", "build"]);
    words.iter().copied().find(|word| word.starts_with("test")).filter(|_| reaches_all && !narrowed)
}
