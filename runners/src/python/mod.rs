//! Python projects: pip installs what the tests need, and hooks in that environment watch pytest and unittest.

mod command;
mod editable;
mod ini;
mod locks;
mod needs;
mod poetry;
mod project;
mod requirement;
mod requirement_files;
mod version;

use fixseal_project::{RelPath, Tree};

use self::needs::Needs;
use self::project::Project;
use crate::own_files::{embedded, put, source};
use crate::paths::{folder_of, join, upwards};
use crate::toolchain::{Driver, Install, RunPlan, Step, StepKind, Survey, System, variables_of};
use crate::{Error, RunRequest, Setup, shell};

const MANIFESTS: [&str; 7] =
    ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "manage.py"];
const MANAGERS: [&str; 5] = ["uv", "poetry", "pdm", "pipenv", "hatch"];

pub(crate) struct Python;

impl Driver for Python {
    fn project_folder<'a>(&self, path: &'a RelPath) -> Option<&'a str> {
        if MANIFESTS.contains(&path.file_name()) {
            return Some(folder_of(path.as_str()));
        }
        requirement_files::classify(path.as_str()).map(|(folder, _)| folder)
    }

    /// A folder that only configures its tests belongs to the project around it.
    fn root(&self, tree: &Tree, nearest: &str) -> String {
        let has_requirements = |folder: &str| {
            let mut files = tree.iter().filter_map(|(path, _)| requirement_files::classify(path.as_str()));
            files.any(|(owner, _)| owner == folder)
        };
        let declares = |folder: &&str| {
            has_requirements(folder) || Project::read(tree, folder).ok().is_none_or(|project| !project.is_empty())
        };
        upwards(nearest).find(declares).unwrap_or(nearest).to_owned()
    }

    fn programs(&self) -> &'static [&'static str] {
        &[
            "python",
            "pytest",
            "py.test",
            "uv",
            "poetry",
            "pdm",
            "pipenv",
            "hatch",
            "coverage",
            "django-admin",
            "manage.py",
        ]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi", "pyx"]
    }

    fn base_image(&self, tree: &Tree, root: &str) -> Result<String, Error> {
        Ok(format!("python:3.{}-slim", version::minor(tree, root)?))
    }

    fn system(&self, _setup: &Setup, _tree: &Tree) -> System {
        System { instructions: source!("python/Dockerfile.lines").to_owned(), ..System::default() }
    }

    fn install(&self, setup: &Setup, tree: &Tree) -> Result<Install, Error> {
        let needs = Needs::of(setup, tree)?;
        let mut shipped = embedded!(
            "python":
            "survey.py",
            "plan.py",
            "sources.py",
            "download.py",
            "install.py",
            "_fixseal/__init__.py",
            "_fixseal/channel.py",
            "_fixseal/canary.py",
            "_fixseal/pytest_hook.py",
            "_fixseal/unittest_hook.py"
        );
        put(&mut shipped, "plan.json", needs.plan());
        let survey = survey(tree, &needs);
        let mut steps = Vec::new();
        if survey.is_some() || !needs.is_empty() {
            let script = "python3 /tmp/.fixseal/download.py".to_owned();
            steps.push(Step { kind: StepKind::Download, sees: needs.wheels(), script });
        }
        steps.push(Step {
            kind: StepKind::Install,
            sees: Tree::default(),
            script: source!("python/install.sh").to_owned(),
        });
        Ok(Install {
            survey,
            steps,
            shipped,
            variables: variables_of(&[
                ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
                ("PIP_NO_CACHE_DIR", "1"),
                ("PIP_NO_INPUT", "1"),
                ("PIP_PROGRESS_BAR", "off"),
            ]),
            registry_variables: &["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT"],
        })
    }

    fn run(&self, setup: &Setup, request: &RunRequest) -> Result<RunPlan, Error> {
        let mut plan = RunPlan::plain(request);
        // Python would run shipped bytecode in place of the source that a reviewer reads.
        if plan.tree.iter().any(|(path, _)| is_cached(path)) {
            plan.tree = plan.tree.filter(|path| !is_cached(path));
        }
        for manager in MANAGERS {
            put(&mut plan.shipped, &format!("bin/{manager}"), source!("python/manager.sh"));
        }
        editable::install(&needs::projects(setup, &request.tree)?, &mut plan);
        plan.entry = source!("python/entry.sh").to_owned();
        for folder in [".venv", "venv"].into_iter().filter(|folder| request.command.contains(&format!("{folder}/bin/")))
        {
            for path in upwards(&setup.root).map(|above| shell::quote(&format!("/work/{}", join(above, folder)))) {
                plan.entry += &format!("[ -e {path} ] || ln -s /deps/venv {path}\n");
            }
        }
        plan.variables = variables_of(&[("PYTHONHASHSEED", "0"), ("PYTHONUNBUFFERED", "1"), ("PIP_NO_INDEX", "1")]);
        Ok(plan)
    }

    fn default_command(&self, setup: &Setup, tree: &Tree) -> Option<String> {
        command::default(setup, tree)
    }

    fn only_selects_tests(&self, words: &[String]) -> bool {
        command::only_selects_tests(words)
    }
}

fn is_cached(path: &RelPath) -> bool {
    path.extension() == Some("pyc") && path.as_str().split('/').any(|name| name == "__pycache__")
}

/// The answer is taken to depend on each setup.py, and on the files near it whose names it holds.
fn survey(tree: &Tree, needs: &Needs) -> Option<Survey> {
    let folders: Vec<&str> = needs.surveyed_folders().collect();
    let mut keyed_on = Tree::default();
    for folder in &folders {
        let script = tree.text(&join(folder, "setup.py"))?;
        let prefix = join(folder, "");
        for (path, entry) in tree.iter() {
            let is_near = path.as_str().strip_prefix(&prefix).is_some_and(|rest| rest.matches('/').count() <= 2);
            let name = path.file_name();
            let is_prose = matches!(path.extension(), Some("md" | "rst"));
            let is_version = name.contains("version") || name.starts_with("__about__");
            if is_near && !is_prose && (name == "setup.py" || is_version || script.contains(name)) {
                keyed_on.insert(path.clone(), entry.clone());
            }
        }
    }
    let arguments: Vec<String> = folders.iter().map(|folder| shell::quote(folder)).collect();
    let script = format!("python3 /tmp/.fixseal/survey.py {}", arguments.join(" "));
    (!folders.is_empty()).then(|| Survey { sees: tree.clone(), keyed_on, script })
}
