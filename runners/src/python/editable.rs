//! Makes the projects in `/work` look installed, as an editable install would, without running a build backend.

use std::collections::BTreeMap;
use std::fmt::Write;

use fixseal_project::{RelPath, Tree};
use toml::Value;

use super::project::{Project, at, entries, strings};
use super::requirement::canonical;
use crate::own_files::put;
use crate::paths::{join, resolve};
use crate::toolchain::{RunPlan, WORK};

/// For a version that only git knows.
const UNKNOWN_VERSION: &str = "0.0.0";
const GENERATED_VERSION_FILES: [&str; 4] = [
    "tool.setuptools_scm.version_file",
    "tool.setuptools_scm.write_to",
    "tool.hatch.build.hooks.vcs.version-file",
    "tool.pdm.version.write_to",
];

/// Targets by name, by group.
type EntryPoints = BTreeMap<String, BTreeMap<String, String>>;

pub(super) fn install(projects: &[Project], plan: &mut RunPlan) {
    let mut paths = String::new();
    for project in projects {
        let folders = source_folders(project, &plan.tree);
        // A name with a line break could add a line that starts with `import`, which Python would run.
        for folder in folders.iter().filter(|folder| !folder.contains(['\n', '\r'])) {
            _ = writeln!(paths, "{WORK}/{folder}");
        }
        let version = version(project, &plan.tree, &folders);
        write_version_file(project, &version, &mut plan.tree);
        if let Some(name) = project.name.as_deref().filter(|name| is_plain(name, "._-")) {
            describe(project, name, &version, &mut plan.shipped);
        }
    }
    put(&mut plan.shipped, "site/project.pth", paths);
}

fn is_plain(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.len() < 100
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// Those that the build settings name, the usual ones, and the project's own folder.
fn source_folders(project: &Project, tree: &Tree) -> Vec<String> {
    let mut named = project.list("tool.setuptools.packages.find.where");
    named.extend(at(&project.pyproject, "tool.setuptools.package-dir").and_then(|folders| folders.get("")?.as_str()));
    named.extend(
        project
            .list("tool.hatch.build.targets.wheel.packages")
            .iter()
            .filter_map(|path| Some(path.rsplit_once('/')?.0)),
    );
    named.extend(
        ["tool.maturin.python-source", "tool.pdm.build.package-dir"].iter().filter_map(|path| project.text(path)),
    );
    let packages = at(&project.pyproject, "tool.poetry.packages").and_then(Value::as_array);
    named.extend(packages.into_iter().flatten().flat_map(|package| strings(package.get("from"))));
    named.extend(
        project.setup_cfg.get("options", "package_dir").iter().filter_map(|line| Some(line.strip_prefix('=')?.trim())),
    );
    let mut folders = Vec::new();
    for folder in named.into_iter().chain(["src", "lib", "."]).filter_map(|folder| resolve(&project.folder, folder)) {
        let prefix = join(&folder, "");
        let has_code =
            tree.iter().any(|(path, _)| path.as_str().starts_with(&prefix) && path.extension() == Some("py"));
        if has_code && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

fn version(project: &Project, tree: &Tree, folders: &[String]) -> String {
    let in_cfg = project.setup_cfg.get("metadata", "version").first().map(String::as_str);
    let stated = [project.text("project.version"), project.text("tool.poetry.version"), in_cfg];
    let attribute =
        project.text("tool.setuptools.dynamic.version.attr").or(in_cfg.and_then(|value| value.strip_prefix("attr:")));
    let module =
        attribute.and_then(|attribute| attribute.trim().rsplit_once('.')).map(|(module, _)| module.replace('.', "/"));
    let package =
        project.text("tool.flit.module.name").or(project.name.as_deref()).map(|name| canonical(name).replace('-', "_"));
    let mut files = ["tool.hatch.version.path", "tool.pdm.version.path", "tool.setuptools.dynamic.version.file"]
        .iter()
        .flat_map(|path| project.list(path))
        .chain(in_cfg.and_then(|value| value.strip_prefix("file:")).map(str::trim))
        .filter_map(|path| resolve(&project.folder, path))
        .collect::<Vec<_>>();
    for module in module.iter().chain(&package) {
        for ending in [".py", "/__init__.py", "/_version.py", "/version.py", "/__version__.py", "/__about__.py"] {
            files.extend(folders.iter().map(|folder| join(folder, &format!("{module}{ending}"))));
        }
    }
    files.push(join(&project.folder, "PKG-INFO"));
    let is_version = |text: &&str| text.starts_with(|c: char| c.is_ascii_digit()) && is_plain(text, ".+!-");
    let in_file = |file: &String| tree.text(file)?.lines().map(version_on).find(is_version).map(str::to_owned);
    let stated = stated.into_iter().flatten().find(is_version).map(str::to_owned);
    stated.or_else(|| files.iter().find_map(in_file)).unwrap_or_else(|| UNKNOWN_VERSION.to_owned())
}

/// What a line gives as a version, in Python, in PKG-INFO, or alone.
fn version_on(line: &str) -> &str {
    let names_version = line.trim_start_matches('_').to_lowercase().starts_with("version");
    match line.split(['"', '\'']).nth(1) {
        Some(quoted) if names_version => quoted,
        _ => line.strip_prefix("Version: ").unwrap_or(line).trim_end(),
    }
}

fn write_version_file(project: &Project, version: &str, tree: &mut Tree) {
    let script = tree.text(&join(&project.folder, "setup.py")).unwrap_or_default();
    let in_script = script
        .split_once("write_to")
        .and_then(|(_, rest)| rest.split(['"', '\'']).take(4).find(|word| word.ends_with(".py")));
    let named = GENERATED_VERSION_FILES.iter().find_map(|path| project.text(path)).or(in_script);
    let Some(path) = named.and_then(|path| resolve(&project.folder, path)) else { return };
    if !tree.contains(&path) && RelPath::new(&path).is_ok() {
        let numbers: String =
            version.split('.').map_while(|part| part.parse::<u32>().ok()).map(|number| format!("{number}, ")).collect();
        let code = format!(
            "__version__ = version = '{version}'\n__version_tuple__ = version_tuple = ({numbers})\n__commit_id__ = commit_id = None\n"
        );
        put(tree, &path, if path.ends_with(".py") { code } else { version.to_owned() });
    }
}

fn describe(project: &Project, name: &str, version: &str, shipped: &mut Tree) {
    let folder = format!("site/{}-{}.dist-info", canonical(name).replace('-', "_"), version.replace('-', "_"));
    let summary = project.text("project.description").and_then(|text| text.lines().next()).unwrap_or_default();
    put(
        shipped,
        &format!("{folder}/METADATA"),
        format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: {summary}\n"),
    );
    let mut listing = String::new();
    for (group, points) in entry_points(project) {
        _ = writeln!(listing, "[{group}]");
        for (name, target) in points {
            _ = writeln!(listing, "{name} = {target}");
            let callable = target.split('[').next().unwrap_or_default().replace(' ', "");
            if let (Some((module, function)), true) =
                (callable.split_once(':'), group == "console_scripts" && is_plain(&name, "._-"))
            {
                let launcher = format!(
                    "#!/deps/venv/bin/python\nimport importlib, sys\nsys.exit(importlib.import_module('{module}').{function}())\n"
                );
                put(shipped, &format!("scripts/{name}"), launcher);
            }
        }
    }
    put(shipped, &format!("{folder}/entry_points.txt"), listing);
}

fn entry_points(project: &Project) -> EntryPoints {
    let table = |path| at(&project.pyproject, path);
    let scripts = ["project.scripts", "tool.poetry.scripts"]
        .into_iter()
        .filter_map(table)
        .map(|points| ("console_scripts", points));
    let others = ["project.entry-points", "tool.poetry.plugins"].into_iter().flat_map(|path| entries(table(path)));
    let mut all = EntryPoints::new();
    for (group, points) in scripts.chain(others.map(|(group, points)| (group.as_str(), points))) {
        let points =
            entries(Some(points)).filter_map(|(name, target)| Some((name.clone(), target.as_str()?.to_owned())));
        all.entry(group.to_owned()).or_default().extend(points);
    }
    for (group, lines) in project.setup_cfg.section("options.entry_points") {
        let points = lines.iter().filter_map(|line| line.split_once('='));
        all.entry(group.clone())
            .or_default()
            .extend(points.map(|(name, target)| (name.trim().to_owned(), target.trim().to_owned())));
    }
    all
}
