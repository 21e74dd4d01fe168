//! The options by which the user gives a proof's download secrets.

use fixseal_orchestrator::DownloadSecrets;
use fixseal_vault::Way;

use super::access::{Access, ClaimArgs};
use crate::context::Context;
use crate::failure::Usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Vault")]
pub(crate) struct GrantArgs {
    /// Give this secret to the download of dependencies, for a private registry. May be repeated
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// Tells secrets of one name apart
    #[arg(long, value_name = "KEY=VALUE", requires = "secret")]
    secret_tag: Vec<String>,
    #[command(flatten)]
    claims: ClaimArgs,
}

impl GrantArgs {
    pub(crate) async fn secrets(&self, context: &Context) -> anyhow::Result<DownloadSecrets> {
        if self.secret.is_empty() {
            return Ok(DownloadSecrets::default());
        }
        if context.server().is_some() {
            return Err(Usage("--secret is for a proof that runs on this machine; add --server ''".to_owned()).into());
        }
        let (access, project) = (Access::at(&None.into(), &self.claims, context).await?, context.project()?);
        let (tags, folder) = (self.secret_tag.join(",").parse()?, project.root().to_string_lossy());
        Ok(DownloadSecrets::new(access.read(Way::Download, &self.secret, tags, &folder).await?.secrets))
    }
}
