//! The versions that a lock file pins. They bound what is installed, and add nothing to it.

use fixseal_project::Tree;
use toml::Value;

use super::project::{read_toml, strings};
use super::requirement::Requirement;
use crate::Error;
use crate::paths::{join, upwards};

const LOCK_FILES: [&str; 5] = ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock"];

pub(super) fn pins(tree: &Tree, root: &str) -> Result<Vec<Requirement>, Error> {
    match upwards(root).flat_map(|folder| LOCK_FILES.map(|name| join(folder, name))).find(|path| tree.contains(path)) {
        Some(path) if path.ends_with("Pipfile.lock") => from_json(tree, &path),
        Some(path) => from_toml(tree, &path),
        None => Ok(Vec::new()),
    }
}

fn from_toml(tree: &Tree, path: &str) -> Result<Vec<Requirement>, Error> {
    let lock = read_toml(tree, path)?;
    let packages = lock.get("package").or(lock.get("packages")).and_then(Value::as_array);
    let mut pins: Vec<Requirement> = packages.into_iter().flatten().filter_map(pin).collect();
    // Versions of one package that no marker tells apart would contradict each other.
    let all = pins.clone();
    pins.retain(|pin| !pin.marker.is_empty() || all.iter().filter(|other| other.name == pin.name).count() == 1);
    Ok(pins)
}

fn pin(package: &Value) -> Option<Requirement> {
    let from_registry = package.get("source").is_none_or(|source| {
        source.get("registry").is_some() || source.get("type").and_then(Value::as_str) == Some("legacy")
    });
    let markers = strings(["resolution-markers", "markers", "marker"].iter().find_map(|key| package.get(key)));
    let markers: Vec<String> =
        markers.iter().filter(|marker| !marker.contains("extra")).map(|marker| format!("({marker})")).collect();
    from_registry.then_some(Requirement {
        version: format!("=={}", package.get("version")?.as_str()?),
        marker: markers.join(" or "),
        ..Requirement::named(package.get("name")?.as_str()?)
    })
}

fn from_json(tree: &Tree, path: &str) -> Result<Vec<Requirement>, Error> {
    let lock: serde_json::Value =
        serde_json::from_str(&tree.text(path).unwrap_or_default()).map_err(|error| Error::manifest(path, error))?;
    let mut pins: Vec<Requirement> = Vec::new();
    for (name, package) in ["default", "develop"].iter().filter_map(|group| lock[group].as_object()).flatten() {
        let pin = package["version"].as_str().and_then(|version| Requirement::parse(&format!("{name}{version}")));
        pins.extend(pin.filter(|pin| pins.iter().all(|other| other.name != pin.name)));
    }
    Ok(pins)
}
