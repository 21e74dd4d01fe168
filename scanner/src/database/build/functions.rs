//! `CREATE`, `ALTER` and `DROP` of functions and procedures.

use std::collections::BTreeSet;

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, Problem, SchemaBuilder, missing, setting, taken};
use crate::database::model::{Argument, Function, Name, ObjectKind};
use crate::database::parse::{Node, plpgsql_body, routine_body, sql_body};

impl SchemaBuilder {
    pub(super) fn create_function(&mut self, node: &SyntaxNode) -> Outcome {
        let name = self.placed(node.path());
        let returns = node.child(K::RET_TYPE);
        let returned_type = returns.as_ref().and_then(Node::type_child);
        let table = returns.as_ref().and_then(|it| it.child(K::RETURN_TABLE_ARG_LIST));
        let is_output = |it: &SyntaxNode| it.has(K::PARAM_OUT) || it.has(K::PARAM_IN_OUT);
        let outputs = parameters(node).filter(is_output).filter_map(|it| it.identifier_of(K::PARAM_NAME));
        let mut function = Function {
            name: name.clone(),
            arguments: self.arguments(node),
            outputs: outputs.chain(table.iter().flat_map(|it| it.identifiers_of(K::COLUMN_NAME))).collect(),
            returns: returned_type.as_ref().map_or("record".to_owned(), |it| self.type_name(it)),
            returns_set: table.is_some() || returned_type.is_some_and(|it| it.has(K::SETOF_KW)),
            language: "sql".to_owned(),
            procedure: node.kind() == K::CREATE_PROCEDURE,
            grants: self.default_grants(&name, ObjectKind::Function),
            definition: node.to_string(),
            origin: self.origin.clone(),
            ..Function::default()
        };
        apply_options(&mut function, node);
        let outcome = read_body(&mut function, node);
        let overloads = self.schema.functions.entry(name.clone()).or_default();
        match overloads.iter_mut().find(|it| it.argument_types() == function.argument_types()) {
            Some(old) if node.has(K::OR_REPLACE) => {
                *old = Function { grants: std::mem::take(&mut old.grants), ..function }
            }
            Some(_) => return taken(node, format!("the function {name}")),
            None => overloads.push(function),
        }
        outcome
    }

    fn arguments(&self, node: &SyntaxNode) -> Vec<Argument> {
        let argument = |(index, parameter): (usize, SyntaxNode)| Argument {
            name: parameter.identifier_of(K::PARAM_NAME).unwrap_or_else(|| format!("${}", index + 1)),
            data_type: parameter.type_child().map(|it| self.argument_type(&it)).unwrap_or_default(),
            default: parameter.child(K::PARAM_DEFAULT).and_then(|default| default.first_expr()),
        };
        parameters(node).filter(|it| !it.has(K::PARAM_OUT)).enumerate().map(argument).collect()
    }

    fn argument_type(&self, node: &SyntaxNode) -> String {
        let Name { schema: table, name: column } = node.path();
        let table =
            self.schema.tables.get(&self.placed(Name::new("", &table))).filter(|_| node.kind() == K::PERCENT_TYPE);
        table.and_then(|it| it.column(&column)).map_or_else(|| self.type_name(node), |it| it.data_type.clone())
    }

    /// The function that a signature names, by its place among the overloads.
    pub(super) fn overload(&self, signature: &SyntaxNode) -> (Name, Option<usize>) {
        let name = self.existing(signature);
        let bare = |it: &Argument| it.data_type.rsplit('.').next().unwrap_or_default().to_owned();
        let wanted: Vec<String> = self.arguments(signature).iter().map(bare).collect();
        let fits =
            |it: &Function| !signature.has(K::PARAM_LIST) || it.arguments.iter().map(bare).eq(wanted.iter().cloned());
        let index = self.schema.functions.get(&name).and_then(|overloads| overloads.iter().position(fits));
        (name, index)
    }

    pub(super) fn alter_function(&mut self, node: &SyntaxNode) -> Outcome {
        let Some(signature) = signatures(node).pop() else { return Ok(()) };
        let (name, index) = self.overload(&signature);
        let Some(index) = index else { return no_function(node, &name) };
        if let Some(new) = node.children().find_map(|action| Self::renamed(&name, &action)) {
            self.rename_function(&name, index, &new);
        } else if let Some(function) = self.schema.functions.get_mut(&name).map(|overloads| &mut overloads[index]) {
            let was_definer = function.security_definer;
            apply_options(function, node);
            if function.security_definer && !was_definer {
                function.origin = self.origin.clone();
            }
        }
        Ok(())
    }

    fn remove_function(&mut self, name: &Name, index: usize) -> Option<Function> {
        let overloads = self.schema.functions.get_mut(name)?;
        let function = overloads.remove(index);
        if overloads.is_empty() {
            self.schema.functions.remove(name);
        }
        Some(function)
    }

    pub(super) fn rename_function(&mut self, old: &Name, index: usize, new: &Name) {
        let function = self.remove_function(old, index).map(|it| Function { name: new.clone(), ..it });
        self.schema.functions.entry(new.clone()).or_default().extend(function);
        if !self.schema.functions.contains_key(old) {
            self.follow_rename(old, new);
        }
    }

    pub(super) fn drop_functions(&mut self, node: &SyntaxNode) -> Outcome {
        let (mut outcome, mut dropped) = (Ok(()), BTreeSet::new());
        for signature in signatures(node) {
            let (name, index) = self.overload(&signature);
            match index.and_then(|index| self.remove_function(&name, index)) {
                None => outcome = no_function(node, &name),
                Some(_) if self.schema.functions.contains_key(&name) => {}
                Some(_) => drop(dropped.insert(name)),
            }
        }
        if node.has(K::CASCADE) {
            self.drop_dependents(dropped);
        }
        outcome
    }
}

pub(super) fn no_function(node: &SyntaxNode, name: &Name) -> Outcome {
    if name.is_platform() { Ok(()) } else { missing(node, format!("the function {name} with these arguments")) }
}

pub(super) fn signatures(node: &SyntaxNode) -> Vec<SyntaxNode> {
    node.descendants().filter(|it| matches!(it.kind(), K::FUNCTION_SIG | K::ROUTINE_SIG | K::PROCEDURE_SIG)).collect()
}

fn parameters(node: &SyntaxNode) -> impl Iterator<Item = SyntaxNode> {
    node.items(K::PARAM_LIST).filter(|it| it.kind() == K::PARAM)
}

fn apply_options(function: &mut Function, node: &SyntaxNode) {
    for option in node.items(K::FUNC_OPTION_LIST) {
        match option.kind() {
            K::SECURITY_DEFINER_FUNC_OPTION => function.security_definer = true,
            K::SECURITY_INVOKER_FUNC_OPTION => function.security_definer = false,
            K::SET_FUNC_OPTION => {
                function.search_path = setting(&option, "search_path").or(function.search_path.take())
            }
            K::LANGUAGE_FUNC_OPTION => {
                function.language =
                    option.identifier_of(K::LANGUAGE_REF).or(option.string()).unwrap_or_default().to_lowercase();
            }
            _ => {}
        }
    }
}

fn read_body(function: &mut Function, node: &SyntaxNode) -> Outcome {
    let text = node.find(K::AS_FUNC_OPTION).and_then(|option| option.string()).unwrap_or_default();
    let standard = node.children().find(|it| matches!(it.kind(), K::RETURN_STMT | K::ATOMIC_BODY));
    let body = match (standard, function.language.as_str()) {
        (Some(body), _) => Ok(routine_body(&body)),
        (None, _) if text.is_empty() => return Err(Problem::Invalid("the function has no body")),
        (None, "sql") => sql_body(&text),
        (None, "plpgsql") => plpgsql_body(&text),
        (None, _) if !function.security_definer || function.name.is_platform() => return Ok(()),
        (None, language) => return Err(Problem::Language(function.name.clone(), language.to_owned())),
    };
    function.body = Some(body.map_err(|error| Problem::UnreadableBody(function.name.clone(), error))?);
    Ok(())
}
