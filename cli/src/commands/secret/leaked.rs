//! `fixseal fix` for a key that is written out.

use fixseal_audit::{Report, WrittenSecret};
use fixseal_vault::operations::KeepLeaked;

use super::access::{Access, ClaimArgs};
use crate::context::Context;
use crate::remote::ServerArg;

/// Stores each value, and notes in the report what the user must do.
pub(crate) async fn keep(
    report: &mut Report,
    secrets: Vec<WrittenSecret>,
    server: &ServerArg,
    context: &Context,
) -> anyhow::Result<()> {
    let access = Access::at(server, &ClaimArgs::default(), context).await?;
    for (finding, WrittenSecret { name, value }) in report.findings.iter().cycle().zip(secrets) {
        let (file, line) = (finding.location.file.clone(), finding.location.line as usize);
        report.notes.push(access.ask(KeepLeaked { name, value: value.into(), file, line }).await?.advice);
    }
    Ok(())
}
