//! The versions that asdf and mise pin.

use fixseal_project::Tree;

use crate::paths::{join, upwards};

/// The version that the nearest `.tool-versions` or `mise.toml` gives a tool under one of its `names`.
pub(crate) fn tool_version(tree: &Tree, root: &str, names: &[&str]) -> Option<String> {
    let from_asdf = |folder: &str| {
        tree.text(&join(folder, ".tool-versions"))?.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            words.next().filter(|tool| names.contains(tool)).and(words.next()).map(str::to_owned)
        })
    };
    let from_mise = |folder: &str| {
        let text = ["mise.toml", ".mise.toml"].iter().find_map(|name| tree.text(&join(folder, name)))?;
        let config: toml::Table = text.parse().ok()?;
        let pin = names.iter().find_map(|name| config.get("tools")?.get(name))?;
        pin.get(0).or(pin.get("version")).unwrap_or(pin).as_str().map(str::to_owned)
    };
    upwards(root).find_map(|folder| from_asdf(folder).or_else(|| from_mise(folder)))
}
