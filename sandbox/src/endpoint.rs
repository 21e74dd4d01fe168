//! An engine's address, and a client for it.

use std::path::PathBuf;

use bollard::{API_DEFAULT_VERSION, Docker};

use crate::error::{cause, innermost};
use crate::{Error, Result};

/// How long the engine may take to begin an answer.
pub(crate) const REQUEST_SECONDS: u64 = 120;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub(crate) host: String,
    /// The folder of `ca.pem`, `cert.pem` and `key.pem`, when TLS is on.
    pub(crate) certificates: Option<PathBuf>,
}

impl Endpoint {
    /// The client leaves the API's version out of its URLs, so an old engine and a new one each answer in their own.
    pub(crate) fn client(&self) -> Result<Docker> {
        let unsupported = |cure| Err(Error::UnsupportedEndpoint { endpoint: self.host.clone(), cure });
        let client = match (self.host.split_once("://").unwrap_or(("tcp", &self.host)), &self.certificates) {
            (("unix", path), _) => Docker::connect_with_socket(path, REQUEST_SECONDS, API_DEFAULT_VERSION),
            (("tcp", address), None) => {
                Docker::connect_with_http(&with_port(address, 2375), REQUEST_SECONDS, API_DEFAULT_VERSION)
            }
            (("tcp", address), Some(folder)) => {
                let [key, cert, ca] = ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                let address = with_port(address, 2376);
                Docker::connect_with_ssl(&address, &key, &cert, &ca, REQUEST_SECONDS, API_DEFAULT_VERSION)
            }
            (("ssh", _), _) => {
                return unsupported(
                    "forward the engine's socket with `ssh -NL ~/docker.sock:/var/run/docker.sock HOST` \
                     and set DOCKER_HOST=unix://$HOME/docker.sock",
                );
            }
            _ => return unsupported("use an address that starts with unix:// or tcp://"),
        };
        client.map_err(|error| self.unreachable(&error))
    }

    pub(crate) fn unreachable(&self, error: &bollard::errors::Error) -> Error {
        let endpoint = self.host.clone();
        match (error, innermost(error).downcast_ref::<std::io::Error>()) {
            (_, Some(io)) if io.kind() == std::io::ErrorKind::PermissionDenied => Error::PermissionDenied { endpoint },
            (bollard::errors::Error::SocketNotFoundError(_), _) => {
                Error::NoEngine { endpoint, cause: "there is no such socket".to_owned() }
            }
            (bollard::errors::Error::CertPathError { path } | bollard::errors::Error::CertParseError { path }, _) => {
                Error::DockerConfig { path: path.clone(), cause: "TLS needs this certificate".to_owned() }
            }
            _ => Error::NoEngine { endpoint, cause: cause(error) },
        }
    }
}

fn with_port(address: &str, default: u16) -> String {
    let address = address.trim_end_matches('/');
    match address.rsplit_once(':') {
        Some((_, port)) if port.parse::<u16>().is_ok() => address.to_owned(),
        _ => format!("{address}:{default}"),
    }
}
