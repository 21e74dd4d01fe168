//! Node projects, with npm, pnpm, yarn or bun. The hooks and scripts are in runner-images/node.

mod builds;
mod command;
mod download;
mod manager;
mod package;
mod relay;
mod selection;
mod version;

use fixseal_project::{RelPath, Tree};

use self::manager::Manager;
use self::package::Package;
use self::relay::Relay;
use crate::app::Selection;
use crate::own_files::{embedded, source};
use crate::paths::{folder_of, join, upwards};
use crate::shell::quote;
use crate::toolchain::{Driver, Install, RunPlan, SHIPPED, Step, StepKind, System, Variables, WORK, variables_of};
use crate::{Error, RunRequest, Setup};

pub(crate) struct Node;

impl Driver for Node {
    fn project_folder<'a>(&self, path: &'a RelPath) -> Option<&'a str> {
        package::is_manifest(path).then(|| folder_of(path.as_str()))
    }

    fn programs(&self) -> &'static [&'static str] {
        &[
            "node", "npm", "npx", "pnpm", "yarn", "bun", "tsx", "vitest", "jest", "mocha", "tape", "tap", "ava", "nyc",
            "c8", "qunit", "fixseal",
        ]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte"]
    }

    fn root(&self, tree: &Tree, nearest: &str) -> String {
        let holds_nearest = |folder: &&str| {
            Package::read(tree, folder).is_ok_and(|outer| outer.members(tree).any(|member| member == nearest))
        };
        upwards(nearest).find(holds_nearest).unwrap_or(nearest).to_owned()
    }

    fn base_image(&self, tree: &Tree, root: &str) -> Result<String, Error> {
        version::image(tree, &Package::read(tree, root)?)
    }

    fn system(&self, setup: &Setup, tree: &Tree) -> System {
        let needs_git = Package::read(tree, &setup.root).is_ok_and(|root| download::needs_git(tree, &root));
        let packages = if needs_git { vec!["ca-certificates".to_owned(), "git".to_owned()] } else { Vec::new() };
        System { packages, ..System::default() }
    }

    fn install(&self, setup: &Setup, tree: &Tree) -> Result<Install, Error> {
        let root = Package::read(tree, &setup.root)?;
        let manager = Manager::of(tree, &root)?;
        let Some(manifests) = download::manifests(tree, &root, &manager)? else {
            return Ok(Install::default());
        };
        let folder = quote(&setup.root);
        let download =
            format!("{SHIPPED}/node/download.sh {folder} {} {}", manager.kind.name(), quote(&manager.package()));
        let install = format!("{}\ninstall_node {folder}", source!("node/deps/install.sh"));
        Ok(Install {
            steps: vec![
                Step { kind: StepKind::Download, sees: manifests, script: download },
                Step { kind: StepKind::Install, sees: Tree::default(), script: install },
            ],
            shipped: embedded!("node/deps" as "node/":
                "download.sh", "link.cjs", "manager.cjs", "no-scripts.cjs", "packages.cjs", "scripts.cjs"
            ),
            variables: manager_variables(),
            registry_variables: &[
                "npm_config_registry",
                "NPM_CONFIG_REGISTRY",
                "YARN_REGISTRY",
                "YARN_NPM_REGISTRY_SERVER",
            ],
            ..Install::default()
        })
    }

    fn run(&self, setup: &Setup, request: &RunRequest) -> Result<RunPlan, Error> {
        let mut variables = manager_variables();
        variables.insert("npm_config_offline".to_owned(), "true".to_owned());
        Ok(RunPlan {
            shipped: embedded!("node/hooks" as "node/":
                "bin/bun", "bin/node", "canary.cjs", "jest.cjs", "jest-results.cjs", "mocha.cjs", "node-test.cjs", "preload.cjs",
                "process.cjs", "report.cjs", "tap.cjs", "tape.cjs", "vitest.cjs", "vitest-reporter.mjs", "vitest-runner.cjs"
            ),
            variables,
            entry: format!("{}\nenter_node {}", source!("node/entry.sh"), quote(&join(WORK, &setup.root))),
            reader: Some(Box::new(Relay::default())),
            ..RunPlan::plain(request)
        })
    }

    fn default_command(&self, setup: &Setup, tree: &Tree) -> Option<String> {
        command::suite(tree, &Package::read(tree, &setup.root).ok()?)
    }

    fn only_selects_tests(&self, words: &[String]) -> bool {
        selection::only_selects_tests(words) || Selection::of_words(words).is_some()
    }
}

pub(crate) fn has_script(tree: &Tree, folder: &str, name: &str) -> bool {
    Package::read(tree, folder).is_ok_and(|package| package.text("scripts", name).is_some())
}

/// What must run in `root` before an app in it can be built.
pub(crate) fn preparation(tree: &Tree, root: &str) -> String {
    Package::read(tree, root).map(|root| command::preparation(tree, &root)).unwrap_or_default()
}

/// Keeps each manager to the version that was fetched, to node_modules, and from checking for updates.
pub(crate) fn manager_variables() -> Variables {
    variables_of(&[
        ("npm_config_update_notifier", "false"),
        ("pnpm_config_update_notifier", "false"),
        ("pnpm_config_verify_deps_before_run", "false"),
        ("pnpm_config_pm_on_fail", "ignore"),
        ("YARN_IGNORE_PATH", "1"),
        ("YARN_NODE_LINKER", "node-modules"),
        ("YARN_ENABLE_TELEMETRY", "0"),
    ])
}
