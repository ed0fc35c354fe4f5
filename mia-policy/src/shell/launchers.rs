//! Programs that run commands in a way of their own: shells, `find` and a few more.

use super::arg::{Arg, Value};
use super::builtins::joined;
use super::command::Call;
use super::files::Extent;
use super::options::{Options, lists};
use super::redirects::Input;
use super::wrappers::is_shell;
use super::{Analysis, UNKNOWN_SCRIPT};
use crate::request::{EDIT, READ};

impl Analysis<'_> {
    pub(super) fn open_launcher(&mut self, name: &str, call: Call) {
        match name {
            "find" | "gfind" => self.find(call),
            "fd" | "fdfind" => self.fd(call),
            "git" => self.git(call),
            "parallel" => self.parallel(call),
            "su" | "runuser" | "script" | "sg" => {
                let options = Options::anywhere(call.args(), "c command s shell g group G u user");
                options
                    .values("c command")
                    .for_each(|script| self.run_text(script));
                if !options.has("c command") {
                    self.unknown(call.text(), UNKNOWN_SCRIPT);
                }
            }
            "rg" => {
                for program in Options::anywhere(call.args(), "pre").values("pre") {
                    self.run_inner(call.with_words(&[program.clone(), Arg::anything("{}")]));
                }
            }
            _ if is_shell(name) => self.shell(call),
            _ => {}
        }
    }

    fn shell(&mut self, call: Call) {
        let mut args = call.args().iter().peekable();
        let (mut has_script, mut reads_input) = (false, false);
        while let Some(arg) = args.next_if(|arg| arg.text.starts_with(['-', '+']) && arg.is_known())
        {
            match arg.text.as_str() {
                "--" | "-" => break,
                "--version" | "--help" => return,
                "--command" => has_script = true,
                "--rcfile" | "--init-file" => self.run_file(args.next(), call),
                long if long.starts_with("--command=") => return self.run_text(&arg.after(10)),
                long if long.starts_with("--") => {}
                letters => {
                    has_script |= letters.contains('c');
                    reads_input |= letters.contains('s');
                    if letters.contains('O') {
                        self.variables.assign("GLOBIGNORE", false);
                    }
                    let values = args.by_ref().take(letters.matches(['o', 'O']).count());
                    if values.filter(|value| value.splits).count() > 0 {
                        self.unknown(call.text(), UNKNOWN_SCRIPT);
                    }
                }
            }
        }
        match args.next() {
            Some(script) if has_script => self.run_text(script),
            Some(file) if !reads_input => {
                self.also_known_as(&call.words[call.words.len() - args.len() - 1..]);
                self.run_file(Some(file), call);
            }
            _ => self.run_input(call),
        }
    }

    /// A shell reads its commands from standard input.
    pub(super) fn run_input(&mut self, call: Call) {
        match &call.streams.input {
            Input::Text(script) => self.run_text(script),
            _ => self.unknown(call.text(), "it runs whatever it is given as input"),
        }
    }

    /// A script on disk is a program like any other, unless this very line provides its text.
    pub(super) fn run_file(&mut self, file: Option<&Arg>, call: Call) {
        let Some(file) = file else { return };
        let is_provided = |path: &String| {
            let path = self.workspace.as_written(path);
            path.starts_with("/dev/") || path.starts_with("/proc/") || self.written.contains(&path)
        };
        match file.path() {
            Some("/dev/stdin" | "/dev/fd/0") => self.run_input(call),
            Some(path) if !self.absolute(path).iter().any(is_provided) => {}
            _ => self.unknown(call.text(), UNKNOWN_SCRIPT),
        }
        self.access(READ, file, Extent::File);
    }

    fn find(&mut self, call: Call) {
        const VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -printf";
        let mut rest = call.args();
        while let Some((arg, after)) = rest.split_first() {
            rest = after;
            if arg.is_steered || self.limit.is_some() {
                self.unknown(call.text(), "its arguments may turn out to hold -exec");
                return;
            }
            match arg.text.as_str() {
                "-delete" => self.access(EDIT, &Arg::anything(call.text()), Extent::File),
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => rest
                    .iter()
                    .take(1)
                    .for_each(|it| self.access(EDIT, it, Extent::File)),
                action @ ("-exec" | "-ok" | "-execdir" | "-okdir") => {
                    let ends = |&at: &usize| {
                        rest[at].text == ";"
                            || (rest[at].text == "+" && at > 0 && rest[at - 1].text == "{}")
                    };
                    let end = (0..rest.len()).find(ends).unwrap_or(rest.len());
                    let words: Vec<_> = rest[..end]
                        .iter()
                        .map(|word| word.filled_at("{}"))
                        .collect();
                    self.apart(|this| {
                        this.folders.is_open |= action.ends_with("dir");
                        this.run_inner(Call {
                            streams: &Default::default(),
                            ..call.with_words(&words)
                        });
                    });
                    // A word that is not known could be the `;`, so what follows it is looked at again.
                    rest = &rest[rest[..end]
                        .iter()
                        .position(|it| matches!(it.value, Value::Unknown))
                        .map_or(end, |at| at + 1)..];
                }
                test if lists(VALUED, test) && rest.first().is_some_and(|it| !it.is_steered) => {
                    rest = &rest[1..]
                }
                _ => {}
            }
        }
    }

    fn fd(&mut self, call: Call) {
        let args = call.args();
        if let Some(start) = args
            .iter()
            .position(|arg| lists("-x -X --exec --exec-batch", &arg.text))
        {
            let words = args[start + 1..].iter().take_while(|word| word.text != ";");
            let words: Vec<_> = words
                .map(|word| word.filled_at("{"))
                .chain([Arg::anything("{}")])
                .collect();
            self.run_inner(call.with_words(&words));
        }
    }

    /// Its template is a script, and with none its input is.
    fn parallel(&mut self, call: Call) {
        const VALUED: &str = "a arg-file C colsep d delimiter I j jobs L N n max-args P S sshlogin delay timeout joblog results";
        let (_, rest) = Options::leading(call.args(), VALUED);
        let template = rest
            .split(|word| word.text.starts_with(":::"))
            .next()
            .unwrap_or_default();
        let script = joined(template);
        match script.text.as_str() {
            "" => self.unknown(call.text(), UNKNOWN_SCRIPT),
            text if text.contains('{') => self.run_text(&Arg {
                text: text.replace('{', "\"$1\"{"),
                ..script.clone()
            }),
            text => self.run_text(&Arg {
                text: format!("{text} \"$@\""),
                ..script.clone()
            }),
        }
    }
}
