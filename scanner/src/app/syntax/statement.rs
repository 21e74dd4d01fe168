//! Statements and declarations.

use std::mem;

use oxc_ast::ast;

use super::module::Lowerer;
use super::{Expr, Pattern, Statement};

impl Lowerer<'_> {
    /// With its functions first, since they can be called before they are declared.
    pub(super) fn block(&mut self, statements: &[ast::Statement], end: u32) -> Vec<Statement> {
        let outer_end = mem::replace(&mut self.block_end, end);
        let (functions, others): (Vec<_>, Vec<_>) =
            statements.iter().partition(|it| matches!(it, ast::Statement::FunctionDeclaration(_)));
        let lowered = functions.into_iter().chain(others).map(|it| self.statement(it)).collect();
        self.block_end = outer_end;
        lowered
    }

    pub(super) fn statement(&mut self, statement: &ast::Statement) -> Statement {
        self.nested(|this| this.any_statement(statement)).unwrap_or_else(empty)
    }

    fn any_statement(&mut self, statement: &ast::Statement) -> Statement {
        use ast::Statement as S;
        match statement {
            S::ExpressionStatement(it) => Statement::Do(self.expression(&it.expression)),
            S::BlockStatement(it) => self.braces(it),
            S::IfStatement(it) => Statement::If(
                self.expression(&it.test),
                Box::new(self.statement(&it.consequent)),
                Box::new(it.alternate.as_ref().map_or_else(empty, |it| self.statement(it))),
            ),
            S::ReturnStatement(it) => Statement::Return(self.optional(it.argument.as_ref())),
            S::ThrowStatement(it) => Statement::Throw(self.expression(&it.argument)),
            S::BreakStatement(_) => Statement::Break,
            S::ContinueStatement(_) => Statement::Continue,
            S::LabeledStatement(it) => Statement::Loop(None, Box::new(self.statement(&it.body))),
            S::WithStatement(it) => self.statement(&it.body),
            S::WhileStatement(it) => self.repeat(Some(&it.test), &it.body),
            S::DoWhileStatement(it) => self.repeat(Some(&it.test), &it.body),
            S::ForStatement(it) => {
                let start = match &it.init {
                    Some(ast::ForStatementInit::VariableDeclaration(all)) => self.variables(all),
                    other => Statement::Do(self.optional(other.as_ref().and_then(|it| it.as_expression()))),
                };
                // The body runs once, and stands for every turn, so the counter has to be unknown in it.
                let step = Statement::Do(self.optional(it.update.as_ref()));
                Statement::Block(vec![start, step, self.repeat(it.test.as_ref(), &it.body)])
            }
            S::ForOfStatement(it) => {
                let items = self.expression(&it.right);
                self.each(&it.left, items, &it.body)
            }
            S::ForInStatement(it) => {
                let keys = Expr::Mix(vec![self.expression(&it.right)]);
                self.each(&it.left, keys, &it.body)
            }
            S::SwitchStatement(it) => {
                let subject = self.expression(&it.discriminant);
                let cases = it.cases.iter().map(|case| {
                    let test = case.test.as_ref().map(|it| self.expression(it));
                    (test, Statement::Block(self.block(&case.consequent, case.span.end)))
                });
                Statement::Switch(subject, cases.collect())
            }
            S::TryStatement(it) => {
                let body = Box::new(self.braces(&it.block));
                let handler = it.handler.as_ref().map(|it| Box::new(self.braces(&it.body)));
                let finalizer = it.finalizer.as_ref().map(|it| Box::new(self.braces(it)));
                Statement::Try { body, handler, finalizer }
            }
            _ => statement.as_declaration().map_or_else(empty, |it| self.declaration(it)),
        }
    }

    pub(super) fn declaration(&mut self, declaration: &ast::Declaration) -> Statement {
        let value = match declaration {
            ast::Declaration::VariableDeclaration(all) => return self.variables(all),
            ast::Declaration::FunctionDeclaration(it) if it.body.is_some() => self.function(it),
            ast::Declaration::ClassDeclaration(it) => self.class(it),
            ast::Declaration::TSEnumDeclaration(it) => {
                let members = it.body.members.iter().map(|member| {
                    let name = member.id.static_name();
                    let value = member.initializer.as_ref().map(|it| self.expression(it));
                    (Some(Expr::Text(name.as_str().into())), value.unwrap_or_else(|| Expr::Text(name.as_str().into())))
                });
                Expr::Object(members.collect(), it.span)
            }
            _ => return empty(),
        };
        Statement::Declare(declaration.id().map_or(Pattern::Ignored, |name| self.binding(name)), value)
    }

    fn variables(&mut self, all: &ast::VariableDeclaration) -> Statement {
        let declare = |it: &ast::VariableDeclarator| {
            let value = match it.id.get_identifier_name().filter(|_| all.declare) {
                Some(name) => Expr::Global(name.as_str().into()),
                None => self.optional(it.init.as_ref()),
            };
            Statement::Declare(self.pattern(&it.id), value)
        };
        Statement::Block(all.declarations.iter().map(declare).collect())
    }

    fn braces(&mut self, block: &ast::BlockStatement) -> Statement {
        Statement::Block(self.block(&block.body, block.span.end))
    }

    fn repeat(&mut self, test: Option<&ast::Expression>, body: &ast::Statement) -> Statement {
        let turn = vec![Statement::Do(self.optional(test)), self.statement(body)];
        Statement::Loop(None, Box::new(Statement::Block(turn)))
    }

    fn each(&mut self, left: &ast::ForStatementLeft, items: Expr, body: &ast::Statement) -> Statement {
        let outer_end = mem::replace(&mut self.block_end, oxc_span::GetSpan::span(body).end);
        let pattern = match left {
            ast::ForStatementLeft::VariableDeclaration(all) => all.declarations.first().map(|it| self.pattern(&it.id)),
            _ => left.as_assignment_target().map(|it| self.target(it)),
        };
        self.block_end = outer_end;
        Statement::Loop(Some((pattern.unwrap_or(Pattern::Ignored), items)), Box::new(self.statement(body)))
    }
}

fn empty() -> Statement {
    Statement::Block(Vec::new())
}
