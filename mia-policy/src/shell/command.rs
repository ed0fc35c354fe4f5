//! Simple commands: each is recorded, and then opened up by what kind of program it is.

use shuck_ast::{self as ast, AssignmentValue, BuiltinCommand, DeclOperand};

use super::arg::Arg;
use super::expansion::name_length;
use super::folders::Flow;
use super::options::lists;
use super::redirects::Streams;
use super::spelling::{Command, base_name, program_name};
use super::variables::is_sensitive;
use super::walk::{Source, substitutions};
use super::{Analysis, Finding, NOT_PARSED, UNKNOWN_SCRIPT, guard};

/// A command about to run.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// The `NAME=value` before it.
    pub(super) prefix: &'a [Arg],
    /// The program and its arguments.
    pub(super) words: &'a [Arg],
    pub(super) streams: &'a Streams,
}

impl<'a> Call<'a> {
    pub(super) fn args(self) -> &'a [Arg] {
        self.words.get(1..).unwrap_or_default()
    }

    pub(super) fn with_words(self, words: &'a [Arg]) -> Self {
        Self { words, ..self }
    }

    pub(super) fn text(self) -> String {
        self.words
            .iter()
            .map(Arg::written)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Analysis<'_> {
    pub(super) fn simple(
        &mut self,
        command: &ast::Command,
        source: Source,
        streams: &Streams,
    ) -> Flow {
        let (assignments, words) = self.words_of(command, source);
        let prefix: Vec<_> = assignments
            .iter()
            .flat_map(|it| self.assignment(it, source))
            .collect();
        if words.is_empty() {
            let name = |arg: &Arg| arg.text[..name_length(&arg.text)].to_owned();
            for arg in prefix.iter().filter(|arg| is_sensitive(&name(arg))) {
                self.record(
                    Call {
                        prefix: &[],
                        words: std::slice::from_ref(arg),
                        streams,
                    },
                    "",
                );
            }
            return Flow::staying(&self.folders);
        }
        let words = after_negations(&words);
        if words.first().is_some_and(is_syntax) {
            self.unknown(source.0, NOT_PARSED);
        }
        self.run(Call {
            prefix: &prefix,
            words,
            streams,
        })
    }

    fn words_of<'c>(
        &mut self,
        command: &'c ast::Command,
        source: Source,
    ) -> (&'c [ast::Assignment], Vec<Arg>) {
        let mut args = Vec::new();
        let (assignments, first, rest): (&[_], _, &[_]) = match command {
            ast::Command::Simple(it) => {
                let has_name = it.name.span.start.offset() < it.name.span.end.offset();
                let is_blank = it.name.parts.iter().all(
                    |part| matches!(&part.kind, ast::WordPart::Literal(text) if text.is_empty()),
                );
                (
                    &it.assignments,
                    (has_name && !is_blank).then_some(&it.name),
                    &it.args,
                )
            }
            ast::Command::Builtin(builtin) => {
                let (name, assignments, first, rest) = match builtin {
                    BuiltinCommand::Break(it) => {
                        ("break", &it.assignments, &it.depth, &it.extra_args)
                    }
                    BuiltinCommand::Continue(it) => {
                        ("continue", &it.assignments, &it.depth, &it.extra_args)
                    }
                    BuiltinCommand::Return(it) => {
                        ("return", &it.assignments, &it.code, &it.extra_args)
                    }
                    BuiltinCommand::Exit(it) => ("exit", &it.assignments, &it.code, &it.extra_args),
                };
                args.push(Arg::known(name));
                (assignments, first.as_ref(), rest)
            }
            ast::Command::Decl(it) => {
                args.push(Arg::known(it.variant.as_str()));
                for operand in &it.operands {
                    args.extend(match operand {
                        DeclOperand::Flag(word) | DeclOperand::Dynamic(word) => {
                            self.word(word, source)
                        }
                        DeclOperand::Name(name) => {
                            self.word_text(source.text(name.span), &[], true)
                        }
                        DeclOperand::Assignment(assignment) => self.assignment(assignment, source),
                    });
                }
                (&it.assignments, None, &[])
            }
            _ => {
                self.unknown(source.0, NOT_PARSED);
                (&[], None, &[])
            }
        };
        for word in first.into_iter().chain(rest) {
            args.append(&mut self.word(word, source));
        }
        (assignments, args)
    }

    fn assignment(&mut self, assignment: &ast::Assignment, source: Source) -> Vec<Arg> {
        let mut ranges = Vec::new();
        if let AssignmentValue::Scalar(value) = &assignment.value {
            substitutions(&value.parts, assignment.span.start.offset(), &mut ranges);
        }
        let args = self.word_text(source.text(assignment.span), &ranges, false);
        args.iter().for_each(|arg| self.note_assignment(arg));
        args
    }

    /// Takes note of `NAME=value`, `NAME[index]=value` or `NAME=(…)`.
    pub(super) fn note_assignment(&mut self, arg: &Arg) {
        let (name, rest) = arg.text.split_at(name_length(&arg.text));
        let value = rest.split_once('=').map_or("", |(_, value)| value);
        if rest.starts_with('[') {
            self.arithmetic(
                rest.rsplit_once("]=")
                    .or(rest.rsplit_once(']'))
                    .map(|(index, _)| index),
            );
        }
        if value.starts_with('(') {
            let keys = value
                .split('[')
                .skip(1)
                .filter_map(|it| it.split_once("]="));
            keys.for_each(|(key, _)| self.arithmetic(Some(key)));
        }
        // The shell expands these two again, when it traces and when it starts.
        if matches!(
            name,
            "PS4" | "BASH_ENV" | "ENV" | "PROMPT_COMMAND" | "BASH_CMDS" | "BASH_ALIASES"
        ) && (name != "PS4" && name != "ENV" || value.contains(['$', '`', '\\']))
        {
            self.unknown(arg.written(), UNKNOWN_SCRIPT);
        }
        let raw_value = arg.written().split_once('=').map_or("", |(_, value)| value);
        let mut reader = super::word::Reader::new(raw_value, &[]);
        reader.word();
        let is_number = Arg::new(&reader.tokens, "", &self.variables).is_number;
        self.variables.assign(name, is_number);
    }

    /// A variable is set in some other way than by `NAME=value`.
    pub(super) fn set_variable(&mut self, name: &str, is_number: bool) {
        self.variables.assign(name, is_number);
        if is_sensitive(name) {
            let words = [Arg::known(format!("{name}=…"))];
            self.record(
                Call {
                    prefix: &[],
                    words: &words,
                    streams: &Streams::default(),
                },
                "",
            );
        }
    }

    pub(super) fn run(&mut self, call: Call) -> Flow {
        let Some(first) = call.words.first() else {
            return Flow::staying(&self.folders);
        };
        let name = program_name(first, self.workspace.anchors.ignores_case);
        self.record(call, name.as_deref().unwrap_or_default());
        let Some(name) = name else {
            self.unknown(call.text(), "the program is known only when it runs");
            self.folders.is_open = true;
            return Flow::staying(&self.folders);
        };
        let is_function = self.call_function(&first.text);
        let flow = self
            .builtin(&name, call)
            .filter(|_| !is_function && !first.text.contains('/'));
        if flow.is_none() {
            self.apart(|this| this.open_up(&name, call));
            self.files_of(&name, call);
        }
        self.has_run |= name != "cd";
        flow.unwrap_or_else(|| Flow::staying(&self.folders))
    }

    /// Runs a command that another one starts.
    pub(super) fn run_inner(&mut self, call: Call) -> Option<Flow> {
        self.nested(|this| this.run(call))
    }

    /// Runs text as a script. Whatever is not known in it could be more commands.
    pub(super) fn run_text(&mut self, script: &Arg) {
        if !script.is_known() {
            self.unknown(script.written(), UNKNOWN_SCRIPT);
        }
        self.script(&script.text);
    }

    /// A function runs where it is called, and may move the shell.
    fn call_function(&mut self, name: &str) -> bool {
        let Some(bodies) = self.functions.get_mut(name).map(std::mem::take) else {
            return false;
        };
        // With its bodies taken, a function that calls itself ends here.
        self.folders.is_open |= bodies.is_empty();
        let before = self.folders.clone();
        for body in &bodies {
            self.script(body);
            self.folders = before.clone().or(&self.folders).or(&self.jumps);
        }
        self.functions
            .entry(name.to_owned())
            .or_default()
            .extend(bodies);
        true
    }

    /// A shell runs a script, which meets the restrictions on running it by its own name.
    pub(super) fn also_known_as(&mut self, words: &[Arg]) {
        if let (Some(Finding::Command(command)), [script, args @ ..]) =
            (self.findings.last_mut(), words)
        {
            let name = base_name(&script.text);
            for spelling in [&script.text, name, &format!("./{}", script.text)] {
                command.add(spelling, args);
            }
        }
    }

    fn record(&mut self, call: Call, name: &str) {
        let length = call
            .prefix
            .iter()
            .chain(call.words)
            .map(|arg| arg.text.len() + 1)
            .sum();
        if self.spend(length) {
            let mut danger = guard::danger(name, call);
            if matches!(name, "echo" | "printf" | "cat") {
                self.piped_danger = guard::printed_sql(name, call);
            } else if guard::is_database_client(name) {
                danger = danger.or(self.piped_danger.take());
            }
            self.findings
                .push(Finding::Command(Command::new(call, name, danger)));
        }
    }
}

/// The parser takes only one `!` for syntax.
fn after_negations(words: &[Arg]) -> &[Arg] {
    &words[words
        .iter()
        .take_while(|word| word.written() == "!")
        .count()..]
}

/// Whether the shell may read as syntax what the parser took for a program: a keyword, or a name
/// with a subscript, which goes on across spaces and `;`.
fn is_syntax(word: &Arg) -> bool {
    const KEYWORDS: &str =
        "{ } [[ case coproc do elif else for function if select then until while";
    let name = name_length(word.written());
    lists(KEYWORDS, word.written()) || (name > 0 && word.written()[name..].starts_with('['))
}
