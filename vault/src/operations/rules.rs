//! Reading and editing the rules. Anyone with the vault's files may tighten them; only the person loosens them.

use serde::{Deserialize, Serialize};

use super::{MAX_RULES, Operation};
use crate::caller::claim;
use crate::error::usage;
use crate::notice::check_target;
use crate::{Action, Caller, Error, Result, Rule, Vault, Witness};

const MAX_MODELS: usize = 50;
const MAX_TARGET_BYTES: usize = 2000;

#[derive(Clone, Serialize, Deserialize)]
pub struct ListRules {}

#[derive(Clone, Serialize, Deserialize)]
pub struct AddRule(pub Rule);

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveRule {
    pub id: i64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rules {
    /// In order of priority.
    pub rules: Vec<Rule>,
}

impl Operation for ListRules {
    type Answer = Rules;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Rules> {
        vault.visit(caller, "rules", |visit| Ok(Rules { rules: visit.db.rules()?.iter().map(Rule::public).collect() }))
    }
}

impl Operation for AddRule {
    type Answer = Rule;

    /// A secret must pass every rule that guards it, so a new one never loosens another.
    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Rule> {
        vault.visit(caller, "add_rule", |visit| {
            caller.require_admin("add a rule")?;
            let models = self.0.models.iter().map(|model| claim(model)).filter(|model| !model.is_empty()).collect();
            let to = self.0.to.as_deref().map(str::trim).filter(|to| !to.is_empty()).map(str::to_owned);
            let mut rule = Rule { models, to, ..self.0 };
            if (rule.action == Action::BlockModels) == rule.models.is_empty() || rule.models.len() > MAX_MODELS {
                return usage(format!(
                    "a block_models rule, and no other, lists 1 to {MAX_MODELS} models that may read"
                ));
            }
            match (rule.action, &rule.to) {
                (Action::Notify, to) => {
                    let to = to.as_deref().filter(|to| to.len() <= MAX_TARGET_BYTES);
                    check_target(to.unwrap_or_default(), &vault.home.settings()?.vault)?;
                }
                (_, Some(_)) => return usage("only a notify rule has an address to notify"),
                (_, None) => {}
            }
            let rules = visit.db.rules()?;
            if let Some(same) = rules.iter().find(|other| **other == Rule { id: other.id, ..rule.clone() }) {
                return Ok(same.public());
            }
            if rules.len() >= MAX_RULES {
                return usage(format!("a vault has at most {MAX_RULES} rules"));
            }
            rule.id = visit.db.add_rule(&rule)?;
            visit.note_event(format!("rule {}: {}", rule.id, rule.summary()));
            Ok(rule.public())
        })
    }
}

impl Operation for RemoveRule {
    type Answer = Rule;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Rule> {
        vault.visit(caller, "remove_rule", |visit| {
            let rule = visit.db.rules()?.into_iter().find(|rule| rule.id == self.id).ok_or(Error::Unknown("rule"))?;
            visit.note_event(format!("rule {}: {}", rule.id, rule.summary()));
            visit.require(Witness::InPerson, &format!("remove rule {} ({})", rule.id, rule.summary()))?;
            visit.db.remove_rule(rule.id).map(|()| rule.public())
        })
    }
}
