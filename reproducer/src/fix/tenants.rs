//! Stops users from making themselves members of any tenant.

use fixseal_scanner::database::model::{Name, Operation};

use super::columns::{Guard, guarding};
use super::policy_text::{listed, narrowed};
use super::{Change, Draft};
use crate::attempt::{Attempt, Caller};
use crate::bench::Bench;
use crate::catalogue::writes_of;
use crate::error::Result;
use crate::sql::mentions;
use crate::world::Person;

impl Bench {
    pub(super) fn draft_admission(&self, name: &Name, blamed: &[String], attacks: &[Attempt]) -> Result<Draft> {
        let (Some(hers), Some(roster)) = (self.world.row(name, Person::Alice), self.catalogue.roster(name)) else {
            return Ok(Draft::default());
        };
        let (table, members) = (roster.table, &roster.members);
        let mut culprits = self.culprits(table, blamed, attacks)?;
        let question = format!(
            "How should somebody come to be in {name}: by invitation, or added by an owner? Put that into {}.",
            listed(&culprits)
        );
        let mut draft = Draft {
            question,
            rightful: vec![self.insertion(Caller::Server, hers), self.reading(Caller::ALICE, hers)],
            ..Draft::default()
        };
        let carol = hers.with(&members.user_column, &Person::Carol.id());
        let adding = self.insertion(Caller::ALICE, &carol).aiming("add Carol to her tenant".to_owned());
        let adds_others = self.any_succeeds(std::slice::from_ref(&adding))?;
        draft.rightful.push(adding);
        draft.unchanged.push(self.updating(Caller::ALICE, hers)?);
        // A first member has only her own request to get in, unless a trigger has let her in.
        let founding =
            self.insertion(Caller::ALICE, hers).aiming("become the first member of her own tenant".to_owned());
        (if hers.found { &mut draft.welcome } else { &mut draft.rightful }).push(founding);

        let ([mut writer, _], mut sql, mut summary) = (self.writers(), String::new(), Vec::new());
        if attacks.iter().any(|it| it.operation == Operation::Insert) {
            let invitations = self.catalogue.invitations(&roster).map(|(it, _)| &it.name);
            if let Some(invitation) = invitations.and_then(|it| self.world.target(it))
                && self.any_succeeds(&[self.insertion(Caller::BOB, invitation)])?
            {
                draft.question +=
                    &format!(" Anybody can write an invitation in {}, so close that first.", invitation.table);
                return Ok(draft);
            }
            let admits = self.catalogue.schema.all_functions().any(|it| {
                let inserts = it.definition.to_lowercase().contains("insert") && mentions(&it.definition, &name.name);
                let redeems = invitations.is_none_or(|invitations| mentions(&it.definition, &invitations.name));
                let founds = members.tenant.as_ref().is_some_and(|(tenants, _)| {
                    writes_of(it).iter().any(|write| write.table == *tenants && write.operation == Operation::Insert)
                });
                it.security_definer && it.is_callable() && inserts && redeems && !founds
            });
            let is_invited = writer.unsealed().invitee(&roster).is_some();
            let has_other_way = invitations.is_none() && (adds_others || writer.unsealed().walk_in(&roster).is_some());
            if !(admits || is_invited || has_other_way) {
                draft.question += " People join by adding themselves, and nothing in the schema tells one who was asked to \
                                   from a stranger, so closing this alone would stop everybody from joining.";
                return Ok(draft);
            }
            let right = writer.rightful_in_roster(&roster, Operation::Insert);
            let rights = Operation::ALL.map(|it| if it == Operation::Insert { right.sql() } else { "true".to_owned() });
            culprits.retain(|it| it.applies("authenticated", Operation::Insert));
            sql.extend(culprits.iter().map(|it| narrowed(table, it, &rights)));
            summary.push(format!("Narrows {} on {name} to {}.", listed(&culprits), right.whom()));
            summary.extend(
                (!adds_others)
                    .then(|| "As before, users add only themselves: an owner cannot add somebody else.".to_owned()),
            );
        }
        if attacks.iter().any(|it| it.operation == Operation::Update) {
            sql += &guarding(&mut writer, table, &[Guard::fixed(&members.tenant_column)], None, false);
            summary.push(format!("Stops users changing {} in {name}.", members.tenant_column));
        }
        let summary = summary.join(" ") + " Check who is a member now.";
        draft.changes.push(Change { summary, sql: writer.finish(&sql) });
        Ok(draft)
    }
}
