//! A vault, on this machine or on a server, asked in the same way.

use std::time::Duration;

use fixseal_project::Home;
use fixseal_vault::operations::Operation;
use fixseal_vault::{Caller, Claims, Consent, Vault, machine_key, machine_name};
use reqwest::Method;

use crate::api::VaultRequest;
use crate::{Failure, Result, Server};

/// The server may wait for its database, for a transit engine and for a call's answer.
const PATIENCE: Duration = Duration::from_secs(150);
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone)]
pub struct Secrets {
    place: Place,
    claims: Claims,
}

#[derive(Clone)]
enum Place {
    Here(Vault),
    Server(Server),
}

impl Secrets {
    /// `claims` needs nothing about the machine.
    pub fn local(vault: Vault, claims: Claims) -> Self {
        Self { place: Place::Here(vault), claims: Claims { machine: machine_name(), ..claims } }
    }

    pub fn shared(server: Server, home: &Home, claims: Claims) -> Result<Self> {
        let machine_key = Some(machine_key(home, server.url())?);
        Ok(Self { place: Place::Server(server), claims: Claims { machine: machine_name(), machine_key, ..claims } })
    }

    /// The vault itself and who we are to it, unless it is a server's.
    pub fn here(&self, consent: Option<Consent>) -> Option<(Vault, Caller)> {
        let Place::Here(vault) = &self.place else { return None };
        Some((vault.clone(), Caller::local(Claims { consent, ..self.claims.clone() })))
    }

    pub fn server_url(&self) -> Option<&str> {
        if let Place::Server(server) = &self.place { Some(server.url()) } else { None }
    }

    pub fn with_model(self, model: Option<String>) -> Self {
        Self { claims: Claims { model, ..self.claims }, ..self }
    }

    /// If this program is older than its server.
    pub fn version_warning(&self) -> Option<String> {
        let Place::Server(Server { about, .. }) = &self.place else { return None };
        let warning = || format!("this fixseal is {VERSION}, older than its server's {}; update it", about.version);
        is_older(VERSION, &about.version).then(warning)
    }

    /// A failure whose code is one of [`fixseal_vault::QUESTION_CODES`] asks for consent, and did nothing.
    pub async fn ask<O: Operation>(&self, operation: O, consent: Option<Consent>) -> Result<O::Answer> {
        let claims = Claims { consent, ..self.claims.clone() };
        match &self.place {
            Place::Here(vault) => {
                let vault = vault.clone();
                let answer = tokio::task::spawn_blocking(move || vault.perform(&Caller::local(claims), operation));
                Ok(answer.await.map_err(|panic| Failure::new("crashed", panic))??)
            }
            Place::Server(Server { line, .. }) => {
                let body = VaultRequest { version: VaultRequest::VERSION, claims, request: operation.into() };
                line.once(line.request(Method::POST, &["vault"]).timeout(PATIENCE).json(&body)).await
            }
        }
    }
}

fn is_older(version: &str, other: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version.split(['-', '+']).next().unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect()
    };
    numbers(version) < numbers(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        for (other, expected) in
            [("0.10.0", true), ("1.0.0-rc.1", true), ("0.9.1", false), ("0.2.7", false), ("", false)]
        {
            assert_eq!(is_older("0.9.1", other), expected, "{other}");
        }
    }
}
