//! `fixseal proof`: list, show, check and replay.

use std::path::{Path, PathBuf};

use console::style;
use fixseal_job::Failure;
use fixseal_orchestrator::{Answer, Check, Destination, Difference, Error, Expectation, StoredProof};
use fixseal_project::{Project, Tree};
use fixseal_proof::{Outcome, PublicKey};
use serde_json::json;

use super::key::read_public_key;
use super::prove::{Standard, carry_out};
use super::secret::grant::GrantArgs;
use crate::context::Context;
use crate::output::Reply;
use crate::view::proof as view;
use crate::view::style::{inert_line, warn};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the project's proofs, newest first
    List,
    /// Print a proof
    Show(Target),
    /// Check the signature and compute the verdict again, offline
    Check {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        standard: Standard,
        /// The patched project must be this folder's working tree, or this commit
        #[arg(long, value_name = "DIR|REF")]
        tree: Option<String>,
    },
    /// Check the signature, run the proof again and compare the outcomes
    Replay {
        #[command(flatten)]
        target: Target,
        /// Write the replay's own proof to this folder [default: .audit/proofs/ID]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        grant: GrantArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// A proof's folder, or the id of one of the project's [default: the newest]
    #[arg(value_name = "FOLDER|ID")]
    proof: Option<String>,
    /// Trust only this public key [default: this machine's keys and those given to `key trust`]
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
}

impl Target {
    /// The outer error is about finding the proof, and the inner one about reading it.
    fn open(&self, context: &Context) -> anyhow::Result<Result<StoredProof, Error>> {
        let Some(name) = &self.proof else {
            let newest = StoredProof::folders(&context.project()?)?.into_iter().next();
            let none =
                || Failure::new("unknown_proof", "this project has no proofs yet; make one with `fixseal prove`");
            return Ok(StoredProof::open(&newest.ok_or_else(none)?));
        };
        let path = context.input(Path::new(name));
        Ok(if path.exists() || name.is_empty() {
            StoredProof::open(&path)
        } else {
            StoredProof::by_id(&context.project()?, name)
        })
    }

    fn trusted(&self, context: &Context) -> anyhow::Result<Vec<PublicKey>> {
        if self.key.is_empty() {
            return Ok(context.home()?.trusted_keys()?);
        }
        self.key.iter().map(|path| read_public_key(&context.input(path))).collect()
    }
}

pub(crate) async fn run(command: Command, context: &Context) -> anyhow::Result<Reply> {
    match command {
        Command::List => list(context),
        Command::Show(target) => show(&target, context),
        Command::Check { target, standard, tree } => check(&target, &standard, tree.as_deref(), context),
        Command::Replay { target, out, grant } => replay(&target, out.as_deref(), &grant, context).await,
    }
}

fn list(context: &Context) -> anyhow::Result<Reply> {
    let trusted = context.home()?.trusted_keys()?;
    let (mut rows, mut text) = (Vec::new(), String::new());
    for folder in StoredProof::folders(&context.project()?)? {
        let Ok(proof) = StoredProof::open(&folder).inspect_err(|error| warn(&error.to_string())) else { continue };
        let (record, is_trusted) = (&proof.record, proof.verify(&trusted).is_ok());
        let fix = record.evidence.change.fix_files.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let doubt = if is_trusted { String::new() } else { format!("{}  ", style("(unverified)").red()) };
        let fix = console::truncate_str(&inert_line(&fix), 60, "…").into_owned();
        let caveats: Vec<_> = record.judgement.caveats.iter().map(|caveat| caveat.kind).collect();
        let doubt =
            doubt + &record.refusal.as_ref().map_or(String::new(), |_| format!("{}  ", style("(refused)").red()));
        let doubt = doubt + &caveats.iter().map(|kind| format!("{}  ", style(kind).yellow())).collect::<String>();
        text += &format!("{}  {:14}  {doubt}{fix}\n", inert_line(&record.id), view::verdict(record.judgement.verdict));
        rows.push(json!({
            "proof_id": record.id, "created_at": record.created_at, "verdict": record.judgement.verdict,
            "reason": record.judgement.reason, "caveats": record.judgement.caveats, "accepted": record.is_accepted(),
            "trusted": is_trusted, "proof": folder.to_string_lossy(),
        }));
    }
    let none = "This project has no proofs yet. Make one with `fixseal prove`.\n";
    context.format.print(&json!({ "proofs": rows }), || if text.is_empty() { none.to_owned() } else { text })?;
    Ok(Reply::Yes)
}

fn show(target: &Target, context: &Context) -> anyhow::Result<Reply> {
    let proof = target.open(context)??;
    let verified = proof.verify(&target.trusted(context)?);
    if let Err(error) = &verified {
        warn(&format!("{error}; what follows is only what it claims"));
    }
    let answer = Answer::of(&proof);
    let mut value = serde_json::to_value(&answer)?;
    value["trusted"] = verified.is_ok().into();
    value["record"] = serde_json::to_value(&proof.record)?;
    let signature = if verified.is_ok() { "trusted" } else { "NOT VERIFIED" };
    context.format.print(&value, || view::particulars(&proof, signature) + &view::answer(&answer))?;
    Ok(Reply::Yes)
}

fn check(target: &Target, standard: &Standard, tree: Option<&str>, context: &Context) -> anyhow::Result<Reply> {
    let (trusted, policy) = (target.trusted(context)?, standard.policy(context)?);
    let check = match target.open(context)? {
        Ok(proof) => {
            let tree = tree.map(|tree| given_tree(tree, &proof, context)).transpose()?;
            proof.check(&Expectation { trusted, policy, require: standard.requirement(), tree })
        }
        Err(error) => Check::of_unreadable(error)?,
    };
    context.format.print(&check, || {
        let judged = check.judgement.iter().map(|judgement| view::headline(judgement) + &view::caveats(judgement));
        let last = match (&check.problem, &check.key_id) {
            (Some(problem), _) => format!("{} {}", style("rejected:").red().bold(), inert_line(problem)),
            (None, key) => {
                let remark = if check.ephemeral_key { ", an ephemeral key that vouches for nobody" } else { "" };
                format!(
                    "{} signed by {}{remark}",
                    style("accepted:").green().bold(),
                    key.as_deref().unwrap_or_default()
                )
            }
        };
        format!("{}{last}\n", judged.collect::<String>())
    })?;
    Ok(check.valid.into())
}

fn given_tree(name: &str, proof: &StoredProof, context: &Context) -> anyhow::Result<Tree> {
    let folder = context.input(Path::new(name));
    if folder.is_dir() {
        return Ok(proof.working_tree(&Project::open(&folder)?)?);
    }
    let project = context.project()?;
    Ok(project.tree_at(&project.resolve(name)?)?)
}

async fn replay(target: &Target, out: Option<&Path>, grant: &GrantArgs, context: &Context) -> anyhow::Result<Reply> {
    let (project, original) = (context.project()?, target.open(context)??);
    let plan = original.replay_plan(&project, &target.trusted(context)?, &context.home()?.settings()?)?;
    let destination = out.map_or(Destination::Project(&project), Destination::Folder);
    let replayed = carry_out(plan, grant.secrets(context).await?, &destination, context).await?;
    let (answer, replay) = (Answer::of(&replayed), original.compare(&replayed.record));

    let mut value = serde_json::to_value(&answer)?;
    value["replay"] = serde_json::to_value(&replay)?;
    context.format.print(&value, || {
        let outcome = |outcome: Option<Outcome>| outcome.map_or("absent".to_owned(), |outcome| outcome.to_string());
        let differences = replay.differences.iter().map(|Difference { test, stage, recorded, replayed }| {
            format!("  {} ({stage}): {} then, {} now\n", inert_line(test), outcome(*recorded), outcome(*replayed))
        });
        let summary = if replay.matches { "the same verdict and outcomes as" } else { "DIFFERS from" };
        let of = format!("{} ({})", inert_line(&replay.of), replay.recorded_verdict);
        format!(
            "{}{} {summary} {of}\n{}",
            view::answer(&answer),
            style("replay:").bold(),
            differences.collect::<String>()
        )
    })?;
    Ok((replay.matches && answer.accepted).into())
}
