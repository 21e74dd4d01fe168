//! Tests of a running app. The database, its API, the app and the tests each have a container, on one loopback.
//!
//! The tests' container has fixseal's own image and the folder of tests, and so nothing that a fix can change.

mod backend;
mod command;
mod once;
mod part;
mod site;
mod variables;

use fixseal_project::{AppSettings, EnvironmentSettings, Tree};
use fixseal_proof::{AppRun, Observation};
use fixseal_sandbox::{Engine, Image, Log, Network, Progress, Spec};

use self::backend::Backend;
pub(crate) use self::command::Selection;
pub use self::command::{app_command_for, app_test_path};
pub use self::once::AppTests;
use self::part::{Part, plain_tail};
use self::site::{Launch, Site};
use crate::environment::Fault;
use crate::own_files::{put, source, tree_of};
use crate::toolchain::{Variables, WORK};
use crate::{Environment, Error, RunOutput, RunRequest, Setup, Toolchain, services, shell, workspace};

macro_rules! helper {
    ($($name:literal),+) => { [$((concat!("node_modules/fixseal/", $name), source!("app/helper/", $name))),+] };
}

const API: &str = "@supabase/lite 0.11.0";
const MANIFESTS: [(&str, &str); 2] =
    [("package.json", source!("app/package.json")), ("package-lock.json", source!("app/package-lock.json"))];
const HELPER: [(&str, &str); 5] = helper!["package.json", "index.mjs", "actions.mjs", "callers.mjs", "database.mjs"];

/// fixseal's own images around the project's.
pub(crate) struct Stage {
    settings: AppSettings,
    database: Image,
    /// Its image serves the API too.
    tests: Environment,
}

impl Stage {
    pub(crate) async fn prepare(
        engine: &Engine,
        project: &Setup,
        settings: &AppSettings,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let own = |toolchain: Toolchain, variables: Variables| {
            Ok::<_, Error>(Setup {
                toolchain,
                base_image: toolchain.driver().base_image(&Tree::default(), "")?,
                root: String::new(),
                command: None,
                environment: EnvironmentSettings { variables, ..EnvironmentSettings::default() },
                services: Vec::new(),
                app: None,
                limits: project.limits.clone(),
                allow_install_network: false,
            })
        };
        let database = own(Toolchain::Supabase, Variables::new())?.image(engine, &Tree::default(), progress).await?;
        let tests = own(Toolchain::Node, variables::of_platform())?;
        let image = tests.image(engine, &tree_of(&MANIFESTS), progress).await?;
        Ok(Self { settings: settings.clone(), database, tests: Environment::new(tests, image, Vec::new(), None) })
    }

    pub(crate) fn images(&self) -> [&Image; 2] {
        [&self.tests.image, &self.database]
    }

    pub(crate) async fn run(
        &self,
        engine: &Engine,
        project: &Environment,
        selection: &Selection,
        request: RunRequest,
    ) -> RunOutput {
        let (app, files) = match selection.tests(&request.tree) {
            Ok(selected) => selected,
            // No load error: a patch may bring an app's first tests, and then the base has none.
            Err(problem) => {
                let mut output = RunOutput::unloaded(problem);
                output.observation.load_errors.clear();
                return output;
            }
        };
        let backend = match Backend::of(&request.tree, app) {
            Ok(backend) => backend,
            Err(error) => return RunOutput::unloaded(error.to_string()),
        };
        let code = request.tree.filter(|path| command::app_around(path.as_str()).is_none());
        let site = Site::of(&project.setup, &self.settings, &code, app);

        let mut tree = request.tree.filter(|path| command::app_around(path.as_str()) == Some(app));
        let record =
            AppRun { api: API.to_owned(), tests_image: self.tests.image.id.clone(), tests_tree: tree.digest() };
        MANIFESTS.iter().chain(&HELPER).for_each(|(path, text)| put(&mut tree, path, *text));
        // One at a time, since they share a database.
        let files: Vec<String> = files.iter().map(|file| shell::quote(&format!("./{}", literal_glob(file)))).collect();
        let command = format!("node --test --test-concurrency=1 {}", files.join(" "));
        let tests = RunRequest { tree, command, ..request };

        let mut output = match Box::pin(self.perform(engine, project, &backend, &site, tests)).await {
            Ok(output) => output,
            Err(Fault(detail)) => {
                RunOutput { log: format!("{detail}\n").into(), observation: Observation::fault(detail) }
            }
        };
        output.observation.app = Some(record);
        output
    }

    async fn perform(
        &self,
        engine: &Engine,
        project: &Environment,
        backend: &Backend,
        site: &Site,
        tests: RunRequest,
    ) -> Result<RunOutput, Fault> {
        let (limits, mtime) = (&project.setup.limits, tests.mtime);
        let spec = Spec::new(self.database.clone(), limits.clone());
        let database = Part::start(engine, "the database", spec, &Variables::new()).await?;
        let network = Network::SharedWith(database.sandbox.id());
        let beside = |image: &Image, extra_bytes: u64| Spec {
            network: network.clone(),
            writable: [WORK, "/tmp"].map(str::to_owned).to_vec(),
            extra_bytes,
            ..Spec::new(image.clone(), limits.clone())
        };
        let api = async {
            let api = Part::start(engine, "the API", beside(&self.tests.image, 0), &variables::of_platform()).await?;
            backend.serve(&api, mtime).await.map(|()| api)
        };
        let app = async {
            let spec = beside(&project.image, workspace::room_for(&site.tree));
            let app = Part::start(engine, "the app", spec, &site.variables).await?;
            site.unpack(&app, mtime).await.map(|()| app)
        };
        let services = services::start(engine, &project.services, &database.sandbox, limits);
        // The app's code runs only after these, so it cannot take their ports.
        let (failed_migrations, api, app, services) =
            tokio::try_join!(backend.migrate(&database, mtime), api, app, services)?;

        let Launch { failed, mut log } = site.launch(&app, &project.image).await?;
        let mut output = match failed {
            Some(step) => {
                let problem = format!("the app did not {step}. The end of its log:\n{}", plain_tail(&log));
                RunOutput { log: Vec::new(), ..RunOutput::unloaded(problem) }
            }
            None => self.tests.run_on(engine, network, tests).await,
        };
        let (api_log, last) = tokio::try_join!(api.insist(api.farewell()), async {
            if failed.is_none() { app.run(app.farewell()).await.map(Some) } else { Ok(None) }
        })?;
        last.into_iter().for_each(|last| log.push(&last.log.into_bytes()));
        output.log = sections([("API", api_log), ("app", log)], output.log);
        output.observation.failed_migrations = failed_migrations;
        tokio::try_join!(services.stop(), app.remove(), api.remove(), database.remove())?;
        Ok(output)
    }
}

/// `node --test` takes its arguments for patterns.
fn literal_glob(path: &str) -> String {
    path.chars().map(|it| if "*?[({".contains(it) { format!("[{it}]") } else { it.to_string() }).collect()
}

/// The tests' own output comes last, where messages quote from.
fn sections(logs: [(&str, Log); 2], tests: Vec<u8>) -> Vec<u8> {
    let all = logs.map(|(name, log)| (name, log.into_bytes())).into_iter().chain([("tests", tests)]);
    let printed = all.filter(|(_, text)| !text.is_empty());
    printed.flat_map(|(name, text)| [format!("--- {name} ---\n").into_bytes(), text]).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_that_is_recorded_is_the_one_that_is_installed() {
        let lock: serde_json::Value = serde_json::from_str(MANIFESTS[1].1).unwrap();
        let (name, version) = API.split_once(' ').unwrap();
        assert_eq!(lock["packages"][format!("node_modules/{name}")]["version"], version);
    }
}
