//! The bodies of PL/pgSQL functions and `DO` blocks.

use squawk_lexer::{TokenKind, tokenize};
use squawk_syntax::ast::{self, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::body::{lower_statement, one_row, yielding_last};
use super::expr::{call, not, operation, small_copy};
use super::query::source;
use super::{Node, ParseError, guarded, is_query, limits, lower_query};
use crate::database::model::{Expr, Query, Relation, Select, Step, Target};

pub(crate) fn plpgsql_body(text: &str) -> Result<Vec<Step>, ParseError> {
    limits::check_text(text)?;
    let (text, intos) = without_into_clauses(text);
    // The parser reads PL/pgSQL only inside a statement.
    let wrapped = format!("do '{}'", text.replace('\'', "''"));
    let body =
        guarded(|| ast::Do::cast(squawk_syntax::SourceFile::parse(&wrapped).syntax_node().first_child()?)?.plpgsql())?;
    let body = body.ok_or_else(|| ParseError::Syntax("no block".to_owned()))?;
    limits::check_tree(&body.syntax())?;
    if let Some(error) = guarded(|| body.errors())?.first() {
        return Err(ParseError::Syntax(error.message().to_owned()));
    }
    Ok(Lowering { intos }.steps(&body.syntax()))
}

/// Blanks out each `INTO target, ...`, which PL/pgSQL allows almost anywhere in a statement and takes out before it
/// parses the rest. Returns the targets by their offset. Also blanks out a repeated `DECLARE`, which means nothing.
fn without_into_clauses(text: &str) -> (String, Vec<(usize, Vec<String>)>) {
    let mut at = 0;
    let mut tokens = tokenize(text)
        .map(|token| {
            at += token.len as usize;
            (token.kind, at - token.len as usize..at)
        })
        .filter(|(kind, _)| {
            !matches!(kind, TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. })
        })
        .peekable();
    let (mut blanked, mut intos) = (text.to_owned(), Vec::new());
    let (mut previous, mut fetching, mut declaring) = (String::new(), false, false);
    while let Some((kind, range)) = tokens.next() {
        let word = text[range.clone()].to_lowercase();
        fetching = kind != TokenKind::Semi
            && (fetching || (word == "fetch" && [";", "loop", "begin", "then"].contains(&&*previous)));
        if word == "declare" && declaring {
            blanked.replace_range(range.clone(), &" ".repeat(range.len()));
        }
        declaring = word != "begin" && (declaring || word == "declare");
        if word == "into" && !fetching && !["insert", "merge", "."].contains(&&*previous) {
            tokens.next_if(|(_, next)| text[next.clone()].eq_ignore_ascii_case("strict"));
            let (mut targets, mut end) = (String::new(), range.end);
            while let Some((_, name)) = tokens.next() {
                end = name.end;
                targets += &fold_identifier(&text[name]);
                let Some((_, mark)) = tokens.next_if(|(kind, _)| matches!(kind, TokenKind::Comma | TokenKind::Dot))
                else {
                    break;
                };
                targets += &text[mark];
            }
            blanked.replace_range(range.start..end, &" ".repeat(end - range.start));
            intos.push((range.start, targets.split(',').map(str::to_owned).collect()));
        }
        previous = word;
    }
    (blanked, intos)
}

fn fold_identifier(word: &str) -> String {
    word.strip_prefix('"').map_or_else(|| word.to_lowercase(), |quoted| quoted.trim_end_matches('"').to_owned())
}

struct Lowering {
    intos: Vec<(usize, Vec<String>)>,
}

impl Lowering {
    fn steps(&self, parent: &SyntaxNode) -> Vec<Step> {
        parent.children().flat_map(|node| self.step(&node)).collect()
    }

    fn body(&self, node: &SyntaxNode) -> Vec<Step> {
        node.child(K::PLPGSQL_BODY).map(|body| self.steps(&body)).unwrap_or_default()
    }

    fn targets(&self, node: &SyntaxNode) -> Vec<String> {
        let range: std::ops::Range<usize> = node.text_range().into();
        let next = self.intos.get(self.intos.partition_point(|(at, _)| *at < range.start));
        next.filter(|(at, _)| *at < range.end).map(|(_, targets)| targets.clone()).unwrap_or_default()
    }

    fn step(&self, node: &SyntaxNode) -> Vec<Step> {
        let value = || expression(node).unwrap_or(Expr::Null);
        let statement = node.children().find(|child| ast::Stmt::can_cast(child.kind()));
        let only_if = |condition, step| Step::If { branches: vec![(condition, vec![step])], otherwise: Vec::new() };
        vec![match node.kind() {
            K::PLPGSQL_BLOCK => {
                let declared = node.children().filter(|child| child.kind() == K::PLPGSQL_DECLARE_SECTION);
                let body = declared.flat_map(|section| self.steps(&section)).chain(self.body(node)).collect();
                let handlers = node.items(K::PLPGSQL_EXCEPTION_SECTION);
                Step::Block { body, handlers: handlers.map(|handler| self.body(&handler)).collect() }
            }
            K::PLPGSQL_VAR_DECL | K::PLPGSQL_ALIAS_DECL => {
                let alias = node.child(K::PLPGSQL_ALIAS_TARGET).map(|it| Expr::column(&it.to_string()));
                let value = alias.or_else(|| expression(&node.child(K::PLPGSQL_VAR_INIT)?)).unwrap_or(Expr::Null);
                Step::Assign { variable: node.identifier_of(K::PLPGSQL_VAR_NAME).unwrap_or_default(), value }
            }
            K::PLPGSQL_CURSOR_DECL => return statement.map(|it| lower_statement(&it, Vec::new())).unwrap_or_default(),
            K::PLPGSQL_ASSIGN_STMT => {
                Step::Assign { variable: variables(node, K::PLPGSQL_ASSIGN_TARGET).concat(), value: value() }
            }
            K::PLPGSQL_GET_DIAG_STMT | K::PLPGSQL_FETCH_STMT => {
                let unknown = |variable| Step::Assign { variable, value: Expr::Other(Vec::new()) };
                return node.identifiers_of(K::PLPGSQL_VAR_NAME_REF).into_iter().map(unknown).collect();
            }
            K::PLPGSQL_EXEC_SQL_STMT | K::PLPGSQL_PERFORM_STMT | K::PLPGSQL_CALL_STMT | K::PLPGSQL_DO_STMT => {
                return statement.map(|it| lower_statement(&it, self.targets(node))).unwrap_or_default();
            }
            K::PLPGSQL_RETURN_QUERY_STMT | K::PLPGSQL_OPEN_QUERY => {
                return yielding_last(statement.map(|it| lower_statement(&it, Vec::new())).unwrap_or_default());
            }
            K::PLPGSQL_OPEN_STMT => return self.steps(node),
            K::PLPGSQL_RETURN_NEXT_STMT => Step::Yield(one_row(value())),
            K::PLPGSQL_RETURN_STMT => Step::Return(expression(node)),
            K::PLPGSQL_DYN_EXECUTE_STMT => execute(node, self.targets(node), false),
            K::PLPGSQL_RETURN_QUERY_EXECUTE_STMT | K::PLPGSQL_OPEN_EXECUTE => execute(node, Vec::new(), true),
            K::PLPGSQL_RAISE_STMT => match node.child(K::PLPGSQL_RAISE_LEVEL) {
                Some(level) if !level.to_string().eq_ignore_ascii_case("exception") => return Vec::new(),
                _ => Step::Raise,
            },
            K::PLPGSQL_ASSERT_STMT => only_if(not(operation("is", value(), Expr::Bool(true))), Step::Raise),
            K::PLPGSQL_EXIT_STMT | K::PLPGSQL_CONTINUE_STMT => {
                let when = node.child(K::PLPGSQL_EXIT_WHEN).and_then(|when| expression(&when));
                when.map_or_else(|| leave(node), |when| only_if(when, leave(node)))
            }
            K::PLPGSQL_IF_STMT | K::PLPGSQL_CASE_STMT => self.branches(node),
            K::PLPGSQL_FOR_DYN_STMT => {
                let into = variables(node, K::PLPGSQL_FOR_VARIABLE);
                let body = Step::Loop { variables: Vec::new(), rows: None, body: self.body(node) };
                return vec![execute(node, into, false), body];
            }
            kind if is_loop(kind) => {
                let rows = match kind {
                    K::PLPGSQL_FOR_EACH_STMT => Some(elements(call("unnest", vec![value()]))),
                    K::PLPGSQL_FOR_I_STMT => node
                        .child(K::PLPGSQL_FOR_RANGE)
                        .map(|range| elements(call("generate_series", expressions(&range)))),
                    _ => statement.filter(|it| is_query(it.kind())).map(|it| lower_query(&it)),
                };
                Step::Loop { variables: variables(node, K::PLPGSQL_FOR_VARIABLE), rows, body: self.body(node) }
            }
            _ => return Vec::new(),
        }]
    }

    fn branches(&self, node: &SyntaxNode) -> Step {
        let head = expression(node);
        let is_case = node.kind() == K::PLPGSQL_CASE_STMT;
        let arms = node.children().filter(|it| matches!(it.kind(), K::PLPGSQL_ELSIF_CLAUSE | K::PLPGSQL_CASE_WHEN));
        let arms = (!is_case).then(|| node.clone()).into_iter().chain(arms);
        let branch = |arm: SyntaxNode| {
            let condition = expression(&arm).unwrap_or(Expr::Null);
            let condition = match (&head, condition) {
                (Some(subject), list @ Expr::List(_)) if is_case => {
                    Expr::In { value: Box::new(small_copy(subject)), set: Box::new(list) }
                }
                (Some(subject), value) if is_case => operation("=", small_copy(subject), value),
                (_, condition) => condition,
            };
            (condition, self.body(&arm))
        };
        let otherwise = node.child(K::PLPGSQL_ELSE_CLAUSE).map(|clause| self.body(&clause));
        let otherwise = otherwise.unwrap_or_else(|| if is_case { vec![Step::Raise] } else { Vec::new() });
        Step::If { branches: arms.map(branch).collect(), otherwise }
    }
}

/// The query that gives each result of a set-returning call.
fn elements(call: Expr) -> Query {
    let name = "element".to_owned();
    let targets = vec![Target { expr: Expr::column(&name), name: name.clone() }];
    let select = Select { targets, from: vec![source(name, Relation::Call(call))], ..Select::default() };
    Query::of(select)
}

fn is_loop(kind: K) -> bool {
    matches!(
        kind,
        K::PLPGSQL_LOOP_STMT
            | K::PLPGSQL_WHILE_STMT
            | K::PLPGSQL_FOR_I_STMT
            | K::PLPGSQL_FOR_CURSOR_STMT
            | K::PLPGSQL_FOR_QUERY_STMT
            | K::PLPGSQL_FOR_DYN_STMT
            | K::PLPGSQL_FOR_EACH_STMT
    )
}

/// Without a label, `EXIT` and `CONTINUE` mean the innermost loop.
fn leave(node: &SyntaxNode) -> Step {
    let label = node.identifier_of(K::PLPGSQL_LABEL_NAME_REF);
    let is_meant = |outer: SyntaxNode| match label {
        Some(_) => outer.child(K::PLPGSQL_LABEL).and_then(|it| it.identifier_of(K::PLPGSQL_LABEL_NAME)) == label,
        None => is_loop(outer.kind()),
    };
    let mut enclosing = node.ancestors().filter(|it| is_loop(it.kind()) || it.kind() == K::PLPGSQL_BLOCK);
    Step::Leave { outward: enclosing.position(is_meant).unwrap_or_default(), ends: node.kind() == K::PLPGSQL_EXIT_STMT }
}

fn execute(node: &SyntaxNode, into: Vec<String>, returned: bool) -> Step {
    let using = node.child(K::PLPGSQL_USING_CLAUSE).map(|clause| expressions(&clause)).unwrap_or_default();
    Step::Execute { sql: expression(node).unwrap_or(Expr::Null), using, into, returned }
}

fn variables(node: &SyntaxNode, kind: K) -> Vec<String> {
    let dotted = |target: SyntaxNode| {
        let parts: Vec<String> = target.to_string().split('.').map(|part| fold_identifier(part.trim())).collect();
        parts.join(".")
    };
    node.children().filter(|child| child.kind() == kind).map(dotted).collect()
}

fn expression(node: &SyntaxNode) -> Option<Expr> {
    expressions(node).into_iter().next()
}

/// A PL/pgSQL expression is a query without the word `SELECT`.
fn expressions(node: &SyntaxNode) -> Vec<Expr> {
    let lower = |expression: SyntaxNode| {
        let mut query = lower_query(&expression);
        match query.selects.as_mut_slice() {
            [Select { targets, from, filters, .. }] if from.is_empty() && filters.is_empty() => {
                let mut all: Vec<Expr> = targets.drain(..).map(|target| target.expr).collect();
                if all.len() == 1 { all.remove(0) } else { Expr::List(all) }
            }
            _ => Expr::Subquery(Box::new(query)),
        }
    };
    node.children().filter(|child| child.kind() == K::PLPGSQL_EXPR).map(lower).collect()
}
