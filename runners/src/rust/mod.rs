//! Rust projects, under `cargo test`. The hook in `runner-images/rust/hook` reports the tests and plants the canary.

mod command;
mod manifests;

use std::collections::BTreeSet;

use fixseal_project::{RelPath, Tree};

use crate::own_files::{embedded, source};
use crate::paths::{folder_of, join, upwards};
use crate::shell::quote;
use crate::tool_versions::tool_version;
use crate::toolchain::{Driver, Install, RunPlan, SHIPPED, Step, StepKind, System, Variables, WORK, variables_of};
use crate::{Error, RunRequest, Setup};
use command::Selection;
use manifests::Skeleton;

/// The oldest Rust that compiles the hook.
const OLDEST_MINOR: u32 = 58;

pub(crate) struct Rust;

impl Driver for Rust {
    fn project_folder<'a>(&self, path: &'a RelPath) -> Option<&'a str> {
        (path.file_name() == "Cargo.toml").then(|| folder_of(path.as_str()))
    }

    fn programs(&self) -> &'static [&'static str] {
        &["cargo"]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn root(&self, tree: &Tree, nearest: &str) -> String {
        manifests::workspace_of(tree, nearest).to_owned()
    }

    fn base_image(&self, tree: &Tree, root: &str) -> Result<String, Error> {
        let channel = pinned_channel(tree, root)?.or_else(|| tool_version(tree, root, &["rust"])).unwrap_or_default();
        let mut numbers = channel.split(['.', '-']).map(str::parse::<u32>);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(1)), Some(Ok(minor))) if minor < OLDEST_MINOR => Err(Error::manifest(
                format!("The pinned Rust {channel}"),
                format!("fixseal needs 1.{OLDEST_MINOR} or later, so pass `--image rust:1-slim`"),
            )),
            (Some(Ok(major)), Some(Ok(minor))) => Ok(format!("rust:{major}.{minor}-slim")),
            _ => Ok("rust:1-slim".to_owned()),
        }
    }

    fn system(&self, _setup: &Setup, _tree: &Tree) -> System {
        System {
            packages: Vec::new(),
            instructions: source!("rust/Dockerfile.part").to_owned(),
            files: embedded!(
                "rust":
                "hook/main.rs",
                "hook/binary.rs",
                "hook/canary.rs",
                "hook/cargo.rs",
                "hook/compiler.rs",
                "hook/custom.rs",
                "hook/diagnostics.rs",
                "hook/doctests.rs",
                "hook/early-exit.c",
                "hook/environment.rs",
                "hook/events.rs",
                "hook/libtest.rs",
                "hook/sources.rs",
                "hook/target.rs"
            ),
        }
    }

    fn install(&self, setup: &Setup, tree: &Tree) -> Result<Install, Error> {
        let skeleton = Skeleton::of(tree, &setup.root)?;
        let mut selection = Selection::of(setup.command.as_deref().unwrap_or_default());
        let is_member = |folder: &String| *folder != setup.root && manifests::workspace_of(tree, folder) == setup.root;
        if let Some(member) = selection.folder.filter(is_member) {
            selection.arguments.push(format!("--manifest-path={WORK}/{member}/Cargo.toml"));
        }
        let mut variables = variables(setup);
        variables.insert("FIXSEAL_PATCHED".to_owned(), skeleton.patches_crates.to_string());
        variables.insert("FIXSEAL_PROFILE".to_owned(), selection.profile.unwrap_or_default());
        let arguments: Vec<_> = selection.arguments.iter().map(|word| quote(word)).collect();
        let script = |rest: String| format!("cd \"$FIXSEAL_WORKSPACE\"\n{SHIPPED}/{rest}");
        let steps = vec![
            Step { kind: StepKind::Download, sees: skeleton.for_download, script: script("download.sh".to_owned()) },
            Step {
                kind: StepKind::Install,
                sees: skeleton.for_build,
                script: script(format!("install.sh {}", arguments.join(" "))),
            },
        ];
        Ok(Install { steps, shipped: embedded!("rust": "download.sh", "install.sh"), variables, ..Install::default() })
    }

    fn run(&self, setup: &Setup, request: &RunRequest) -> Result<RunPlan, Error> {
        let mut entry = source!("rust/entry.sh").to_owned();
        for folder in manifests::vendors(&request.tree, &setup.root)? {
            entry += &format!("keep_compiled {}\n", quote(&format!("{WORK}/{folder}")));
        }
        let mut variables = variables(setup);
        if request.hide_runner {
            variables.insert("FIXSEAL_TESTS_READ".to_owned(), named_by_tests(&request.tree));
        }
        Ok(RunPlan { variables, entry, ..RunPlan::plain(request) })
    }

    fn default_command(&self, _setup: &Setup, _tree: &Tree) -> Option<String> {
        Some("cargo test --workspace".to_owned())
    }

    fn only_selects_tests(&self, words: &[String]) -> bool {
        command::only_selects_tests(words)
    }
}

/// The same when the dependencies are compiled and in a run, or cargo would compile them again.
fn variables(setup: &Setup) -> Variables {
    let workspace = format!("{WORK}/{}", setup.root);
    variables_of(&[
        ("CARGO_HOME", "/deps/cargo"),
        // Outside the tree, so that a patch cannot bring build products of its own.
        ("CARGO_TARGET_DIR", "/tmp/target"),
        ("CARGO_NET_OFFLINE", "true"),
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_PROFILE_TEST_DEBUG", "false"),
        ("CARGO_PROFILE_RELEASE_DEBUG", "false"),
        ("FIXSEAL_WORKSPACE", &workspace),
    ])
}

/// Cargo's variables that test code names, which a run that hides the runner must keep.
fn named_by_tests(tree: &Tree) -> String {
    let mut names = BTreeSet::new();
    for (path, _) in tree.iter().filter(|(path, _)| path.extension() == Some("rs")) {
        let text = tree.text(path.as_str()).unwrap_or_default();
        let is_test_file = path.as_str().split('/').any(|name| ["tests", "tests.rs"].contains(&name));
        let start = if is_test_file { Some(0) } else { text.find("#[cfg(test)]").or_else(|| text.find("#[test]")) };
        let quoted = text[start.unwrap_or(text.len())..].split('"');
        let is_variable =
            |word: &&str| word.starts_with("CARGO") && word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        names.extend(quoted.filter(is_variable).map(str::to_owned));
    }
    Vec::from_iter(names).join(" ")
}

/// The channel in the nearest toolchain file. The older `rust-toolchain` may hold the bare name.
fn pinned_channel(tree: &Tree, root: &str) -> Result<Option<String>, Error> {
    let mut paths =
        upwards(root).flat_map(|folder| ["rust-toolchain", "rust-toolchain.toml"].map(|name| join(folder, name)));
    let Some((text, path)) = paths.find_map(|path| Some((tree.text(&path)?, path))) else { return Ok(None) };
    if !text.contains('=') {
        return Ok(Some(text.trim().to_owned()));
    }
    let file = manifests::parse(&path, &text)?;
    Ok(file.get("toolchain").and_then(|toolchain| toolchain.get("channel")?.as_str()).map(str::to_owned))
}
