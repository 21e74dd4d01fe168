//! The app itself: laid out, built once for each tree, and started.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, PoisonError};

use fixseal_project::{AppSettings, Tree};
use fixseal_proof::Digest;
use fixseal_sandbox::{Exec, Exit, Image, Input, Log, Stream};
use serde_json::json;
use tokio::sync::OnceCell;

use super::part::{Ended, Part};
use super::variables::{self, APP_PORT};
use crate::environment::Fault;
use crate::own_files::{source, tree_of};
use crate::paths::join;
use crate::toolchain::{Variables, WORK};
use crate::{Setup, node, shell};

const UNPACK: &str = source!("app/site/unpack.sh");
const BUILD: &str = source!("app/site/build.sh");
const PACK: &str = source!("app/site/pack.sh");
const FONTS: &str = source!("app/site/fonts.cjs");
/// Enough for both sides of a proof, its probes and the scan before it.
const BUILDS_KEPT: usize = 6;

pub(super) struct Site {
    pub(super) tree: Tree,
    pub(super) variables: Variables,
    /// Inside the sandbox.
    folder: String,
    /// Runs at the top, before `build`.
    prepare: String,
    build: String,
    start: String,
}

/// What a build printed, and a tar of what it wrote unless it failed.
struct Build {
    log: Log,
    output: Option<Arc<Mutex<File>>>,
}

/// The step at which the app failed, if it did, and what it has printed.
pub(super) struct Launch {
    pub(super) failed: Option<&'static str>,
    pub(super) log: Log,
}

impl Site {
    /// `tree` holds no tests.
    pub(super) fn of(setup: &Setup, settings: &AppSettings, tree: &Tree, app: &str) -> Self {
        let [folder, root] = [app, &setup.root].map(|it| join(WORK, it));
        let programs = [&folder, &root].map(|it| shell::quote(&format!("{it}/node_modules/.bin"))).join(":");
        let with_path = |command: &str| format!("PATH={programs}:/deps/manager/bin:/deps/bin:$PATH\n{command}");
        let own_build = if node::has_script(tree, app, "build") { "npm run build" } else { "next build" };
        let (workspace, given) = (node::preparation(tree, &setup.root), setup.environment.build.as_deref());
        let mut variables = node::manager_variables();
        variables.extend(variables::of_app(tree).into_iter().chain(setup.environment.variables.clone()));
        Self {
            tree: variables::with_sample_dotenv(tree, app),
            variables,
            prepare: with_path(&format!("(cd {}\n{workspace}\n)\n{}", shell::quote(&root), given.unwrap_or("true"))),
            build: with_path(settings.build.as_deref().unwrap_or(own_build)),
            start: with_path(settings.start.as_deref().unwrap_or("exec next start")),
            folder,
        }
    }

    pub(super) async fn unpack(&self, part: &Part, mtime: u64) -> Result<(), Fault> {
        part.insist(part.given(UNPACK, self.tree.clone(), tree_of(&[("fonts.cjs", FONTS)]), mtime)).await.map(drop)
    }

    /// The first run of a tree builds it. The others start from a copy of that build, made before any request.
    pub(super) async fn launch(&self, part: &Part, image: &Image) -> Result<Launch, Fault> {
        let (cell, mut is_builder) = (self.shared_build(image), false);
        let Build { log, output } = cell
            .get_or_try_init(|| {
                is_builder = true;
                self.build(part)
            })
            .await?;
        let mut log = log.clone();
        let Some(output) = output.clone() else { return Ok(Launch { failed: Some("build"), log }) };
        if !is_builder {
            let copy = Input::from_writer(move |out| {
                let mut file = output.lock().unwrap_or_else(PoisonError::into_inner);
                file.rewind().and_then(|()| io::copy(&mut *file, out)).map(drop)
            });
            part.insist(Exec { stdin: Some(copy), ..part.script("tar -xf - -C /", &[]) }).await?;
        }
        let started = part.run(part.server(APP_PORT, &self.folder, &self.start)).await?;
        log.push(&started.log.into_bytes());
        Ok(Launch { failed: (!started.is_ok).then_some("start"), log })
    }

    /// Kept in this process only.
    fn shared_build(&self, image: &Image) -> Arc<OnceCell<Build>> {
        static BUILDS: Mutex<VecDeque<(Digest, Arc<OnceCell<Build>>)>> = Mutex::new(VecDeque::new());
        let Self { tree, variables, folder, prepare, build, start: _ } = self;
        let key = Digest::of(json!([image.id, tree.digest(), variables, folder, prepare, build]).to_string());
        let mut builds = BUILDS.lock().unwrap_or_else(PoisonError::into_inner);
        let known = builds.iter().position(|(other, _)| *other == key).and_then(|at| builds.remove(at));
        let cell = known.map_or_else(Arc::default, |(_, cell)| cell);
        builds.push_front((key, Arc::clone(&cell)));
        builds.truncate(BUILDS_KEPT);
        cell
    }

    async fn build(&self, part: &Part) -> Result<Build, Fault> {
        let Ended { is_ok, log } = part.run(part.script(BUILD, &[&self.folder, &self.prepare, &self.build])).await?;
        if !is_ok {
            return Ok(Build { log, output: None });
        }
        let unsaved = |cause: String| Fault(format!("the app's build could not be saved: {cause}"));
        let (mut file, mut written) = (tempfile::tempfile().map_err(|error| unsaved(error.to_string()))?, Ok(()));
        let pack = Exec { output_limit: part.disk_bytes().saturating_mul(2), ..part.script(PACK, &[]) };
        let keep = |stream, chunk: &[u8]| {
            if stream == Stream::Stdout && written.is_ok() {
                written = file.write_all(chunk);
            }
        };
        match (part.sandbox.exec(pack, keep).await?, written) {
            (Exit::Code(0), Ok(())) => Ok(Build { log, output: Some(Arc::new(Mutex::new(file))) }),
            (_, Err(error)) => Err(unsaved(error.to_string())),
            (Exit::Code(code), _) => Err(unsaved(format!("tar ended with exit code {code}"))),
            (Exit::Stopped(limit), _) => Err(unsaved(format!("it reached {limit}"))),
        }
    }
}
