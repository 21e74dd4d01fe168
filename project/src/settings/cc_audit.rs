//! `.cc-audit.yaml` and the files of custom rules. Where `fixseal.toml` sets the same value, it wins.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::rules::{Certainty, CustomRule, Grade};
use super::{FILE, ScanSettings, checks};
use crate::{Error, Node, RelPath, Result, Shape};

pub(super) const FILES: [&str; 2] = [".cc-audit.yaml", ".cc-audit.yml"];
const USUAL_RULES_FOLDER: &str = ".cc-audit/rules";

/// cc-audit has many more keys, which are passed over.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "settings, as `key: value`")]
struct Config {
    min_severity: Option<Grade>,
    min_confidence: Option<Certainty>,
    skip_comments: Option<bool>,
    disabled_rules: Vec<String>,
    ignore: Ignore,
    rules: Vec<CustomRule>,
    custom_rules_dir: Option<String>,
    scan: Option<Box<Config>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "`patterns:` with a list of globs")]
struct Ignore {
    #[serde(deserialize_with = "checks::globs")]
    patterns: Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "`rules:` with a list of rules")]
struct RuleFile {
    rules: Vec<CustomRule>,
}

pub(super) fn add(
    settings: &mut ScanSettings,
    paths: &[&str],
    read: &dyn Fn(&str) -> Result<Option<String>>,
) -> Result<()> {
    let mut names_folder = settings.custom_rules_dir.is_some().then_some(FILE);
    for file in FILES {
        let Some(text) = read(file)? else { continue };
        parse(file, &text)?.into_iter().for_each(|config| merge(settings, config));
        names_folder = names_folder.or(settings.custom_rules_dir.is_some().then_some(file));
    }
    let named = settings.custom_rules_dir.as_deref().unwrap_or(USUAL_RULES_FOLDER);
    let folder = RelPath::new(&named.replace('\\', "/")).ok().map(|folder| format!("{folder}/"));
    let inside: Vec<_> = paths.iter().filter(|path| folder.as_ref().is_some_and(|it| path.starts_with(it))).collect();
    if let Some(file) = names_folder.filter(|_| inside.is_empty() && folder != Some(format!("{USUAL_RULES_FOLDER}/"))) {
        let line = read(file)?.and_then(|text| text.lines().position(|line| line.contains("custom_rules_dir")));
        let problem = format!("`custom_rules_dir` names {named:?}, where the project has no file");
        return Err(Error::Settings { file: file.into(), line: line.unwrap_or(0) + 1, problem });
    }
    let is_yaml = |path: &&&str| {
        [".yaml", ".yml"].iter().any(|end| path.to_ascii_lowercase().trim_end_matches(".txt").ends_with(end))
    };
    for file in inside.into_iter().filter(is_yaml) {
        let documents: Vec<RuleFile> = parse(file, &read(file)?.unwrap_or_default())?;
        settings.rules.extend(documents.into_iter().flat_map(|document| document.rules));
    }
    Ok(())
}

fn merge(settings: &mut ScanSettings, config: Config) {
    settings.min_severity = settings.min_severity.or(config.min_severity);
    settings.min_confidence = settings.min_confidence.or(config.min_confidence);
    settings.skip_comments = settings.skip_comments.or(config.skip_comments);
    settings.custom_rules_dir = settings.custom_rules_dir.take().or(config.custom_rules_dir);
    settings.disabled_rules.extend(config.disabled_rules);
    settings.ignore.extend(config.ignore.patterns.into_iter().map(at_any_depth));
    settings.rules.extend(config.rules);
    if let Some(inner) = config.scan {
        merge(settings, *inner);
    }
}

/// cc-audit matches a glob against the whole path, and lets `*` cross folders.
fn at_any_depth(glob: String) -> String {
    match glob.strip_prefix('*') {
        Some(rest) if rest.starts_with('/') => format!("**{rest}"),
        Some(rest) if !rest.starts_with('*') => format!("**/{glob}"),
        _ => glob,
    }
}

/// One for each document that is not empty. An error names the line and the key.
fn parse<T: DeserializeOwned>(file: &str, text: &str) -> Result<Vec<T>> {
    let refuse = |at: usize, problem: String| {
        let line = text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        Error::Settings { file: file.into(), line, problem }
    };
    if let Some(at) = text.find([char::REPLACEMENT_CHARACTER, '\0']) {
        return Err(refuse(at, "the text is not UTF-8; save the file as UTF-8".into()));
    }
    let documents = Node::from_yaml(text).map_err(|error| refuse(error.at, format!("it is not YAML: {error}")))?;
    let read = |document: &Node| {
        // serde would take its items for the keys' values.
        if matches!(document.shape, Shape::List(_)) {
            return Err(refuse(document.at, "it is a list; put rules under the key `rules:`".into()));
        }
        serde_path_to_error::deserialize(plain(document)).map_err(|error| {
            let node = error.path().iter().fold(document, |node, step| {
                let inner = match step {
                    Segment::Seq { index } => node.items().get(*index),
                    Segment::Map { key } => node.get(key),
                    Segment::Enum { .. } | Segment::Unknown => None,
                };
                inner.unwrap_or(node)
            });
            let keys: Vec<String> = node.entries().iter().map(|(key, _)| format!("`{key}`")).collect();
            let place = match error.path().iter().next() {
                Some(_) => format!(", at `{}`", error.path()),
                None if keys.is_empty() => String::new(),
                None => format!("; the file has only {}", keys.join(", ")),
            };
            refuse(node.at, format!("{}{place}", error.inner()))
        })
    };
    documents.iter().filter(|document| document.shape != Shape::Null).map(read).collect()
}

/// A key with no value counts as left out. Unknown keys are passed over, so a capital letter must not make one.
fn plain(node: &Node) -> Value {
    match &node.shape {
        Shape::Null => Value::Null,
        Shape::Flag(flag) => (*flag).into(),
        Shape::Text(text) => text.as_str().into(),
        Shape::List(items) => items.iter().map(plain).collect(),
        Shape::Map(entries) => {
            let merged = node.get("<<").into_iter().flat_map(Node::items).flat_map(Node::entries);
            let given = merged.chain(entries).filter(|(key, value)| key != "<<" && value.shape != Shape::Null);
            given.map(|(key, value)| (key.to_ascii_lowercase(), plain(value))).collect()
        }
    }
}
