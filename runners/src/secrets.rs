//! The secrets that the user has granted to a proof's download, for a private registry.

use std::fs::File;
use std::io::Seek;

use base64::prelude::{BASE64_STANDARD, Engine};
use fixseal_project::Tree;
use fixseal_vault::{Masker, Needles, Opened, leaks};

use crate::own_files::put;
use crate::toolchain::{SHIPPED, Variables};
use crate::{Error, Setup};

/// PyPI's convention. Registries that take a token as the password accept any name.
const TOKEN_USER: &str = "__token__";

/// They are no part of a [`Setup`], so no project can ask for one and no proof records one.
pub struct DownloadSecrets {
    secrets: Vec<Opened>,
    needles: Needles,
}

impl Default for DownloadSecrets {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl DownloadSecrets {
    pub fn new(secrets: Vec<Opened>) -> Self {
        Self { needles: Needles::for_output(&secrets), secrets }
    }

    /// A project chooses its registries, so a secret is never a variable that its settings could name. It is either a
    /// registry's whole URL, or a login that the package manager shows only to the secret's domain.
    pub(crate) fn hand_over(
        &self,
        registry_variables: &[&str],
        variables: &mut Variables,
        files: &mut Tree,
    ) -> Result<(), Error> {
        let (mut npmrc, mut netrc) = (String::new(), String::new());
        for Opened { secret, value } in &self.secrets {
            let (name, value) = (secret.name.clone(), value.expose().trim());
            if registry_variables.contains(&name.as_str()) {
                variables.insert(name, value.to_owned());
                continue;
            }
            let Some(domain) = &secret.domain else {
                let others =
                    registry_variables.iter().map(|variable| format!(", or be {variable}")).collect::<String>();
                return Err(Error::Secret { name, problem: format!("must have the registry as its domain{others}") });
            };
            if value.contains(|c: char| !c.is_ascii_graphic() || "\"'#;\\$".contains(c)) {
                return Err(Error::Secret {
                    name,
                    problem: "is no token that a registry's settings can hold".to_owned(),
                });
            }
            let (user, password) = value.split_once(':').unwrap_or((TOKEN_USER, value));
            netrc += &format!("machine {} login {user} password {password}\n", domain.host());
            npmrc += &match user {
                TOKEN_USER => format!("//{domain}/:_authToken={password}\n"),
                _ => format!("//{domain}/:_auth={}\n", BASE64_STANDARD.encode(value)),
            };
        }
        for (variable, file, text) in [("NPM_CONFIG_USERCONFIG", "npmrc", npmrc), ("NETRC", "netrc", netrc)] {
            if !text.is_empty() {
                put(files, file, text);
                variables.insert(variable.to_owned(), format!("{SHIPPED}/{file}"));
            }
        }
        Ok(())
    }

    /// The download runs the image's own programs, with the network.
    pub(crate) fn require_image_of_the_users(&self, setup: &Setup) -> Result<(), Error> {
        let problem = "is not given to an image that fixseal.toml chose; if you trust it, name it with --image";
        match self.secrets.first().filter(|_| setup.environment.image.is_some()) {
            Some(opened) => Err(Error::Secret { name: opened.secret.name.clone(), problem: problem.to_owned() }),
            None => Ok(()),
        }
    }

    pub(crate) fn masker(&self) -> Masker<'_> {
        Masker::new(&self.needles)
    }

    /// A package manager may write a registry's URL into a lock file, and the next step runs the dependencies' code.
    pub(crate) fn require_absent_from(&self, deps: &mut File) -> Result<(), Error> {
        if self.secrets.is_empty() {
            return Ok(());
        }
        if let Some(name) = leaks::first_in(&*deps, &self.needles)? {
            let problem = "was found among the downloaded files, so no image was made; store a token with the \
                           registry's domain in place of a URL";
            return Err(Error::Secret { name: name.to_owned(), problem: problem.to_owned() });
        }
        Ok(deps.rewind()?)
    }
}
