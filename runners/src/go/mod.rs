//! Go projects, under `go test`. The hook in `runner-images/go/hook` reports the tests and plants the canary.

mod command;
mod modules;

use fixseal_project::{RelPath, Tree};

use crate::own_files::{embedded, put, source};
use crate::paths::{folder_of, join, upwards};
use crate::tool_versions::tool_version;
use crate::toolchain::{Driver, Install, RunPlan, SHIPPED, Step, StepKind, System, Variables, WORK, variables_of};
use crate::{Error, RunRequest, Setup};

/// Go keeps old code working, so only a project that asks for more gets another version.
const DEFAULT_VERSION: (u32, u32) = (1, 25);

/// Where modules come from, and which of them the public checksum database is not asked about.
const REGISTRY_VARIABLES: &[&str] = &["GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOINSECURE"];

pub(crate) struct Go;

impl Driver for Go {
    fn project_folder<'a>(&self, path: &'a RelPath) -> Option<&'a str> {
        ["go.mod", "go.work"].contains(&path.file_name()).then(|| folder_of(path.as_str()))
    }

    fn programs(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn root(&self, tree: &Tree, nearest: &str) -> String {
        upwards(nearest).find(|folder| tree.contains(&join(folder, "go.work"))).unwrap_or(nearest).to_owned()
    }

    fn base_image(&self, tree: &Tree, root: &str) -> Result<String, Error> {
        let mut pins = modules::version_lines(tree, root);
        pins.extend(upwards(root).find_map(|folder| tree.text(&join(folder, ".go-version"))));
        pins.extend(tool_version(tree, root, &["go", "golang"]));
        let (major, minor) = pins.iter().filter_map(|pin| release(pin)).fold(DEFAULT_VERSION, Ord::max);
        Ok(format!("golang:{major}.{minor}"))
    }

    fn system(&self, _setup: &Setup, _tree: &Tree) -> System {
        System {
            packages: Vec::new(),
            instructions: source!("go/Dockerfile.part").to_owned(),
            files: embedded!(
                "go":
                "precompile.sh",
                "hook/main.go",
                "hook/command.go",
                "hook/packages.go",
                "hook/report.go",
                "hook/suite.go"
            ),
        }
    }

    fn install(&self, setup: &Setup, tree: &Tree) -> Result<Install, Error> {
        let manifests = modules::manifests(tree);
        let required = modules::required(&manifests);
        if required.is_empty() {
            return Ok(Install::default());
        }
        let step = |kind, sees, line: &str| Step { kind, sees, script: format!("cd \"$FIXSEAL_WORKSPACE\"\n{line}") };
        let precompile = |sees| step(StepKind::Install, sees, &format!("GOPROXY=off GOSUMDB=off {SHIPPED}/install.sh"));
        let vendor = join(&setup.root, "vendor/");
        let steps = if tree.contains(&format!("{vendor}modules.txt")) {
            vec![precompile(
                tree.filter(|path| manifests.contains(path.as_str()) || path.as_str().starts_with(&vendor)),
            )]
        } else {
            vec![step(StepKind::Download, manifests.clone(), "go mod download -modcacherw"), precompile(manifests)]
        };
        let mut shipped = embedded!("go": "cache.sh", "install.sh");
        put(&mut shipped, "imports", modules::imports(tree, &required).join("\n"));
        let mut variables = variables(&[]);
        variables.insert("FIXSEAL_WORKSPACE".to_owned(), format!("{WORK}/{}", setup.root));
        Ok(Install { survey: None, steps, shipped, variables, registry_variables: REGISTRY_VARIABLES })
    }

    fn run(&self, _setup: &Setup, request: &RunRequest) -> Result<RunPlan, Error> {
        let cache = source!("go/cache.sh");
        Ok(RunPlan {
            variables: variables(&[("GOPROXY", "off"), ("GOSUMDB", "off")]),
            entry: format!("{cache}export PATH=\"/opt/fixseal/bin:$PATH\"\n"),
            ..RunPlan::plain(request)
        })
    }

    fn default_command(&self, setup: &Setup, tree: &Tree) -> Option<String> {
        let packages = if tree.contains(&join(&setup.root, "go.work")) { "work" } else { "./..." };
        Some(format!("go test {packages}"))
    }

    fn only_selects_tests(&self, words: &[String]) -> bool {
        command::only_selects_tests(words)
    }
}

fn variables(more: &[(&str, &str)]) -> Variables {
    let folders = [("GOMODCACHE", "/deps/modules"), ("GOCACHE", "/tmp/go-cache"), ("GOPATH", "/tmp/go")];
    variables_of(&[&folders[..], more].concat())
}

/// The first two numbers of a version such as `go1.26.1` or `1.26rc2`.
fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim().trim_start_matches("go").split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
