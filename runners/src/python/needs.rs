//! Chooses what to install: what the project runs on and what its tests need, and no more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use fixseal_project::Tree;
use regex::Regex;
use serde_json::json;

use super::ini::Ini;
use super::project::Project;
use super::requirement::{Need, Requirement, canonical, names};
use super::requirement_files::{Purpose, RequirementFiles, classify};
use super::{command, locks};
use crate::paths::{join, resolve};
use crate::{Error, Setup, shell};

/// Packages that build documentation, check style or types, or make releases.
const TOOLS: &str = "(.*sphinx.*|mkdocs.*|myst-.*|furo|pdoc3?|black|ruff|isort|yapf|autopep8|autoflake|pyupgrade|\
    flake8.*|pyflakes|pycodestyle|pep8.*|pydocstyle|pylint.*|bandit|safety|pip-audit|codespell|doc8|mypy|pyright|\
    basedpyright|pytype|pyre-check|ty|types-.*|.*-stubs|pre-commit.*|prek|tox.*|nox|twine|build|flit|hatch|poetry|\
    pipenv|pip-tools|pip-compile-multi|uv|bump.*version|towncrier|scriv|commitizen|python-semantic-release|\
    check-manifest|pyroma|coveralls|codecov|ipdb|pudb|ipykernel|jupyter|jupyterlab|notebook|pyinstaller)";
static IS_TOOL: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{TOOLS}$")).expect("the pattern is valid"));
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "test-core"];
const DEV_GROUPS: [&str; 3] = ["dev", "develop", "development"];
/// Patterns in the command or in pytest's settings, and the plugin that each stands for.
const PLUGINS: [(&str, &str); 5] = [
    ("--cov", "pytest-cov"),
    (r#"[\s"']-n[\s"',=]*(auto|logical|[0-9])|--numprocesses"#, "pytest-xdist"),
    ("--timeout", "pytest-timeout"),
    ("asyncio_mode", "pytest-asyncio"),
    ("coverage run", "coverage"),
];
const MOST_PROJECTS: usize = 200;

/// Where a need was found. Tools are left out of the lists for tests.
#[derive(Clone, Copy)]
struct Origin {
    in_requirement_file: bool,
    for_tests: bool,
}

pub(super) struct Needs<'a> {
    tree: &'a Tree,
    root: &'a str,
    /// The project at the root, then those in the tree that it depends on.
    projects: Vec<Project>,
    files: RequirementFiles,
    wanted: Vec<(Requirement, Origin)>,
    /// The groups asked for, by project folder.
    groups: BTreeMap<String, BTreeSet<String>>,
    wheels: BTreeSet<String>,
}

/// The projects in the tree that the tests import.
pub(super) fn projects(setup: &Setup, tree: &Tree) -> Result<Vec<Project>, Error> {
    Ok(Needs::declared(setup, tree)?.projects)
}

impl<'a> Needs<'a> {
    pub(super) fn of(setup: &'a Setup, tree: &'a Tree) -> Result<Self, Error> {
        let mut needs = Self::declared(setup, tree)?;
        needs.leave_out_tools(setup);
        needs.supply_the_undeclared(setup);
        needs.let_pins_win(locks::pins(tree, &setup.root)?);
        Ok(needs)
    }

    /// Takes the lists for tests in turn, and stops after one that names pytest: later ones mostly hold other things.
    fn declared(setup: &'a Setup, tree: &'a Tree) -> Result<Self, Error> {
        let (files, wanted, groups, wheels) = Default::default();
        let mut needs = Self { tree, root: &setup.root, projects: Vec::new(), files, wanted, groups, wheels };
        let running = Origin { in_requirement_file: false, for_tests: false };
        needs.add_project(&setup.root, &[], running)?;
        if !needs.add_files(Purpose::Running)? {
            needs.add_files(Purpose::Production)?;
        }
        needs.add_named_by(setup.environment.install.as_deref().unwrap_or(""))?;
        let for_tests = Origin { for_tests: true, ..running };
        let names = |groups: &[&str]| groups.iter().map(|&group| group.to_owned()).collect::<Vec<_>>();
        for turn in 0..5 {
            match turn {
                0 => _ = needs.add_files(Purpose::Testing)?,
                1 => _ = needs.add_files(Purpose::Developing)?,
                2 => needs.add_project(&setup.root, &names(&TEST_GROUPS), for_tests)?,
                3 => needs.add_project(&setup.root, &names(&DEV_GROUPS), for_tests)?,
                _ => needs.add_tox()?,
            }
            if needs.wanted.iter().any(|(package, origin)| origin.for_tests && package.name == "pytest") {
                break;
            }
        }
        Ok(needs)
    }

    fn add(&mut self, needs: Vec<Need>, origin: Origin) -> Result<(), Error> {
        for need in needs {
            let is_named =
                |project: &&Project, name: &str| project.name.as_deref().map(canonical).as_deref() == Some(name);
            match need {
                Need::Local { path, .. } if path.ends_with(".whl") => {
                    let file = path.rsplit('/').next().unwrap_or_default();
                    let name = Requirement::named(file.split('-').next().unwrap_or_default());
                    self.wanted.push((Requirement { version: format!("@ file:///work/{path}"), ..name }, origin));
                    self.wheels.insert(path);
                }
                Need::Local { path, extras } => self.add_project(&path, &extras, origin)?,
                Need::Package(package) => match self.projects.iter().find(|project| is_named(project, &package.name)) {
                    Some(own) => self.add_project(&own.folder.clone(), &package.extras, origin)?,
                    None => self.wanted.push((package, origin)),
                },
            }
        }
        Ok(())
    }

    fn add_project(&mut self, folder: &str, groups: &[String], origin: Origin) -> Result<(), Error> {
        if !self.groups.contains_key(folder) {
            if self.projects.len() == MOST_PROJECTS {
                return Err(Error::manifest(
                    folder,
                    format!("it is one of more than {MOST_PROJECTS} projects in the tree"),
                ));
            }
            self.groups.insert(folder.to_owned(), BTreeSet::new());
            let project = Project::read(self.tree, folder)?;
            let dependencies = project.dependencies.clone();
            self.projects.push(project);
            self.add(dependencies, Origin { in_requirement_file: false, for_tests: false })?;
        }
        for group in groups {
            if self.groups.entry(folder.to_owned()).or_default().insert(group.clone()) {
                let project = self.projects.iter().find(|project| project.folder == folder);
                let needs = project.and_then(|project| project.groups.get(group)).cloned().unwrap_or_default();
                self.add(needs, Origin { in_requirement_file: false, ..origin })?;
            }
        }
        Ok(())
    }

    /// Tells whether there is such a file.
    fn add_files(&mut self, purpose: Purpose) -> Result<bool, Error> {
        let (tree, root) = (self.tree, self.root);
        let files: Vec<&str> =
            tree.iter().map(|(path, _)| path.as_str()).filter(|path| classify(path) == Some((root, purpose))).collect();
        for file in &files {
            let needs = self.files.read(tree, root, file)?;
            let for_tests = matches!(purpose, Purpose::Testing | Purpose::Developing);
            self.add(needs, Origin { in_requirement_file: true, for_tests })?;
        }
        Ok(!files.is_empty())
    }

    /// Downloads what the project's own `pip install` will ask for, since that runs offline.
    fn add_named_by(&mut self, install: &str) -> Result<(), Error> {
        for words in install.split(['&', ';', '\n']).filter_map(shell::simple_words) {
            let is_pip = |pair: &[String]| pair[0].contains("pip") && pair[1] == "install";
            let Some(start) = words.windows(2).position(is_pip) else { continue };
            let mut words = words[start + 2..].iter();
            while let Some(word) = words.next() {
                let takes_value =
                    ["-r", "-c", "-e", "-i", "--requirement", "--constraint", "--index-url"].contains(&word.as_str());
                let line = format!("{word} {}", takes_value.then(|| words.next()).flatten().map_or("", String::as_str));
                let needs = self.files.read_line(self.tree, "", "fixseal.toml", &line)?;
                self.add(needs, Origin { in_requirement_file: true, for_tests: false })?;
            }
        }
        Ok(())
    }

    fn add_tox(&mut self) -> Result<(), Error> {
        let file = join(self.root, "tox.ini");
        let tox = Ini::parse(&self.tree.text(&file).unwrap_or_default());
        let origin = Origin { in_requirement_file: false, for_tests: true };
        let lines =
            tox.get("testenv", "deps").iter().map(|line| line.replace("{toxinidir}", ".").replace("{tox_root}", "."));
        // A colon after a list of factors makes a line conditional.
        for line in lines.filter(|line| !line.contains(": ") && !line.contains('{')) {
            let needs = self.files.read_line(self.tree, self.root, &file, &line).unwrap_or_default();
            self.add(needs, origin)?;
        }
        let groups = [tox.get("testenv", "extras"), tox.get("testenv", "dependency_groups")].concat();
        self.add_project(self.root, &names(&groups.join(",")), origin)
    }

    /// A tool stays if the commands name it or a test imports it. Its pin still bounds it either way.
    fn leave_out_tools(&mut self, setup: &Setup) {
        let is_tool =
            |(package, origin): &mut (Requirement, Origin)| origin.for_tests && IS_TOOL.is_match(&package.name);
        let tools: Vec<_> = self.wanted.extract_if(.., is_tool).collect();
        if tools.is_empty() {
            return;
        }
        let mut used = command::imported_by_tests(self.tree, self.root);
        let commands = [&setup.command, &setup.environment.build].into_iter().flatten();
        used.extend(commands.flat_map(|command| shell::mentions(command)).map(canonical));
        for (tool, origin) in tools {
            if used.contains(&tool.name) {
                self.wanted.push((tool, origin));
            } else if tool.version.starts_with("==")
                && self.files.constraints.iter().all(|other| other.name != tool.name)
            {
                self.files.constraints.push(tool);
            }
        }
    }

    fn supply_the_undeclared(&mut self, setup: &Setup) {
        let signs = command::pytest_settings(self.tree, self.root) + setup.command.as_deref().unwrap_or("");
        let is_there = |sign: &str| Regex::new(sign).expect("the pattern is valid").is_match(&signs);
        let plugins = PLUGINS.iter().filter(|(sign, _)| is_there(sign)).map(|(_, plugin)| *plugin);
        let pytest = command::uses_pytest(setup, self.tree).then_some("pytest");
        let mut supplied: Vec<Requirement> = pytest.into_iter().chain(plugins).map(Requirement::named).collect();
        if setup.environment.build.is_some() {
            let declared = self.projects[0].list("build-system.requires");
            let has_setup = resolve(self.root, "setup.py").is_some_and(|path| self.tree.contains(&path));
            supplied
                .extend(declared.into_iter().chain(has_setup.then_some("setuptools")).filter_map(Requirement::parse));
        }
        supplied.retain(|package| self.wanted.iter().all(|(other, _)| other.name != package.name));
        self.wanted.extend(
            supplied.into_iter().map(|package| (package, Origin { in_requirement_file: false, for_tests: true })),
        );
    }

    /// A pin in a requirement file overrides the project's bounds, the lock file, and a pin in an earlier file.
    fn let_pins_win(&mut self, locked: Vec<Requirement>) {
        let pins: BTreeMap<String, Requirement> = self.pins().map(|pin| (pin.name.clone(), pin.clone())).collect();
        for (package, origin) in &mut self.wanted {
            match pins.get(&package.name) {
                Some(pin) if pin.marker.is_empty() => package.version.clone_from(&pin.version),
                Some(_) if !origin.in_requirement_file => package.version.clear(),
                _ => {}
            }
        }
        let constraints = &mut self.files.constraints;
        let bounded: BTreeSet<String> = constraints.iter().map(|constraint| constraint.name.clone()).collect();
        constraints.extend(locked.into_iter().filter(|pin| !bounded.contains(&pin.name)));
        constraints.retain(|constraint| !pins.contains_key(&constraint.name) && !constraint.version.starts_with('@'));
        constraints.iter_mut().for_each(|constraint| constraint.extras.clear());
    }

    fn pins(&self) -> impl Iterator<Item = &Requirement> {
        self.wanted
            .iter()
            .filter(|(package, origin)| origin.in_requirement_file && package.is_pin())
            .map(|(package, _)| package)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    pub(super) fn wheels(&self) -> Tree {
        self.tree.filter(|path| self.wheels.contains(path.as_str()))
    }

    pub(super) fn surveyed_folders(&self) -> impl Iterator<Item = &str> {
        self.projects.iter().filter(|project| project.needs_survey).map(|project| project.folder.as_str())
    }

    /// For runner-images/python/plan.py. It holds no version of the project's own, so a release keeps its image.
    pub(super) fn plan(&self) -> String {
        let own: BTreeSet<String> =
            self.projects.iter().filter_map(|project| project.name.as_deref()).map(canonical).collect();
        let constraints = self.files.constraints.iter().filter(|constraint| !own.contains(&constraint.name));
        json!({
            "requirements": self.wanted.iter().map(|(package, _)| package.to_string()).collect::<BTreeSet<_>>(),
            "constraints": constraints.map(Requirement::to_string).collect::<BTreeSet<_>>(),
            "pinned": self.pins().map(|pin| &pin.name).collect::<BTreeSet<_>>(),
            "options": self.files.options,
            "hashes": self.files.hashes,
            "surveyed_extras": self.surveyed_folders().map(|folder| (folder, &self.groups[folder])).collect::<BTreeMap<_, _>>(),
            "tools": TOOLS,
            "own": own,
        })
        .to_string()
    }
}

#[cfg(test)]
mod tests;
