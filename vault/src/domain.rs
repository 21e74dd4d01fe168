//! The one host that a secret may be sent to.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::usage;
use crate::{Error, Result};

/// A host, and perhaps a port. Its subdomains are other hosts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Domain {
    host: String,
    port: Option<u16>,
}

impl Domain {
    pub(crate) fn covers(&self, url: &Url) -> bool {
        url.host_str() == Some(&self.host) && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Nothing for an empty text.
    pub fn parse_optional(text: &str) -> Result<Option<Self>> {
        Some(text).filter(|text| !text.trim().is_empty()).map(str::parse).transpose()
    }
}

impl FromStr for Domain {
    type Err = Error;

    /// Also takes the address of a page, as people copy it.
    fn from_str(text: &str) -> Result<Self> {
        let rest = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        // Each scheme drops its own default port.
        let [plain, secure] = ["http", "https"].map(|scheme| Url::parse(&format!("{scheme}://{rest}")).ok());
        let is_plain =
            |host: &&str| host.len() <= 253 && host.chars().all(|c| c.is_alphanumeric() || "-._:[]".contains(c));
        if let (Some(plain), Some(secure)) = (plain, secure)
            && let Some(host) = secure.host_str().filter(is_plain)
            && secure.username().is_empty()
            && secure.password().is_none()
        {
            return Ok(Self { host: host.to_owned(), port: secure.port().or(plain.port()) });
        }
        usage("a domain is one host, such as api.example.com, and perhaps a port")
    }
}

impl TryFrom<String> for Domain {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Domain> for String {
    fn from(domain: Domain) -> Self {
        domain.to_string()
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.host, self.port.map(|port| format!(":{port}")).unwrap_or_default())
    }
}
