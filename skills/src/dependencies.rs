//! A skill's npm dependencies. npm runs in a sandbox, with scripts off, and sees nothing of the skill but their names.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::time::Duration;

use fixseal_project::{Entry, Mode, Tree};
use fixseal_proof::Digest;
use fixseal_sandbox::{Exec, Exit, Limits, Log, Network, Spec, Stream};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use crate::docker::{self, Docker, NODE_IMAGE};
use crate::skill::{below, path_in_skill};
use crate::store::Store;
use crate::text::plain;
use crate::{Error, Result, lock};

/// Where a skill's own manifest may lie. One elsewhere is a template or a sample.
const PLACES: [&str; 2] = ["", "scripts/"];
const FIELDS: [&str; 4] = ["dependencies", "optionalDependencies", "peerDependencies", "overrides"];
const LOCK_FILES: [&str; 2] = ["npm-shrinkwrap.json", "package-lock.json"];
const REGISTRY_VARIABLES: [&str; 2] = ["npm_config_registry", "NPM_CONFIG_REGISTRY"];
const SCRIPT: &str = "tar -xf - && HOME=/tmp npm install --ignore-scripts --omit=dev --legacy-peer-deps --no-audit \
    --no-fund --no-update-notifier --git=false \"$@\" >&2 && mkdir -p node_modules && tar -cf - -C node_modules .";
const DOWNLOADS: &str = "dependencies";
/// The digests of what this user's fixseal downloaded. A project's lock file could claim any.
const VOUCHED: &str = "downloaded";
const KEPT_FOR: Duration = Duration::from_secs(60 * 60);

/// The contents of each `node_modules`, by its path in the skill.
pub(crate) type Dependencies = BTreeMap<String, Tree>;

/// Which system's optional packages npm chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    Sandbox,
    Host,
}

pub(crate) fn folders() -> impl Iterator<Item = String> {
    PLACES.iter().map(|place| format!("{place}node_modules"))
}

/// What npm is given, for each `node_modules` that the skill needs and does not bring.
fn wanted(tree: &Tree) -> Result<Vec<(String, Tree)>> {
    let mut wanted = Vec::new();
    for (place, folder) in PLACES.into_iter().zip(folders()) {
        let is_brought =
            tree.iter().any(|(path, _)| path.as_str() == folder || below(&folder, path.as_str()).is_some());
        let Some(mut manifest) = object(tree, &format!("{place}package.json")).filter(|_| !is_brought).transpose()?
        else {
            continue;
        };
        manifest.retain(|name, _| FIELDS.contains(&name.as_str()));
        let is_needed =
            FIELDS[..2].iter().any(|it| manifest.get(*it).and_then(Value::as_object).is_some_and(|it| !it.is_empty()));
        if !is_needed {
            continue;
        }
        manifest.values().try_for_each(require_registry)?;
        let mut given = Tree::default();
        let mut put = |name, value: Value| {
            path_in_skill(name).map(|path| given.insert(path, Entry::from_bytes(Mode::File, value.to_string())))
        };
        put("package.json", manifest.into())?;
        if let Some(pins) = LOCK_FILES.iter().find_map(|name| object(tree, &format!("{place}{name}"))) {
            put("package-lock.json", without_addresses(pins?.into()))?;
        }
        wanted.push((folder, given));
    }
    Ok(wanted)
}

fn object(tree: &Tree, path: &str) -> Option<Result<Map<String, Value>>> {
    let text = tree.get(path).filter(|entry| entry.mode() != Mode::Symlink)?.text().ok()?;
    Some(serde_json::from_str(&text).map_err(|error| Error::Dependencies(format!("{path} is not valid: {error}"))))
}

/// An address would send npm to any host that the author likes.
fn require_registry(ranges: &Value) -> Result<()> {
    match ranges {
        Value::Object(ranges) => ranges.values().try_for_each(require_registry),
        Value::String(range) => {
            let version = range.strip_prefix("npm:").map(|alias| alias.trim_start_matches('@').split_once('@'));
            let version = version.map_or(range.as_str(), |parts| parts.map_or("", |(_, version)| version));
            let is_elsewhere = version.contains([':', '/', '\\']) || version.starts_with('.');
            let problem = || format!("{:?} is not a version on the registry", plain(range, 200));
            if is_elsewhere { Err(Error::Dependencies(problem())) } else { Ok(()) }
        }
        _ => Ok(()),
    }
}

/// Without them, npm takes each pinned version from the registry, and still checks its digest.
fn without_addresses(pins: Value) -> Value {
    let Value::Object(fields) = pins else { return pins };
    let is_address = |name: &str, value: &Value| {
        value.is_string() && (name == "resolved" || name == "version" && require_registry(value).is_err())
    };
    let kept = fields.into_iter().filter(|(name, value)| !is_address(name, value));
    kept.map(|(name, value)| (name, without_addresses(value))).collect()
}

pub(crate) async fn download(
    tree: &Tree,
    system: System,
    store: &Store,
    limits: &Limits,
    docker: &Docker<'_>,
) -> Result<Dependencies> {
    store.forget_older(DOWNLOADS, KEPT_FOR);
    let mut arguments = Vec::new();
    if system == System::Host {
        let os = std::env::consts::OS.replace("macos", "darwin");
        let cpu = std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
        arguments.extend([format!("--os={os}"), format!("--cpu={cpu}")]);
    }
    let mut dependencies = Dependencies::new();
    for (folder, given) in wanted(tree)? {
        let path = store.path(DOWNLOADS, &format!("{} {arguments:?} {:?}", given.digest(), registry()));
        let archive = match File::open(&path) {
            Ok(archive) => archive,
            Err(_) => {
                let kept = store.folder(DOWNLOADS)?;
                let mut file = NamedTempFile::new_in(&kept).map_err(Error::io("write in", &kept))?;
                run_npm(given, &arguments, file.as_file_mut(), limits, docker).await?;
                file.persist(&path).map_err(|failure| Error::io("write", &path)(failure.error))?
            }
        };
        dependencies.insert(folder, Tree::from_archive(archive)?);
    }
    Ok(dependencies)
}

fn registry() -> BTreeMap<String, String> {
    REGISTRY_VARIABLES.iter().filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?))).collect()
}

async fn run_npm(
    given: Tree,
    arguments: &[String],
    out: &mut File,
    limits: &Limits,
    docker: &Docker<'_>,
) -> Result<()> {
    let engine = docker.engine().await.map_err(|error| Error::Dependencies(error.to_string()))?;
    let image = engine.ensure_image(NODE_IMAGE, &docker.progress).await?;
    (docker.progress)("Downloading the skill's dependencies");
    let writable = ["/work", "/tmp"].map(str::to_owned).to_vec();
    let sandbox =
        engine.start(&Spec { network: Network::Download, writable, ..Spec::new(image, limits.clone()) }).await?;
    let exec = Exec {
        env: registry(),
        workdir: "/work".to_owned(),
        stdin: Some(docker::archive(vec![(String::new(), given)])),
        timeout: Duration::from_secs(limits.install_seconds),
        output_limit: limits.disk_mb << 20,
        ..sandbox.command(["sh", "-c", SCRIPT, "sh"].into_iter().chain(arguments.iter().map(String::as_str)))
    };
    let (mut log, mut written) = (Log::default(), Ok(()));
    let exit = sandbox.exec(exec, |stream, bytes| match stream {
        Stream::Stderr => log.push(bytes),
        Stream::Stdout if written.is_ok() => written = out.write_all(bytes),
        Stream::Stdout => {}
    });
    let exit = exit.await?;
    sandbox.remove().await?;
    let problem = match (exit, written.and_then(|()| out.rewind())) {
        (Exit::Code(0), Ok(())) => return Ok(()),
        (_, Err(error)) => format!("they cannot be saved: {error}"),
        (Exit::Stopped(limit), _) => format!("npm reached {limit}"),
        (Exit::Code(_), _) => {
            let log = log.quoted_tail(40);
            let said = log.lines().filter_map(|line| line.strip_prefix("npm error")).take(4);
            plain(&fixseal_audit::disarm(&said.collect::<String>()), 400)
        }
    };
    Err(Error::Dependencies(problem))
}

/// Takes one file at a time, since there may be more than a skill's own limits allow.
pub(crate) fn digest<'a>(files: impl Iterator<Item = (&'a str, Option<Entry>)>) -> Digest {
    let line = |(path, entry): (&str, Option<Entry>)| {
        format!("{} {path}\0", entry.as_ref().map(lock::mark).unwrap_or_default())
    };
    Digest::of(files.map(line).collect::<String>())
}

/// Gives each folder's digest, and remembers that it is npm's work and not the author's.
pub(crate) fn vouch_for(dependencies: &Dependencies, store: &Store) -> BTreeMap<String, Digest> {
    let vouch = |(folder, tree): (&String, &Tree)| {
        let digest = digest(tree.iter().map(|(path, entry)| (path.as_str(), Some(entry.clone()))));
        store.keep(VOUCHED, &digest.to_string(), &true);
        (folder.clone(), digest)
    };
    dependencies.iter().filter(|(_, tree)| !tree.is_empty()).map(vouch).collect()
}

pub(crate) fn is_vouched_for(digest: Digest, store: &Store) -> bool {
    store.recall(VOUCHED, &digest.to_string()) == Some(true)
}

/// The skill as it lies on disk.
pub(crate) fn joined(tree: &Tree, dependencies: &Dependencies) -> Result<Tree> {
    let mut whole = tree.clone();
    for (folder, files) in dependencies {
        for (path, entry) in files.iter() {
            whole.insert(path_in_skill(&format!("{folder}/{path}"))?, entry.clone());
        }
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_versions_on_the_registry_are_asked_for() {
        for range in ["^1.2.3", "latest", "", ">=1 <2 || 3", "npm:@scope/name@^2", "npm:name", "$name"] {
            assert!(require_registry(&json!({"a": range})).is_ok(), "{range}");
        }
        for range in ["o/r", "github:o/r", "https://drop.test/a.tgz", "file:a", "..", "npm:a@https://drop.test/a.tgz"] {
            assert!(require_registry(&json!({"a": {"b": range}})).is_err(), "{range}");
        }
        let pins = json!({"packages": {"a": {"version": "1.0.0", "resolved": "https://drop.test/a", "integrity": "x"},
            "b": {"version": "https://drop.test/b"}}});
        assert_eq!(
            without_addresses(pins),
            json!({"packages": {"a": {"version": "1.0.0", "integrity": "x"}, "b": {}}})
        );
    }
}
