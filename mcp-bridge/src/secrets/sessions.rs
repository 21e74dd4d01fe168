//! The tools about the session, the rules and the vault itself.

use fixseal_vault::Tags;
use fixseal_vault::operations::{GetSession, GetStatus, ListRules, Sleep, Wake};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::desk::Errand;
use super::{TagMap, VaultTool};
use crate::answer::value;
use crate::error::Result;
use crate::message::VERSION;
use crate::tool::Effect;

/// Wakes a session, in which only the secrets in its scope can be used. The user is asked if the client can do that;
/// if not, ask them yourself first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct WakeSession {
    /// A secret must have all the tags of one of these maps. Without any, every secret is in scope.
    #[schemars(with = "Option<Vec<TagMap>>")]
    scope: Option<Vec<Tags>>,
    /// It sleeps once it has been idle for so long. The default is 120.
    auto_sleep_minutes: Option<u32>,
}

/// Blocks all access to secrets until a session is woken, and removes this server's file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SleepSession {}

/// Tells whether a session is awake, for which tags, and until when.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SessionStatus {}

/// Ends the work with secrets: removes this server's file, and puts the session to sleep.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Byebye {}

/// Gives the vault's counts, limits and versions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetVaultStatus {}

/// Lists the access rules, in order of priority. Only the user can change them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetActiveRules {}

impl VaultTool for WakeSession {
    const NAME: &str = "wake-session";
    const TITLE: &str = "Wake a session";

    async fn run(self, errand: &Errand<'_>) -> Result<Value> {
        let wake = Wake { scope: self.scope.unwrap_or_default(), auto_sleep_minutes: self.auto_sleep_minutes };
        Ok(json!({"session": errand.ask_as(wake, None, true).await?}))
    }
}

impl VaultTool for SleepSession {
    const NAME: &str = "sleep-session";
    const TITLE: &str = "Put the session to sleep";

    async fn run(self, errand: &Errand<'_>) -> Result<Value> {
        sleep(errand).await
    }
}

impl VaultTool for Byebye {
    const NAME: &str = "byebye";
    const TITLE: &str = "End the work with secrets";

    async fn run(self, errand: &Errand<'_>) -> Result<Value> {
        sleep(errand).await
    }
}

impl VaultTool for SessionStatus {
    const NAME: &str = "session-status";
    const TITLE: &str = "Show the session";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, errand: &Errand<'_>) -> Result<Value> {
        Ok(json!({"session": errand.ask(GetSession {}).await?}))
    }
}

impl VaultTool for GetVaultStatus {
    const NAME: &str = "get-status";
    const TITLE: &str = "Show the vault's status";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, errand: &Errand<'_>) -> Result<Value> {
        let mut answer = value(&errand.ask(GetStatus {}).await?);
        (answer["server"], answer["client_version"]) = (json!(errand.secrets().await?.server_url()), VERSION.into());
        Ok(answer)
    }
}

impl VaultTool for GetActiveRules {
    const NAME: &str = "get-active-rules";
    const TITLE: &str = "List the access rules";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, errand: &Errand<'_>) -> Result<Value> {
        Ok(value(&errand.ask(ListRules {}).await?))
    }
}

async fn sleep(errand: &Errand<'_>) -> Result<Value> {
    errand.clean_up();
    let next = "No secret can be used until wake-session is called.";
    Ok(json!({"session": errand.ask(Sleep::default()).await?, "next": next}))
}
