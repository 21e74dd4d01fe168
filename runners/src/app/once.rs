//! One run of app tests, outside any proof.

use std::time::{SystemTime, UNIX_EPOCH};

use fixseal_project::{RelPath, Settings, Tree, UserSettings};
use fixseal_sandbox::{Engine, Limits, Progress};

use super::command::{Selection, app_command};
use crate::{Choices, Error, RunOutput, RunRequest, Setup, Toolchain};

pub struct AppTests {
    setup: Setup,
    request: RunRequest,
}

impl AppTests {
    /// Those in these files and folders, or all. Needs no engine.
    pub fn select(tree: Tree, paths: &[&str], settings: &Settings, user: &UserSettings) -> Result<Self, Error> {
        let command = app_command(paths.iter().copied());
        for path in paths {
            let named = |problem| Error::AppTests(format!("{path}, from the top of the project: {problem}"));
            Selection::of_paths(&[path]).tests(&tree).map_err(named)?;
        }
        let (_, tests) = Selection::of_paths(paths).tests(&tree).map_err(Error::AppTests)?;
        let choices = Choices {
            toolchain: Some(Toolchain::Node),
            command: Some(command.clone()),
            changed: tests.into_iter().flat_map(RelPath::new).collect(),
            limits: Limits::default().with_overrides(&user.limits)?,
            allow_install_network: user.allow_install_network,
            image: None,
        };
        let mut setup = Setup::detect(&tree, settings, choices)?.running([&command].into_iter(), settings);
        setup.limits.seconds = settings.prove.timeout.unwrap_or(setup.limits.seconds);
        let mtime = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Ok(Self {
            setup,
            request: RunRequest { nonce: format!("{mtime:x}"), mtime, hide_runner: false, tree, command },
        })
    }

    /// `on_start` is called once the image is ready.
    pub async fn run(self, engine: &Engine, progress: &Progress, on_start: impl FnOnce()) -> Result<RunOutput, Error> {
        let environment = self.setup.prepare(engine, &self.request.tree, progress).await?;
        on_start();
        Ok(environment.run(engine, self.request).await)
    }
}
