//! What a toolchain tells the core. Every method is pure: it reads a tree and describes what to run.
//!
//! Scripts are POSIX `sh`, start in `/work`, and run as a user who can write to `/work`, `/tmp` and `$HOME`.
//! Shipped files are in `/tmp/.fixseal`. `/deps` is writable while an image is prepared, and read-only in a run.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use fixseal_project::{RelPath, Tree};
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::{Error, RunRequest, Setup};

pub(crate) const WORK: &str = "/work";
pub(crate) const DEPS: &str = "/deps";
pub(crate) const SHIPPED: &str = "/tmp/.fixseal";

/// Environment variables. Values are taken as they are, with no expansion.
pub(crate) type Variables = BTreeMap<String, String>;

pub(crate) fn variables_of(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Toolchain {
    Node,
    Python,
    Rust,
    Go,
    Supabase,
    Other,
}

impl Toolchain {
    /// In the order that breaks a tie in detection.
    pub(crate) const ALL: [Self; 6] = [Self::Rust, Self::Go, Self::Python, Self::Node, Self::Supabase, Self::Other];

    pub(crate) fn driver(self) -> &'static dyn Driver {
        match self {
            Self::Node => &crate::node::Node,
            Self::Python => &crate::python::Python,
            Self::Rust => &crate::rust::Rust,
            Self::Go => &crate::go::Go,
            Self::Supabase => &crate::supabase::Supabase,
            Self::Other => &crate::other::Other,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Python => "python",
            Self::Rust => "rust",
            Self::Go => "go",
            Self::Supabase => "supabase",
            Self::Other => "other",
        }
    }
}

impl fmt::Display for Toolchain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Toolchain {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|toolchain| toolchain.name() == name);
        found.ok_or_else(|| Error::UnknownToolchain(name.to_owned()))
    }
}

pub(crate) trait Driver: Sync {
    /// The folder of the project that this file marks (`""` for the top), such as that of a `package.json`.
    fn project_folder<'a>(&self, path: &'a RelPath) -> Option<&'a str>;

    /// Programs that belong to this toolchain when a test command names them, such as `npm` and `vitest`.
    fn programs(&self) -> &'static [&'static str];

    /// Extensions of its source files, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// The folder to take as `Setup::root` when detection chose `nearest`, such as the workspace around a member.
    fn root(&self, _tree: &Tree, nearest: &str) -> String {
        nearest.to_owned()
    }

    /// The official image of the version that the project in `root` pins, or else the default one.
    fn base_image(&self, tree: &Tree, root: &str) -> Result<String, Error>;

    /// What to add to the base image as root, before any dependency.
    fn system(&self, _setup: &Setup, _tree: &Tree) -> System {
        System::default()
    }

    /// How to fill `/deps`. Called on the warm path too, for the image's key, so it must be quick.
    fn install(&self, setup: &Setup, tree: &Tree) -> Result<Install, Error>;

    /// How to carry out one run. An error is recorded as a load error of that run.
    fn run(&self, setup: &Setup, request: &RunRequest) -> Result<RunPlan, Error>;

    /// The project's own suite, as a command for the folder `Setup::root`. The core puts the `cd` in front.
    fn default_command(&self, setup: &Setup, tree: &Tree) -> Option<String>;

    /// Whether the words of one simple command, unquoted and free of shell syntax, run a known runner
    /// with no option that loads code or configuration.
    fn only_selects_tests(&self, words: &[String]) -> bool;
}

/// Additions to runner-images/common/Dockerfile. With none, and no `system_packages`, nothing is built.
#[derive(Default)]
pub(crate) struct System {
    pub(crate) packages: Vec<String>,
    /// Dockerfile lines that follow the packages. They have the network, so they hold nothing from the project.
    pub(crate) instructions: String,
    /// The build context.
    pub(crate) files: Tree,
}

/// The steps that fill `/deps`. All of it but `Survey::sees` makes the image's key, so give a step only what
/// matters: a manifest rewritten without its version and scripts lets more trees share an image.
#[derive(Default)]
pub(crate) struct Install {
    pub(crate) survey: Option<Survey>,
    /// Each runs in a sandbox of its own, under `set -e`. Only `/deps` is handed on, and at last becomes a layer.
    /// With no steps, the image has no `/deps`.
    pub(crate) steps: Vec<Step>,
    /// Goes to `/tmp/.fixseal` in the survey and in every step.
    pub(crate) shipped: Tree,
    pub(crate) variables: Variables,
    /// Names of the user's own variables to hand to steps that have a network, such as `PIP_INDEX_URL`. They are
    /// not in the key, and must not be written to `/deps`. The core adds those for proxies.
    pub(crate) registry_variables: &'static [&'static str],
}

/// A first, offline step that may run the project's code to learn what to download, as `setup.py` requires.
/// Only its standard output is handed on, as `/tmp/.fixseal/survey`.
pub(crate) struct Survey {
    /// Goes to `/work`.
    pub(crate) sees: Tree,
    /// The part of `sees` that the answer depends on.
    pub(crate) keyed_on: Tree,
    pub(crate) script: String,
}

pub(crate) struct Step {
    pub(crate) kind: StepKind,
    /// Goes to `/work`.
    pub(crate) sees: Tree,
    pub(crate) script: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum StepKind {
    /// Has the network, sees only manifests, and runs no code of the project or of a dependency.
    Download,
    /// May run such code, and is offline unless the user allows more; then `$FIXSEAL_ONLINE` is `1`.
    ///
    /// The last one also sees the files that `environment.install` names, and its script may call the shell function
    /// `project_install` at the right moment and in the right folder. Otherwise the core calls it after the script.
    Install,
}

/// One run. The core sets `$FIXSEAL_EVENTS`, `$FIXSEAL_NONCE`, `$CI`, and `$FIXSEAL_HIDE_RUNNER=1` when asked to.
pub(crate) struct RunPlan {
    /// Goes to `/work`: the request's tree, with any planted files.
    pub(crate) tree: Tree,
    /// Goes to `/tmp/.fixseal`.
    pub(crate) shipped: Tree,
    /// `environment.variables` override these, so a hook that must attach is exported in `entry`.
    pub(crate) variables: Variables,
    /// Sourced by the shell that then runs `environment.build` and the command, so exports last. It has the
    /// project's variables already. It may write events, and `exit` ends the run. It is not under `set -e`.
    pub(crate) entry: String,
    pub(crate) command: String,
    pub(crate) reader: Option<Box<dyn Reader>>,
}

impl RunPlan {
    /// Runs the request as it is.
    pub(crate) fn plain(request: &RunRequest) -> Self {
        Self {
            tree: request.tree.clone(),
            shipped: Tree::default(),
            variables: Variables::new(),
            entry: String::new(),
            command: request.command.clone(),
            reader: None,
        }
    }
}

/// Turns a runner's own words on `$FIXSEAL_EVENTS` into events.
pub(crate) trait Reader: Send {
    /// A line that is not an event, without its ending and cut at 64 KiB.
    fn channel_line(&mut self, line: &str, events: &mut Vec<Event>);

    /// The command has ended or was stopped.
    fn finish(&mut self, events: &mut Vec<Event>);
}
