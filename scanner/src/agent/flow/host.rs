//! Where an address leads.

use std::net::IpAddr;

const LOCAL_ENDINGS: [&str; 5] = [".localhost", ".local", ".internal", ".svc", ".lan"];
/// Labels that come before a country's code in place of a name, as in `co.uk`.
const SECOND_LEVELS: [&str; 6] = ["co", "com", "org", "net", "ac", "gov"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    /// This machine, or its own network.
    Local,
    /// Left to a variable or to the reader.
    Unknown,
    Number(String),
    Name(String),
}

impl Host {
    /// Of a URL, or of `user@host:path`.
    pub(crate) fn of(address: &str) -> Self {
        let rest = address.trim().split_once("://").map_or(address.trim(), |(_, rest)| rest);
        let authority = rest.split(['/', '?', '#', '\\', ' ']).next().unwrap_or_default();
        let place = authority.rsplit('@').next().unwrap_or_default();
        let name = match place.strip_prefix('[') {
            Some(inner) => inner.split(']').next(),
            None => place.split(':').next(),
        };
        let name = name.unwrap_or_default().trim_end_matches('.').to_ascii_lowercase();
        // A subdomain may be made up at run time, and the site is still known.
        let (is_whole, name) = match name.rsplit_once('›') {
            Some((before, "")) if before.contains('.') => (false, before.split('‹').next().unwrap_or_default()),
            Some((_, after)) => (false, after.trim_start_matches('.')),
            None => (true, name.as_str()),
        };
        let is_name = |c: char| c.is_alphanumeric() || "-._".contains(c);
        match name.parse() {
            Ok(IpAddr::V4(it)) if it.is_loopback() || it.is_unspecified() => Self::Local,
            Ok(IpAddr::V6(it)) if it.is_loopback() || it.is_unspecified() => Self::Local,
            Ok(_) => Self::Number(name.to_owned()),
            Err(_) if name.is_empty() || !name.chars().all(is_name) || name.ends_with('.') => Self::Unknown,
            Err(_) if is_whole && name.len() > 7 && (name.starts_with("0x") || name.parse::<u32>().is_ok()) => {
                Self::Number(name.to_owned())
            }
            Err(_) if !name.contains('.') && is_whole => Self::Local,
            Err(_) if !name.contains('.') => Self::Unknown,
            Err(_) if LOCAL_ENDINGS.iter().any(|it| name.ends_with(it)) => Self::Local,
            Err(_) => Self::Name(name.to_owned()),
        }
    }

    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Number(name) | Self::Name(name) => Some(name),
            Self::Local | Self::Unknown => None,
        }
    }

    /// The label that its owner chose: `example` in `api.example.co.uk`.
    pub(crate) fn site(&self) -> &str {
        let Self::Name(name) = self else { return "?" };
        let mut labels = name.rsplit('.').skip(1);
        let first = labels.next().filter(|it| !it.is_empty()).unwrap_or("?");
        labels.next().filter(|it| SECOND_LEVELS.contains(&first) && !it.is_empty()).unwrap_or(first)
    }

    pub(crate) fn is_under(&self, domain: &str) -> bool {
        self.name().and_then(|name| name.strip_suffix(domain)).is_some_and(|it| it.is_empty() || it.ends_with('.'))
    }
}

/// Whether it is a plain-HTTP address of another machine.
pub(crate) fn is_cleartext(address: &str) -> bool {
    ["http://", "git://", "ftp://"].iter().any(|it| address.contains(it)) && Host::of(address).name().is_some()
}
