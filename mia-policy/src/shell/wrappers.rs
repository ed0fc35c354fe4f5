//! Programs that run the command given after their own options.

use super::arg::Arg;
use super::builtins::joined;
use super::command::Call;
use super::files::Extent;
use super::options::{Options, lists};
use super::{Analysis, UNKNOWN_SCRIPT};
use crate::request::{EDIT, READ};

/// A wrapper's options that take a value, and how many operands come before the command.
fn wrapper(name: &str) -> Option<(&'static str, usize)> {
    Some(match name {
        "busybox" | "nohup" | "setsid" | "toybox" | "unbuffer" | "chronic" | "fakeroot"
        | "noglob" | "valgrind" => ("", 0),
        "caffeinate" => ("t w", 0),
        "chroot" => ("userspec groups", 1),
        "chrt" | "taskset" => ("", 1),
        "doas" => ("u C a", 0),
        "env" => ("u unset C chdir S split-string a argv0 P", 0),
        "exec" => ("a", 0),
        "flock" => ("w wait timeout E conflict-exit-code", 1),
        "ionice" => ("c class n classdata p pid P pgid u uid", 0),
        "nice" => ("n adjustment", 0),
        "nsenter" => ("t target S setuid G setgid", 0),
        "pkexec" => ("user", 0),
        "sshpass" => ("p f d P", 0),
        "stdbuf" => ("i input o output e error", 0),
        "strace" | "ltrace" => ("a b e E I o O p P s S u U X output", 0),
        "sudo" => (
            "a C close-from D chdir g group h? host p prompt R chroot r role t type T command-timeout u user U other-user",
            0,
        ),
        "time" => ("f format o output", 0),
        "timeout" | "gtimeout" => ("k kill-after s signal", 1),
        "unshare" => ("S setuid G setgid R root w wd", 0),
        "watch" => ("n interval q equexit d?", 0),
        "xargs" => (
            "a arg-file d delimiter E e? I i? J L l? n max-args P max-procs R S s max-chars process-slot-var",
            0,
        ),
        "xvfb-run" => (
            "e error-file f auth-file n server-num p xauth-protocol s server-args w wait",
            0,
        ),
        _ => return None,
    })
}

pub(super) fn is_shell(name: &str) -> bool {
    matches!(
        name,
        "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" | "mksh" | "rbash" | "fish" | "csh" | "tcsh"
    )
}

pub(super) fn runs_commands(name: &str) -> bool {
    wrapper(name).is_some()
        || is_shell(name)
        || lists("builtin command parallel runuser script su", name)
}

impl Analysis<'_> {
    /// Analyses the commands that this one starts.
    pub(super) fn open_up(&mut self, name: &str, call: Call) {
        let Some((valued, skipped)) = wrapper(name) else {
            return self.open_launcher(name, call);
        };
        let args = call.args();
        let (options, rest) = Options::leading(args, valued);
        let mut words = rest.get(skipped..).unwrap_or_default();
        let own = &args[..args.len() - words.len()];
        if own
            .iter()
            .any(|arg| arg.is_steered || arg.text.starts_with("-$"))
        {
            self.unknown(call.text(), UNKNOWN_SCRIPT);
        }
        match name {
            "env" | "sudo" => return self.with_environment(name, &options, call.with_words(words)),
            "xargs" => return self.xargs(&options, call.with_words(words)),
            "watch" if !options.has("x exec") => return self.run_text(&joined(words)),
            "flock"
                if words
                    .first()
                    .is_some_and(|it| lists("-c --command", &it.text)) =>
            {
                return self.run_text(&joined(&words[1..]));
            }
            "time" | "strace" | "ltrace" => options
                .values("o output")
                .for_each(|it| self.access(EDIT, it, Extent::File)),
            "chroot" | "nsenter" | "unshare" | "doas" | "pkexec" => {
                self.folders.is_open |= name != "doas";
                if words.is_empty() {
                    return self.run_input(call);
                }
            }
            _ => {}
        }
        if words.first().is_some_and(|word| word.text == "--") {
            words = &words[1..];
        }
        self.run_inner(call.with_words(words));
    }

    /// `env` and `sudo`, which take `NAME=value` and a folder.
    fn with_environment(&mut self, name: &str, options: &Options, call: Call) {
        for folder in options.values(if name == "env" { "C chdir" } else { "D chdir" }) {
            match folder.path() {
                Some(path) => self.folders = self.folders_at(path),
                None => self.folders.is_open = true,
            }
        }
        if name == "env"
            && let Some(text) = options.values("S split-string").next()
        {
            // It splits much as the shell does, but has escapes of its own, and goes on with options.
            if text.text.contains('\\')
                || options.named("S split-string").count() > 1
                || !text.is_known()
            {
                self.unknown(text.written(), UNKNOWN_SCRIPT);
            }
            return self.script(&format!("env {} {}", text.text, call.text()));
        }
        let words = match call.words {
            [dash, rest @ ..] if dash.text == "-" => rest,
            words => words,
        };
        let is_setting = |arg: &&Arg| {
            let name = arg.text.split_once('=').map(|(name, _)| name);
            name.is_some_and(|name| arg.is_known() || !name.contains(['$', '`'])) && !arg.is_steered
        };
        let (settings, words) = words.split_at(words.iter().take_while(is_setting).count());
        for setting in settings {
            self.note_assignment(setting);
            if setting.text.starts_with("BASH_FUNC_") {
                self.unknown(setting.written(), UNKNOWN_SCRIPT);
            }
        }
        let is_sudo = name == "sudo";
        if is_sudo && options.has("e edit") {
            return words
                .iter()
                .for_each(|file| self.access(EDIT, file, Extent::File));
        }
        self.folders.is_open |= is_sudo && options.has("i login R chroot");
        match words {
            [] if is_sudo && options.has("s shell i login") => self.run_input(call),
            // `sudo` goes on with its options after a setting.
            [next, ..] if next.text.starts_with('-') => self.unknown(call.text(), UNKNOWN_SCRIPT),
            _ => {
                let prefix = [call.prefix, settings].concat();
                self.run_inner(Call {
                    prefix: &prefix,
                    words,
                    ..call
                });
            }
        }
    }

    fn xargs(&mut self, options: &Options, call: Call) {
        options
            .values("a arg-file")
            .for_each(|file| self.access(READ, file, Extent::File));
        let marker = options.named("I i J replace").last();
        let marker = marker.map(|flag| flag.value.clone().unwrap_or_else(|| Arg::known("{}")));
        let mut words = match call.words {
            [] => vec![Arg::known("echo")],
            words => words.to_vec(),
        };
        if let Some(marker) = &marker {
            if !marker.is_known() {
                self.unknown(call.text(), UNKNOWN_SCRIPT);
            }
            words = words
                .iter()
                .map(|word| word.filled_at(&marker.text))
                .collect();
        }
        // A later `-n` or `-L` cancels the marker.
        if marker.is_none() || options.has("n max-args L l max-lines J") {
            words.push(Arg {
                is_steered: true,
                ..Arg::anything("{}")
            });
        }
        self.run_inner(Call {
            streams: &Default::default(),
            ..call.with_words(&words)
        });
    }
}
