//! Walks the statements of a script, and keeps track of where each may run.

use std::ops::Range;

use shuck_ast::{
    BinaryCommand, BinaryOp, Command, CompoundCommand, ConditionalBinaryOp, ConditionalExpr,
    ConditionalUnaryOp, IfCommand, Span, Stmt, StmtSeq, StmtTerminator, Word, WordPart,
    WordPartNode,
};

use super::folders::{Flow, Folders};
use super::parsing::parse;
use super::redirects::Input;
use super::{Analysis, NOT_PARSED};

/// Starting the parser costs about as much as reading this many bytes.
const PARSER_SETUP: usize = 24;

/// The script that spans refer to.
#[derive(Clone, Copy)]
pub(super) struct Source<'a>(pub(super) &'a str);

impl<'a> Source<'a> {
    pub(super) fn text(self, span: Span) -> Option<&'a str> {
        self.0.get(span.start.offset()..span.end.offset())
    }
}

impl Analysis<'_> {
    /// Analyses a script that runs in this shell. Even one that does not parse may run in part.
    pub(super) fn script(&mut self, script: &str) {
        if !self.spend(script.len() + PARSER_SETUP) {
            return;
        }
        self.nested(|this| {
            let (file, is_whole) = match parse(script) {
                Ok(parsed) => parsed,
                Err(limit) => return this.limit = Some(limit),
            };
            if !is_whole {
                this.unknown(script, NOT_PARSED);
            }
            let flow = this.sequence(&file.body, Source(script));
            this.go_on(flow.either());
        });
    }

    /// Code that no way leads to is judged all the same, where the shell last was.
    pub(super) fn go_on(&mut self, folders: Folders) {
        if !folders.is_unreachable() {
            self.folders = folders;
        }
    }

    fn sequence(&mut self, sequence: &StmtSeq, source: Source) -> Flow {
        let mut flow = Flow::staying(&self.folders);
        for statement in &sequence.stmts {
            self.go_on(flow.either());
            flow = match statement.terminator {
                Some(StmtTerminator::Background(_)) => {
                    self.apart(|this| drop(this.statement(statement, source, false)));
                    Flow::staying(&self.folders)
                }
                _ => self.statement(statement, source, false),
            };
        }
        flow
    }

    fn statement(&mut self, statement: &Stmt, source: Source, is_piped: bool) -> Flow {
        if !self.spend(0) {
            return Flow::default();
        }
        let mut streams = self.redirects(&statement.redirects, source);
        if !is_piped {
            self.piped_danger = None;
        }
        if is_piped && matches!(streams.input, Input::Inherited) {
            streams.input = Input::Stream;
        }
        let flow = match &statement.command {
            Command::Binary(chain) => Some(self.chain(chain, source)),
            Command::Compound(compound) => self.nested(|this| this.compound(compound, source)),
            Command::Function(function) => self.nested(|this| {
                let body = source.text(function.body.span).unwrap_or("(");
                for (_, span) in function.header.static_name_entries() {
                    let name = source.text(span).unwrap_or_default();
                    this.functions
                        .entry(name.to_string())
                        .or_default()
                        .insert(body.to_owned());
                }
                this.apart(|this| drop(this.statement(&function.body, source, false)));
                Flow::staying(&this.folders)
            }),
            simple => Some(self.simple(simple, source, &streams)),
        };
        let Flow { succeeded, failed } = flow.unwrap_or_default();
        match statement.negated {
            true => Flow {
                succeeded: failed,
                failed: succeeded,
            },
            false => Flow { succeeded, failed },
        }
    }

    /// `&&`, `||` and `|`. Chains lean left and can be long, so they are not walked by recursion.
    fn chain(&mut self, chain: &BinaryCommand, source: Source) -> Flow {
        let is_pipe = |link: &BinaryCommand| matches!(link.op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let mut links = vec![chain];
        let mut first = &*chain.left;
        while let Command::Binary(link) = &first.command
            && is_pipe(link) == is_pipe(chain)
            && !first.negated
            && first.redirects.is_empty()
        {
            links.push(link);
            first = &link.left;
        }
        if is_pipe(chain) {
            self.apart(|this| drop(this.statement(first, source, false)));
            for link in links.iter().rev() {
                self.apart(|this| drop(this.statement(&link.right, source, true)));
            }
            return Flow::staying(&self.folders);
        }
        let mut flow = self.statement(first, source, false);
        for link in links.iter().rev() {
            let is_and = link.op == BinaryOp::And;
            self.go_on(std::mem::take(if is_and {
                &mut flow.succeeded
            } else {
                &mut flow.failed
            }));
            let next = self.statement(&link.right, source, false);
            flow.succeeded = flow.succeeded.or(&next.succeeded);
            flow.failed = flow.failed.or(&next.failed);
        }
        flow
    }

    fn compound(&mut self, compound: &CompoundCommand, source: Source) -> Flow {
        match compound {
            CompoundCommand::BraceGroup(body) => return self.sequence(body, source),
            CompoundCommand::Subshell(body) => self.apart(|this| drop(this.sequence(body, source))),
            CompoundCommand::If(branches) => self.branches(branches, source),
            CompoundCommand::While(it) => self.repeat(&[&it.condition, &it.body], source),
            CompoundCommand::Until(it) => self.repeat(&[&it.condition, &it.body], source),
            CompoundCommand::For(it) => {
                for target in &it.targets {
                    self.loop_variable(source.text(target.span), it.words.as_deref(), source);
                }
                self.repeat(&[&it.body], source);
            }
            CompoundCommand::Select(it) => {
                self.loop_variable(Some(it.variable.as_str()), Some(&it.words), source);
                self.repeat(&[&it.body], source);
            }
            CompoundCommand::ArithmeticFor(it) => {
                let spans = [it.init_span, it.condition_span, it.step_span];
                spans
                    .into_iter()
                    .flatten()
                    .for_each(|span| self.arithmetic(source.text(span)));
                self.repeat(&[&it.body], source);
            }
            CompoundCommand::Case(it) => {
                self.word(&it.word, source);
                for case in &it.cases {
                    case.patterns
                        .iter()
                        .for_each(|it| self.operand(source.text(it.span)));
                    self.maybe(&[&case.body], source);
                }
            }
            CompoundCommand::Arithmetic(it) => it
                .expr_span
                .into_iter()
                .for_each(|span| self.arithmetic(source.text(span))),
            CompoundCommand::Conditional(it) => self.condition(&it.expression, source),
            CompoundCommand::Time(it) => {
                if let Some(timed) = &it.command {
                    return self.statement(timed, source, false);
                }
            }
            CompoundCommand::Coproc(it) => {
                self.apart(|this| drop(this.statement(&it.body, source, true)))
            }
            _ => self.unknown(source.0, NOT_PARSED),
        }
        Flow::staying(&self.folders)
    }

    fn branches(&mut self, branches: &IfCommand, source: Source) {
        let later = branches
            .elif_branches
            .iter()
            .map(|(test, body)| (test, body));
        let mut after = Folders::default();
        for (test, body) in [(&branches.condition, &branches.then_branch)]
            .into_iter()
            .chain(later)
        {
            let flow = self.sequence(test, source);
            self.go_on(flow.succeeded);
            after = after.or(&self.sequence(body, source).either());
            self.go_on(flow.failed);
        }
        let last = branches
            .else_branch
            .as_ref()
            .map(|body| self.sequence(body, source).either());
        self.go_on(after.or(last.as_ref().unwrap_or(&self.folders)));
    }

    /// Statements that may be skipped, or left early by `break` or `continue`.
    fn maybe(&mut self, parts: &[&StmtSeq], source: Source) {
        let mut seen = self.folders.clone();
        let outer_jumps = std::mem::take(&mut self.jumps);
        for part in parts {
            let end = self.sequence(part, source).either();
            seen = seen.or(&end);
            self.go_on(end);
        }
        self.folders = seen.or(&self.jumps);
        self.jumps = outer_jumps.or(&self.jumps);
    }

    /// A loop that moves or links may be anywhere in its next round.
    fn repeat(&mut self, parts: &[&StmtSeq], source: Source) {
        let (before, had_linked) = (self.folders.clone(), self.has_linked);
        self.has_run = true;
        self.maybe(parts, source);
        let has_moved = self.folders != before;
        if (has_moved && !before.is_open) || self.has_linked != had_linked {
            self.folders.is_open |= has_moved;
            self.maybe(parts, source);
        }
    }

    fn loop_variable(&mut self, name: Option<&str>, words: Option<&[Word]>, source: Source) {
        let args: Vec<_> = words
            .into_iter()
            .flatten()
            .flat_map(|word| self.word(word, source))
            .collect();
        let is_number = words.is_some() && args.iter().all(|arg| arg.is_number);
        self.set_variable(name.unwrap_or_default(), is_number);
    }

    /// `[[ … ]]`.
    fn condition(&mut self, whole: &ConditionalExpr, source: Source) {
        use ConditionalBinaryOp as Op;
        let mut waiting = vec![(whole, false)];
        while let Some((expression, is_evaluated)) = waiting.pop() {
            match expression {
                ConditionalExpr::Binary(it) => {
                    let compares_numbers = matches!(
                        it.op,
                        Op::ArithmeticEq
                            | Op::ArithmeticNe
                            | Op::ArithmeticLe
                            | Op::ArithmeticGe
                            | Op::ArithmeticLt
                            | Op::ArithmeticGt
                    );
                    waiting.extend([
                        (&*it.right, compares_numbers),
                        (&*it.left, compares_numbers),
                    ]);
                }
                ConditionalExpr::Unary(it) => {
                    let text = source.text(it.expr.span()).unwrap_or_default();
                    let names = it.op == ConditionalUnaryOp::VariableSet;
                    waiting.push((&it.expr, names && text.contains(['[', '$', '`'])));
                }
                ConditionalExpr::Parenthesized(it) => waiting.push((&it.expr, false)),
                leaf if is_evaluated => self.arithmetic(source.text(leaf.span())),
                leaf => self.operand(source.text(leaf.span())),
            }
        }
    }
}

/// Where the substitutions among `parts` lie, counted from `start`.
pub(super) fn substitutions(parts: &[WordPartNode], start: usize, found: &mut Vec<Range<usize>>) {
    for part in parts {
        match &part.kind {
            WordPart::DoubleQuoted { parts, .. } => substitutions(parts, start, found),
            WordPart::CommandSubstitution { .. } | WordPart::ProcessSubstitution { .. } => {
                found.push(range_from(part.span, start));
            }
            _ => {}
        }
    }
}

pub(super) fn range_from(span: Span, start: usize) -> Range<usize> {
    span.start.offset().saturating_sub(start)..span.end.offset().saturating_sub(start)
}
