//! `secret rule` and `secret session`.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use fixseal_vault::operations::{AddRule, ClearSession, GetSession, ListRules, RemoveRule, Sleep, Wake};
use fixseal_vault::{Action, Rule, Session};
use serde_json::json;

use super::access::Access;
use super::terminal::{Terminal, read_value};
use super::{TagArgs, view};

#[derive(clap::Subcommand)]
pub(super) enum RuleCommand {
    /// List the rules, in order of priority
    List,
    /// Guard the secrets that have these tags, or without tags, all
    Add {
        #[arg(value_parser = action_parser())]
        action: Action,
        #[command(flatten)]
        tags: TagArgs,
        /// For block_models: the models that may read. `*` at the end stands for any ending
        #[arg(long, value_name = "MODELS", value_delimiter = ',')]
        allow: Vec<String>,
        /// For notify: a mail address, a webhook's URL, or `-` to read that as a value is read
        #[arg(long, value_name = "ADDRESS")]
        to: Option<String>,
    },
    /// Remove a rule. Needs a person at a terminal
    Remove { id: i64 },
}

#[derive(clap::Subcommand)]
pub(super) enum SessionCommand {
    /// Show the session
    Status,
    /// Wake a session, or give it a new scope
    Wake {
        /// Only secrets with all these tags, as KEY=VALUE,KEY=VALUE. Each repeat adds others [default: all]
        #[arg(long, value_name = "TAGS")]
        scope: Vec<String>,
        /// It sleeps once it has been idle for so long
        #[arg(long, value_name = "MINUTES", default_value_t = Session::DEFAULT_MINUTES)]
        auto_sleep_minutes: u32,
    },
    /// Block all access until a session is woken
    Sleep,
    /// Go back to working without a session. Needs a person at a terminal
    Clear,
}

pub(super) async fn rule(command: RuleCommand, access: &Access<'_>) -> anyhow::Result<()> {
    let (verb, rule) = match command {
        RuleCommand::List => {
            let list = access.ask(ListRules {}).await?;
            return access.context.format.print(&list, || view::rules(&list.rules));
        }
        RuleCommand::Add { action, tags, allow, to } => {
            let to = match to {
                Some(dash) if dash == "-" => Some(read_value("The address to notify")?.expose().to_owned()),
                to => to,
            };
            ("Added", access.ask(AddRule(Rule { id: 0, action, tags: tags.parse()?, models: allow, to })).await?)
        }
        RuleCommand::Remove { id } => ("Removed", access.ask(RemoveRule { id }).await?),
    };
    let words = || view::line(&format!("{verb} rule {}: {}.", rule.id, rule.summary()));
    access.context.format.print(&json!({ "rule": rule }), words)
}

pub(super) async fn session(command: SessionCommand, access: &Access<'_>) -> anyhow::Result<()> {
    let session = match command {
        SessionCommand::Status => access.ask(GetSession {}).await?,
        SessionCommand::Wake { scope, auto_sleep_minutes } => {
            let scope = scope.iter().map(|tags| tags.parse()).collect::<Result<_, _>>()?;
            let wake = Wake { scope, auto_sleep_minutes: Some(auto_sleep_minutes) };
            // The person is asked where there is one, as over MCP.
            let is_acknowledged = access.acknowledges() || Terminal::open().is_none();
            access.converse(is_acknowledged, async |consent| access.secrets.ask(wake.clone(), consent).await).await?
        }
        SessionCommand::Sleep => access.ask(Sleep::default()).await?,
        SessionCommand::Clear => access.ask(ClearSession::default()).await?,
    };
    access.context.format.print(&json!({ "session": session }), || view::line(&view::session(&session)))
}

fn action_parser() -> impl TypedValueParser<Value = Action> {
    const WITH_DASHES: [&str; 5] =
        ["block-always", "require-session", "block-models", "require-confirmation", "notify"];
    let choices =
        Action::ALL.into_iter().zip(WITH_DASHES).map(|(action, alias)| PossibleValue::new(action.name()).alias(alias));
    let named =
        |name: String| Action::ALL.into_iter().find(|it| it.name() == name.replace('-', "_")).ok_or("no such rule");
    PossibleValuesParser::new(choices).try_map(named)
}
