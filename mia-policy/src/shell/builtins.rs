//! Builtins that move the shell, run text, or set variables.

use super::arg::{Arg, Value};
use super::command::Call;
use super::expansion::name_length;
use super::folders::{Flow, Folders};
use super::options::Options;
use super::{Analysis, Finding, UNKNOWN_SCRIPT};
use crate::workspace::{is_absolute, with_slash};

impl Analysis<'_> {
    /// Gives a flow where the builtin has one of its own.
    pub(super) fn builtin(&mut self, name: &str, call: Call) -> Option<Flow> {
        let args = call.args();
        match name {
            "cd" | "pushd" | "popd" => return Some(self.change_folder(name, args)),
            "exit" if !self.functions.contains_key(name) => return Some(Flow::default()),
            "break" | "continue" | "return" => self.jumps = self.folders.clone().or(&self.jumps),
            "command" | "builtin" => {
                let (options, words) = Options::leading(args, "");
                return (!options.has("v V")).then(|| self.run_inner(call.with_words(words)))?;
            }
            "eval" => self.run_text(&joined(Options::leading(args, "").1)),
            "source" | "." => {
                let (_, words) = Options::leading(args, "p");
                self.also_known_as(words);
                self.run_file(words.first(), call);
            }
            "trap" => {
                if let [action, _, ..] = Options::leading(args, "").1 {
                    self.run_later(action);
                } else if let Some(both) = args.iter().find(|arg| arg.splits) {
                    self.run_later(both);
                }
            }
            "alias" => args.iter().for_each(|arg| self.alias(arg)),
            "let" => args.iter().for_each(|arg| self.arithmetic(Some(&arg.text))),
            "declare" | "typeset" | "local" | "export" | "readonly" => self.declare(args),
            "read" | "mapfile" | "readarray" | "getopts" | "unset" | "printf" | "wait" => {
                self.name_variables(name, args)
            }
            "test" | "[" => {
                let tested = args.windows(2).filter(|pair| pair[0].text == "-v");
                tested.for_each(|pair| self.subscript(&pair[1]));
            }
            "shopt" | "setopt" => self.variables.assign("GLOBIGNORE", false),
            "hash" | "enable" | "compgen" | "complete" | "fc" | "bind" | "jobs" => {
                let options = Options::anywhere(args, "");
                let runs = match name {
                    "hash" => "p",
                    "enable" => "f n",
                    "jobs" | "bind" => "x",
                    "fc" => "s e",
                    _ => "C",
                };
                let expands =
                    name == "compgen" && args.iter().any(|arg| arg.text.contains(['$', '`']));
                if options.has(runs) || expands {
                    self.unknown(call.text(), UNKNOWN_SCRIPT);
                }
            }
            _ => {}
        }
        None
    }

    fn change_folder(&mut self, name: &str, args: &[Arg]) -> Flow {
        let (options, operands) = Options::leading(args, "");
        let home = (name == "cd" && !self.variables.is_set("HOME"))
            .then_some(&self.workspace.anchors.home);
        let target = operands.first().map_or(home.map(String::as_str), Arg::path);
        let target = target.filter(|path| *path != "-" && !path.starts_with('+') && name != "popd");
        let Some(target) = target.filter(|_| !options.has("n")) else {
            self.folders.is_open = true;
            return Flow::staying(&self.folders);
        };
        let succeeded = self.folders_at(target);
        let exists = |folder: &std::sync::Arc<str>| self.workspace.locate(folder).is_folder;
        let is_sure = !self.has_run
            && operands.len() < 2
            && args.len() == operands.len()
            && self.workspace.on_disk
            && succeeded.known.iter().all(exists);
        let failed = if is_sure {
            Folders::default()
        } else {
            self.folders.clone()
        };
        Flow { succeeded, failed }
    }

    /// Where a move to `target` leads. `..` after a symlink can go either way.
    pub(super) fn folders_at(&mut self, target: &str) -> Folders {
        let is_relative = !is_absolute(target);
        let mut folders = Folders {
            known: Vec::new(),
            is_open: is_relative && (self.folders.is_open || self.variables.is_set("CDPATH")),
        };
        for start in self.folders.known.iter().filter(|_| self.limit.is_none()) {
            let path = if is_relative {
                with_slash(start) + target
            } else {
                target.to_owned()
            };
            folders.add(self.workspace.as_written(&path).into());
            if target.contains("..") {
                folders.add(self.workspace.locate(&path).path.into());
            }
        }
        for folder in &folders.known {
            self.spend(folder.len());
            self.findings.push(Finding::Folder(folder.to_string()));
        }
        folders
    }

    /// Text that runs at some later point, when the shell may be elsewhere.
    fn run_later(&mut self, script: &Arg) {
        if script.text == "-" {
            return;
        }
        let found = self.findings.len();
        self.apart(|this| {
            this.folders.is_open = true;
            this.run_text(script);
        });
        self.folders.is_open |= self.findings[found..]
            .iter()
            .any(|it| matches!(it, Finding::Folder(_)));
    }

    /// An alias runs its text with whatever follows its name.
    fn alias(&mut self, definition: &Arg) {
        match definition.text.split_once('=') {
            Some((name, text)) => {
                let start = definition.after(name.len() + 1);
                let is_complete = text.trim_end().ends_with(['}', ')']);
                let script = format!("{}{}", start.text, if is_complete { "" } else { " \"$@\"" });
                self.run_later(&Arg {
                    text: script,
                    ..start
                });
            }
            None if definition.is_known() => {}
            None => self.unknown(definition.written(), UNKNOWN_SCRIPT),
        }
    }

    fn declare(&mut self, args: &[Arg]) {
        let options = Options::anywhere(args, "");
        for operand in &options.operands {
            let (name, rest) = operand.text.split_at(name_length(&operand.text));
            if options.has("n") || !(rest.is_empty() || rest.starts_with(['=', '+', '['])) {
                self.variables.assign_unknown();
            }
            if rest.contains('=') {
                self.note_assignment(operand);
            }
            if options.has("i n") {
                self.variables.evaluate(name.to_owned());
            }
            // A quoted list is expanded once more.
            if options.has("a A") && operand.is_known() && rest.contains("=(") {
                self.operand(Some(rest));
            }
        }
    }

    /// Builtins that take the names of variables.
    fn name_variables(&mut self, builtin: &str, args: &[Arg]) {
        let (valued, naming) = match builtin {
            "read" => ("a d i n N p t u", "a"),
            "printf" => ("v", "v"),
            "wait" => ("p", "p"),
            "mapfile" | "readarray" => ("d n O s u C c", ""),
            _ => ("", ""),
        };
        let (options, operands) = Options::leading(args, valued);
        options
            .values("C")
            .for_each(|callback| self.run_later(callback));
        let operands = match builtin {
            "printf" | "wait" => &[],
            "getopts" => operands.get(1..2).unwrap_or_default(),
            _ => operands,
        };
        for variable in options.values(naming).chain(operands) {
            self.subscript(variable);
            match name_length(&variable.text) {
                0 => self.variables.assign_unknown(),
                length => self.set_variable(&variable.text[..length], builtin == "unset"),
            }
        }
    }

    /// The index in a variable's name is arithmetic.
    fn subscript(&mut self, variable: &Arg) {
        let rest = &variable.text[name_length(&variable.text)..];
        if !rest.is_empty() {
            self.arithmetic(Some(rest));
        }
    }
}

/// The words as one text, the way `eval` and `watch` join them.
pub(super) fn joined(words: &[Arg]) -> Arg {
    let text = words
        .iter()
        .map(|word| word.text.as_str())
        .collect::<Vec<_>>()
        .join(" ");
    match words
        .iter()
        .all(|word| word.is_known() || matches!(word.value, Value::Path(_)))
    {
        true => Arg::known(text),
        false => Arg::anything(text),
    }
}
