//! `git`: the commands that it runs, and the files that it is told to show or overwrite.

use super::arg::{Arg, Value};
use super::builtins::joined;
use super::command::Call;
use super::files::Extent;
use super::options::{Options, lists};
use super::spelling::GIT_OPTIONS;
use super::{Analysis, UNKNOWN_SCRIPT};
use crate::request::{EDIT, READ};

impl Analysis<'_> {
    pub(super) fn git(&mut self, call: Call) {
        let (options, rest) = Options::leading(call.args(), GIT_OPTIONS);
        let runs = |setting: &Arg| {
            let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
            makes_git_run(key, value)
        };
        let configures = |arg: &Arg| {
            arg.text.starts_with("GIT_CONFIG_KEY") || arg.text.starts_with("GIT_CONFIG_PARAMETERS")
        };
        if options.values("c config-env").any(runs) || call.prefix.iter().any(configures) {
            self.unknown(
                call.text(),
                "a setting on the command line makes git run something else",
            );
        }
        for folder in options.values("C") {
            match folder.path() {
                Some(path) => self.folders = self.folders_at(path),
                None => self.folders.is_open = true,
            }
        }
        let Some((verb, args)) = rest.split_first() else {
            return;
        };
        let after = |word: &str| {
            args.iter()
                .position(|arg| arg.text == word)
                .map(|at| &args[at + 1..])
        };
        match (verb.text.as_str(), after("foreach").or(after("run"))) {
            ("submodule" | "bisect", Some(words)) => {
                self.folders.is_open = true;
                self.run_text(&joined(Options::leading(words, "").1));
            }
            ("rebase", _) => Options::anywhere(args, "x exec")
                .values("x exec")
                .for_each(|it| self.run_text(it)),
            ("grep", _) => self.git_grep(call, args),
            (verb, _) => self.git_files(verb, args),
        }
    }

    fn git_grep(&mut self, call: Call, args: &[Arg]) {
        let options = Options::anywhere(args, "e f A B C m O? max-count max-depth");
        if options.has("O open-files-in-pager") {
            self.unknown(call.text(), UNKNOWN_SCRIPT);
        }
        let paths = after_dashes(args);
        if paths.is_empty() {
            self.access(READ, &Arg::known("."), Extent::Tree);
        }
        for path in paths {
            self.access(READ, path, Extent::Tree);
        }
    }

    fn git_files(&mut self, verb: &str, args: &[Arg]) {
        let options = Options::anywhere(args, "output S G L");
        let operands = || options.operands.iter().copied();
        let changed: Vec<_> = match verb {
            "diff" | "log" | "show" | "blame" | "cat-file" => {
                if options.has("no-index") {
                    operands().for_each(|it| self.access(READ, it, Extent::IfFolder));
                } else if !options.has("stat name-only name-status quiet") || options.has("p patch")
                {
                    let shows = verb != "log" || options.has("p patch");
                    operands()
                        .filter(|_| shows)
                        .for_each(|it| self.git_shows(it));
                }
                return options
                    .values("output")
                    .for_each(|file| self.access(EDIT, file, Extent::File));
            }
            "rm" | "mv" => operands().collect(),
            "restore" => {
                let options = Options::anywhere(args, "s source");
                let only_unstages = options.has("S staged") && !options.has("W worktree");
                if only_unstages {
                    Vec::new()
                } else {
                    options.operands
                }
            }
            // Without `--`, a word is a branch unless there is such a file.
            "checkout" if after_dashes(args).is_empty() => operands()
                .filter(|it| it.text == "." || self.is_file(it))
                .collect(),
            "checkout" => after_dashes(args).iter().collect(),
            "config" => {
                let words: Vec<_> = operands().skip_while(|it| it.text == "set").collect();
                if matches!(words[..], [key, value, ..] if makes_git_run(&key.text, &value.text)) {
                    self.access(EDIT, &Arg::known(".git/config"), Extent::File);
                }
                return;
            }
            _ => return,
        };
        for path in changed {
            self.access(EDIT, path, Extent::IfFolder);
        }
    }

    /// An operand is a revision, a file, or both as `HEAD:path`, which starts at the root.
    fn git_shows(&mut self, operand: &Arg) {
        match operand.text.rsplit_once(':') {
            _ if self.is_file(operand) || matches!(operand.value, Value::Glob(..)) => {
                self.access(READ, operand, Extent::File)
            }
            // After the colon, these start a search or a pattern.
            Some((_, path)) if path.is_empty() || path.starts_with(['/', '(', '!', '^']) => {}
            Some((_, path)) if path.contains(['$', '`']) => {
                self.access(READ, &Arg::anything(path), Extent::File)
            }
            Some((_, path)) if path.starts_with("./") || path.starts_with("../") => {
                self.access(READ, &Arg::known(path), Extent::File)
            }
            Some((_, path)) => {
                let path = self.workspace.root().join(path);
                self.access(READ, &Arg::known(path.to_string_lossy()), Extent::File)
            }
            None => {}
        }
    }

    fn is_file(&self, arg: &Arg) -> bool {
        let paths = arg
            .path()
            .map(|path| self.absolute(path))
            .unwrap_or_default();
        paths
            .iter()
            .any(|path| self.workspace.locate(path).is_file())
    }
}

fn after_dashes(args: &[Arg]) -> &[Arg] {
    let dashes = args.iter().position(|arg| arg.text == "--");
    dashes.map_or(&[], |at| &args[at + 1..])
}

/// Whether a setting names a program for git to run, or more settings.
fn makes_git_run(key: &str, value: &str) -> bool {
    const RUNNING: &str =
        "alias. include pager editor command helper fsmonitor hookspath external filter. textconv";
    let key = key.to_lowercase();
    let is_inert = lists(" cat true false", value) && !key.starts_with("alias.");
    key.contains(['$', '`']) || (RUNNING.split(' ').any(|it| key.contains(it)) && !is_inert)
}
