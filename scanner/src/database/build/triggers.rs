//! Triggers on tables and views, and event triggers.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, SchemaBuilder, missing, operation, taken};
use crate::database::model::{Expr, Name, Step, Timing, Trigger};
use crate::database::parse::{Node, lower_expr};

impl SchemaBuilder {
    fn called_function(&self, node: &SyntaxNode) -> Name {
        let mut call = node.child(K::CALL_EXPR).map_or(Expr::Null, |call| lower_expr(&call));
        self.bind(&mut call);
        if let Expr::Call { function, .. } = call { function } else { Name::default() }
    }

    pub(super) fn create_trigger(&mut self, node: &SyntaxNode) -> Outcome {
        let events = node.child(K::TRIGGER_EVENT_LIST).unwrap_or_else(|| node.clone());
        let trigger = Trigger {
            name: node.identifier_of(K::TRIGGER).unwrap_or_default(),
            timing: match (node.has(K::TIMING_BEFORE), node.has(K::TIMING_AFTER)) {
                (true, _) => Timing::Before,
                (_, true) => Timing::After,
                _ => Timing::InsteadOf,
            },
            events: events.children().filter_map(|event| operation(&event)).collect(),
            columns: events.identifiers_of(K::COLUMN_NAME_REF),
            for_each_row: node.has(K::FOR_EACH_ROW),
            when: self.condition(node, K::WHEN_CONDITION).map(|sql| sql.expr),
            function: self.called_function(node),
            enabled: true,
            origin: self.origin.clone(),
        };
        let subject = self.subject(node);
        if let Some(view) = self.schema.views.get_mut(&subject).filter(|_| trigger.timing == Timing::InsteadOf) {
            view.intercepted.extend(&trigger.events);
        }
        let Some(table) = self.table_to_change(&subject) else { return Ok(()) };
        if table.triggers.iter().any(|it| it.name == trigger.name) && !node.has(K::OR_REPLACE) {
            return taken(node, format!("the trigger {} on {}", trigger.name, table.name));
        }
        table.triggers.retain(|it| it.name != trigger.name);
        table.triggers.push(trigger);
        // Triggers fire in the order of their names.
        table.triggers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    pub(super) fn change_trigger(&mut self, node: &SyntaxNode) -> Outcome {
        let (name, subject) = (node.identifier_of(K::TRIGGER_REF).unwrap_or_default(), self.subject(node));
        let Some(table) = self.schema.tables.get_mut(&subject) else { return Ok(()) };
        match (table.triggers.iter().position(|trigger| trigger.name == name), node.identifier_of(K::TRIGGER)) {
            (None, _) => return missing(node, format!("the trigger {name} on {subject}")),
            (Some(index), Some(new)) => table.triggers[index].name = new,
            (Some(index), None) if node.kind() == K::DROP_TRIGGER => drop(table.triggers.remove(index)),
            (Some(_), None) => {}
        }
        Ok(())
    }

    /// Recognises the event trigger that Supabase offers for turning row-level security on in new tables.
    pub(super) fn create_event_trigger(&mut self, node: &SyntaxNode) -> Outcome {
        let body = self.schema.callee(&self.called_function(node), 0).and_then(|function| function.body.as_deref());
        let enables =
            |it: &Expr| matches!(it, Expr::Text(sql) if sql.to_lowercase().contains("enable row level security"));
        self.secures_new_tables |= Step::flatten(body.unwrap_or_default())
            .iter()
            .any(|step| matches!(step, Step::Execute { sql, .. } if sql.descendants().any(enables)));
        Ok(())
    }
}
