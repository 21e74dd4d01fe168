//! One requirement, as PEP 508 writes it.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

static FORM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^([A-Za-z0-9][A-Za-z0-9._-]*) *(?:\[([^\]]*)\])? *(@ *[^ ]+|[(<>=!~][^;\n]*)? *(?:;([^\n]*))?$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What a manifest asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Need {
    Package(Requirement),
    /// A project or a wheel in the tree, by its path from the top.
    Local {
        path: String,
        extras: Vec<String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Requirement {
    pub(super) name: String,
    pub(super) extras: Vec<String>,
    /// Bounds such as `>=1,<2`, or `@ ADDRESS`.
    pub(super) version: String,
    pub(super) marker: String,
}

impl Requirement {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace('\t', " ");
        let parts = FORM.captures(&text)?;
        let part = |index| parts.get(index).map_or("", |part| part.as_str().trim());
        let version = match part(3).strip_prefix('@') {
            Some(address) => at(address.trim()),
            None => part(3).replace(['(', ')', ' '], ""),
        };
        Some(Self { name: canonical(part(1)), extras: names(part(2)), version, marker: part(4).to_owned() })
    }

    pub(super) fn named(name: &str) -> Self {
        Self { name: canonical(name), ..Self::default() }
    }

    pub(super) fn is_pin(&self) -> bool {
        self.version.starts_with("==") || self.version.starts_with('@')
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.extras.is_empty() {
            write!(f, "[{}]", self.extras.join(","))?;
        }
        write!(f, "{}{}", if self.version.starts_with('@') { " " } else { "" }, self.version)?;
        if self.marker.is_empty() { Ok(()) } else { write!(f, " ; {}", self.marker) }
    }
}

/// The `version` of a requirement given by address. A GitHub repository becomes its archive, which needs no git.
pub(super) fn at(address: &str) -> String {
    let plain = address.split('#').next().unwrap_or_default();
    match plain.strip_prefix("git+https://github.com/").filter(|_| !address.contains("subdirectory=")) {
        Some(rest) => {
            let (repository, revision) = rest.split_once('@').unwrap_or((rest, "HEAD"));
            format!("@ https://github.com/{}/archive/{revision}.tar.gz", repository.trim_end_matches(".git"))
        }
        None => format!("@ {address}"),
    }
}

/// The name as PEP 503 normalises it.
pub(super) fn canonical(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

pub(super) fn names(list: &str) -> Vec<String> {
    list.split(',').map(|name| canonical(name.trim())).filter(|name| !name.is_empty()).collect()
}
