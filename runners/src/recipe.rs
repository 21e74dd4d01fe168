//! Everything that goes into an image, and the key that stands for it.

use fixseal_project::{RelPath, Tree};
use fixseal_proof::Digest;
use serde_json::{Value, json};

use crate::own_files::source;
use crate::paths::glob;
use crate::toolchain::{Install, Step, StepKind, System, Variables};
use crate::{Error, Setup, shell};

const DOCKERFILE: &str = source!("common/Dockerfile");
pub(crate) const STEP_SCRIPT: &str = source!("common/step.sh");

/// What package managers read. `environment.install` sees these, wherever they are, and the paths that it names.
const MANIFESTS: &str = "**/{Gemfile,Gemfile.lock,*.gemspec,.ruby-version,composer.json,composer.lock,pom.xml,\
    *.gradle,*.gradle.kts,gradle.properties,gradle/**,.mvn/**,*.csproj,*.fsproj,*.sln,*.slnx,Directory.*.props,\
    packages.lock.json,global.json,mix.exs,mix.lock,build.sbt,Package.swift,Package.resolved,pubspec.yaml,pubspec.lock,\
    cpanfile,deno.json,deno.lock,conanfile.*,vcpkg.json,*.cabal,stack.yaml,deps.edn,project.clj,Makefile}";

pub(crate) struct Recipe {
    pub(crate) system: System,
    pub(crate) install: Install,
    /// `environment.install`, which the last step runs.
    pub(crate) project_install: String,
    /// For steps that may run the project's code anyway. A download never gets them: a variable can load code.
    pub(crate) project_variables: Variables,
    pub(crate) online: bool,
}

impl Recipe {
    pub(crate) fn of(setup: &Setup, tree: &Tree) -> Result<Self, Error> {
        setup.check()?;
        let driver = setup.toolchain.driver();
        let mut system = driver.system(setup, tree);
        system.packages.extend(setup.environment.system_packages.iter().cloned());
        system.packages.sort();
        system.packages.dedup();

        let mut install = driver.install(setup, tree)?;
        let project_install = setup.environment.install.clone().unwrap_or_default();
        if !project_install.is_empty() {
            let mut last = install.steps.pop_if(|step| step.kind == StepKind::Install).unwrap_or(Step {
                kind: StepKind::Install,
                sees: Tree::default(),
                script: String::new(),
            });
            for (path, entry) in seen_by(&project_install, tree).iter() {
                last.sees.insert(path.clone(), entry.clone());
            }
            install.steps.push(last);
        }
        let project_variables = setup.environment.variables.clone();
        Ok(Self { system, install, project_install, project_variables, online: setup.allow_install_network })
    }

    /// `None` when it would add nothing to the base image.
    pub(crate) fn dockerfile(&self) -> Option<String> {
        let adds = !self.system.packages.is_empty() || !self.system.instructions.is_empty();
        adds.then(|| format!("{DOCKERFILE}{}\n", self.system.instructions))
    }

    pub(crate) fn system_key(&self, base: &str) -> Digest {
        key(json!([base, self.dockerfile(), self.system.packages, self.system.files.digest()]))
    }

    pub(crate) fn key(&self, base: &str) -> Digest {
        let Install { survey, steps, shipped, variables, registry_variables: _ } = &self.install;
        let survey = survey.as_ref().map(|survey| json!([survey.keyed_on.digest(), survey.script]));
        let steps: Vec<Value> = steps.iter().map(|step| json!([step.kind, step.sees.digest(), step.script])).collect();
        let scripts = json!([STEP_SCRIPT, shipped.digest(), variables]);
        let project = json!([self.project_install, self.project_variables, self.online]);
        key(json!([self.system_key(base), survey, steps, scripts, project]))
    }
}

fn key(parts: Value) -> Digest {
    Digest::of(parts.to_string())
}

fn seen_by(command: &str, tree: &Tree) -> Tree {
    let manifests = glob(MANIFESTS).expect("the pattern is valid");
    let named: Vec<&str> = shell::mentions(command)
        .map(|word| word.strip_prefix("/work/").unwrap_or(word).trim_start_matches("./").trim_end_matches('/'))
        .collect();
    let is_named = |path: &RelPath| {
        let within =
            |name: &&str| path.as_str().strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        named.iter().any(within)
    };
    tree.filter(|path| named.contains(&".") || is_named(path) || manifests.is_match(path.as_str()))
}

#[cfg(test)]
mod tests {
    use fixseal_project::Settings;

    use super::*;
    use crate::own_files::tree_of;
    use crate::{Choices, Toolchain};

    #[test]
    fn a_download_sees_only_manifests() {
        let manifests = [
            ("package.json", r#"{"dependencies": {"a": "1"}}"#),
            ("requirements.txt", "a"),
            ("Cargo.toml", "[package]\nname = 'p'\n[dependencies]\na = '1'"),
            ("go.mod", "module example.test/p\nrequire example.test/a v1.0.0"),
            ("fixseal.toml", "environment.install = 'make -C .'"),
        ];
        let others = ["index.js", ".pnpmfile.cjs", "setup.py", "build.rs", "src/lib.rs", "main.go", "notes.txt"];
        let tree = tree_of(&[&manifests[..], &others.map(|path| (path, "private"))].concat());
        for toolchain in [Toolchain::Node, Toolchain::Python, Toolchain::Rust, Toolchain::Go] {
            let choices = Choices { toolchain: Some(toolchain), ..Choices::default() };
            let setup = Setup::detect(&tree, &Settings::from_tree(&tree).unwrap(), choices).unwrap();
            let mut steps = Recipe::of(&setup, &tree).unwrap().install.steps;
            assert_eq!(steps.last().map(|step| step.kind), Some(StepKind::Install), "{toolchain}");
            steps.retain(|step| step.kind == StepKind::Download);
            assert!(!steps.is_empty(), "{toolchain}");
            for (path, entry) in steps.iter().flat_map(|step| step.sees.iter()) {
                assert!(!entry.text().unwrap().contains("private"), "{toolchain} shows {path}");
            }
        }
    }
}
