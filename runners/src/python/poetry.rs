//! Poetry's and Pipenv's way of writing a dependency.

use toml::Value;

use super::project::strings;
use super::requirement::{Need, Requirement, at, canonical};
use crate::paths::resolve;

/// The needs in a table of dependencies, each with whether it is optional.
pub(super) fn needs(folder: &str, table: Option<&Value>) -> Vec<(Need, bool)> {
    let entries = table.and_then(Value::as_table).into_iter().flatten().filter(|(name, _)| *name != "python");
    let choices = entries.flat_map(|(name, value)| {
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(move |choice| (name, choice))
    });
    choices
        .map(|(name, choice)| (need(folder, name, choice), choice.get("optional") == Some(&Value::Boolean(true))))
        .collect()
}

fn need(folder: &str, name: &str, value: &Value) -> Need {
    let text = |key: &str| value.get(key).and_then(Value::as_str);
    let extras = strings(value.get("extras")).iter().map(|extra| canonical(extra)).collect();
    if let Some(path) = text("path").and_then(|path| resolve(folder, path)) {
        return Need::Local { path, extras };
    }
    let version = address(value).unwrap_or_else(|| bounds(value.as_str().or(text("version")).unwrap_or("*")).join(","));
    let pythons = bounds(text("python").unwrap_or("*")).into_iter().map(|bound| {
        let (operator, version) = bound.split_at(bound.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        format!(
            "{} {operator} '{version}'",
            if version.matches('.').count() > 1 { "python_full_version" } else { "python_version" }
        )
    });
    let platform = text("platform").map(|platform| format!("sys_platform == '{platform}'"));
    let markers: Vec<String> =
        pythons.chain(platform).chain(text("markers").map(|marker| format!("({marker})"))).collect();
    Need::Package(Requirement { name: canonical(name), extras, version, marker: markers.join(" and ") })
}

/// The `version` for a source that gives `git` or `url`. uv writes these as Poetry does.
pub(super) fn address(source: &Value) -> Option<String> {
    let text = |key: &str| source.get(key).and_then(Value::as_str);
    let revision = ["rev", "ref", "tag", "branch"].into_iter().find_map(text).unwrap_or("HEAD");
    text("git").map(|git| at(&format!("git+{git}@{revision}"))).or_else(|| text("url").map(at))
}

/// Poetry's constraint as PEP 440 bounds, which have no way to say "or".
pub(super) fn bounds(constraint: &str) -> Vec<String> {
    if constraint.contains('|') {
        return Vec::new();
    }
    let mut bounds = Vec::new();
    let mut operator = String::new();
    for word in constraint.split([',', ' ']).filter(|word| !word.is_empty() && *word != "*") {
        let (more, version) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
        operator += more.trim_end_matches('v');
        if version.is_empty() {
            continue;
        }
        let numbers: Vec<u64> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let below_next = |index: usize| {
            let next = numbers
                .iter()
                .take(index + 1)
                .enumerate()
                .map(|(at, number)| number.saturating_add(u64::from(at == index)));
            format!("<{}", next.map(|number| number.to_string()).collect::<Vec<_>>().join("."))
        };
        let last = numbers.len().saturating_sub(1);
        let lowest = format!(">={}", version.trim_end_matches(".*"));
        match std::mem::take(&mut operator).as_str() {
            "^" | "~" if numbers.is_empty() => bounds.push(lowest),
            "^" => bounds.extend([lowest, below_next(numbers.iter().position(|&number| number > 0).unwrap_or(last))]),
            "~" => bounds.extend([lowest, below_next(last.min(1))]),
            "" | "=" => bounds.push(format!("=={version}")),
            operator => bounds.push(format!("{operator}{version}")),
        }
    }
    bounds
}

#[cfg(test)]
mod tests {
    #[test]
    fn constraints_become_bounds() {
        for (constraint, expected) in [
            ("^1.2.3", ">=1.2.3,<2"),
            ("^0.2.3", ">=0.2.3,<0.3"),
            ("^0.0", ">=0.0,<0.1"),
            ("~1.2.3", ">=1.2.3,<1.3"),
            ("~1", ">=1,<2"),
            ("~=1.2", "~=1.2"),
            ("1.2.*", "==1.2.*"),
            (">= 1.2, < 2", ">=1.2,<2"),
            (">=1 <2", ">=1,<2"),
            ("*", ""),
            ("^1 || ^2", ""),
        ] {
            assert_eq!(super::bounds(constraint).join(","), expected, "{constraint}");
        }
    }
}
