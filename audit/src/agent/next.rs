//! What an agent should do about a finding. Every answer takes its advice from here, so that none contradicts another.

use crate::{Finding, Status};

impl Finding {
    /// Names the MCP tool, and the command that does the same.
    pub fn next_step(&self) -> String {
        let id = self.finding_id;
        let reason = format!("the context of the `reason` stage (audit_get_context, or `fixseal context {id}`)");
        let fix = format!("the context of the `fix` stage (audit_get_context, or `fixseal context {id} --stage fix`)");
        let prove = format!("(audit_verify_finding, or `fixseal prove --finding {id}`)");
        let Some(saved) = self.fix.as_ref().filter(|_| self.status != Status::Suppressed) else {
            return match self.status {
                Status::Suppressed if self.suppression.is_some() => {
                    format!("fixseal.toml suppresses {id}, and only the user may change that. There is nothing to do.")
                }
                Status::Suppressed => {
                    format!("{id} is suppressed by a verdict, and no longer counts. Tell the user why.")
                }
                _ if self.category == crate::Category::Secrets => format!(
                    "{id} is a secret that is written out. Do not read it. Run `fixseal fix {id}`, which stores it in the \
                     vault, and tell the user to rotate it."
                ),
                Status::Open => format!("{id} is open. To judge it, get {reason}."),
                Status::Unverified => format!(
                    "{id} is unverified and still counts. Read more of the project or ask the user, and record a new \
                     verdict (audit_record_verdict, or `fixseal verdict`) only if you learn more."
                ),
                _ if self.decision.is_some() => {
                    format!("{id} is confirmed. Settle the question in `decision` with the user, and then get {fix}.")
                }
                _ => format!("{id} is confirmed. Get {fix}."),
            };
        };
        match self.status {
            Status::Verified if self.active => format!(
                "{id} has a verified fix, but the project has the hole until that is applied. Show the fix to the user. \
                 If they want it, call audit_propose_fix with only `finding_id` and `apply: true`, or run \
                 `fixseal fix {id} --apply`."
            ),
            Status::Verified if self.database.is_some() => format!(
                "{id} is done: the project has its verified fix. Tell the user that the live database has the hole \
                 until the new migration is applied to it."
            ),
            Status::Verified => format!("{id} is done: the project has its verified fix."),
            _ if saved.edited && self.active => {
                format!(
                    "The applied fix of {id} has changed since the last scan. Scan again (audit_scan, or `fixseal scan`)."
                )
            }
            _ if saved.edited => format!(
                "{id} no longer counts, but its fix was edited after it was applied, so no proof covers it. Tell the \
                 user. The change can be proven as it now is (audit_prove_patch with `base`, or `fixseal prove --base`)."
            ),
            _ if saved.lapsed && !self.active => format!(
                "The project has the fix of {id}, but its proof has lapsed. Once the other fixes are applied, prove it \
                 again {prove}."
            ),
            _ if saved.lapsed => format!("The proof of {id} has lapsed. Prove the fix again {prove}."),
            _ if saved.problem.is_some() => {
                format!("The fix of {id} was refused, and `fix.problem` says why. To write a better one, get {fix}.")
            }
            _ => format!("Prove the fix of {id} {prove}."),
        }
    }
}
