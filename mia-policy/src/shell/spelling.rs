//! The ways in which one command can be written, for rules to be matched against.

use std::borrow::Cow;

use super::arg::Arg;
use super::command::Call;
use super::expansion::name_length;
use super::guard::Danger;
use super::options::{Options, lists};
use super::variables::is_harmless;
use crate::approval::exactly;
use crate::wildcard::Wildcard;

pub(super) const GIT_OPTIONS: &str =
    "C c git-dir work-tree namespace super-prefix config-env attr-source";

/// For a program that takes options before its subcommand, those of them that take a value.
fn global_options(program: &str) -> Option<&'static str> {
    Some(match program {
        "git" => GIT_OPTIONS,
        "aws" => "profile region output endpoint-url query",
        "cargo" => "C Z config color",
        "docker" | "podman" => "c context config H host l log-level",
        "gh" => "R repo",
        "helm" | "kubectl" | "oc" => {
            "n namespace context kube-context kubeconfig cluster user as s server token v"
        }
        "npm" => "prefix w workspace registry loglevel",
        "pnpm" => "C dir F filter",
        "systemctl" => "H host M machine",
        "terraform" | "tofu" => "",
        "yarn" => "cwd",
        _ => return None,
    })
}

/// One simple command.
#[derive(Debug)]
pub(crate) struct Command {
    /// As it was written, with single spaces between its words.
    pub(crate) written: String,
    /// Where `written` goes on after a harmless prefix such as `CI=1`.
    start: usize,
    /// Where in `written` each of the first three words after the prefix ends.
    ends: Vec<usize>,
    /// Other spellings, which can meet a restriction and cannot earn an allow.
    pub(crate) spellings: Vec<String>,
    /// What it may turn into, if some of it is not known.
    pub(crate) shapes: Vec<Wildcard>,
    /// With its redirections to and from files, if it has any.
    pub(crate) redirected: Option<String>,
    pub(crate) danger: Option<Danger>,
    /// It is `cd` or the like, or it exports harmless variables.
    pub(crate) only_prepares: bool,
    has_program: bool,
}

impl Command {
    pub(super) fn new(call: Call, name: &str, danger: Option<Danger>) -> Self {
        let mut written = String::new();
        let mut ends = Vec::new();
        for arg in call.prefix {
            written.extend([arg.written(), " "]);
        }
        let harmless = |arg: &Arg| {
            let (name, rest) = arg.text.split_at(name_length(&arg.text));
            is_harmless(name) && rest.starts_with('=')
        };
        let start = if call.prefix.iter().all(harmless) {
            written.len()
        } else {
            0
        };
        for (place, arg) in call.words.iter().enumerate() {
            written.extend([if place == 0 { "" } else { " " }, arg.written()]);
            ends.extend((place < 3).then_some(written.len()));
        }
        let only_prepares = call.prefix.is_empty()
            && match call.words.first().map(Arg::written) {
                Some("cd" | "pushd" | "popd") => true,
                Some("export") => !call.args().is_empty() && call.args().iter().all(harmless),
                _ => false,
            };
        let mut command = Self {
            written,
            start,
            ends,
            spellings: Vec::new(),
            shapes: Vec::new(),
            redirected: None,
            only_prepares,
            has_program: !name.is_empty(),
            danger,
        };
        command.respell(call, name);
        command
    }

    fn respell(&mut self, call: Call, name: &str) {
        let Some((first, args)) = call.words.split_first() else {
            return;
        };
        let name = if name.is_empty() {
            base_name(&first.text)
        } else {
            name
        };
        let with_prefix = call
            .prefix
            .iter()
            .chain([first])
            .map(|arg| arg.text.as_str());
        if !call.prefix.is_empty() {
            self.add(&with_prefix.collect::<Vec<_>>().join(" "), args);
        }
        if name != first.text {
            self.add(&first.text, args);
        }
        if let Some(verb) = name.strip_prefix("git-") {
            self.add(&format!("git {verb}"), args);
        }
        if let Some(valued) = global_options(name) {
            let has_toolchain =
                name == "cargo" && args.first().is_some_and(|it| it.text.starts_with('+'));
            let (_, rest) = Options::leading(&args[usize::from(has_toolchain)..], valued);
            let skipped = &args[..args.len() - rest.len()];
            if !rest.is_empty() {
                self.add(name, rest);
            }
            if skipped.iter().any(|arg| arg.is_steered) {
                self.shapes.push(Wildcard::new(&format!("{name} *")));
            }
        }
        self.add(name, args);
        if !call.streams.written.is_empty() {
            self.redirected = Some(spell(name, args) + &call.streams.written);
        }
    }

    pub(super) fn add(&mut self, program: &str, args: &[Arg]) {
        let spelling = spell(program, args);
        if spelling != self.written && !self.spellings.contains(&spelling) {
            self.spellings.push(spelling);
        }
        if args.iter().any(|arg| !arg.is_known()) {
            for shape in shapes(program, args) {
                if !self.shapes.contains(&shape) {
                    self.shapes.push(shape);
                }
            }
        }
    }

    /// As it was written, but for a harmless prefix.
    pub(crate) fn plain(&self) -> &str {
        &self.written[self.start..]
    }

    /// The pattern that "always" should remember: the program with its subcommand, or just this
    /// command if that would let anything run.
    pub(crate) fn suggestion(&self) -> Option<String> {
        const SUBCOMMANDS: &str = "apt apt-get az brew bun bundle cargo composer conda deno dnf docker dotnet gcloud \
            gem gh git go gradle helm just kubectl make mvn npm pip pip3 pnpm podman poetry rustup \
            systemctl terraform uv yarn aws npx bunx uvx";
        const GROUPS: &str =
            "run exec x dlx compose config remote stash submodule worktree mod tool pip";
        const GROUPED: &str = "aws az gcloud gh";
        const OPEN_ENDED: &str = "awk find node perl php python python2 python3 ruby sed source . ssh lua deno eval trap alias export";
        let plain = self.plain();
        let words: Vec<_> = self
            .ends
            .iter()
            .filter_map(|&end| self.written.get(self.start..end))
            .collect();
        let word = |place: usize| {
            words
                .get(place)
                .and_then(|it| it.rsplit(' ').next())
                .unwrap_or_default()
        };
        let program = base_name(word(0));
        let count = match lists(SUBCOMMANDS, program) {
            true if lists(GROUPS, word(1)) || lists(GROUPED, program) => 3,
            true => 2,
            false => 1,
        };
        let is_open_ended = lists(
            OPEN_ENDED,
            program.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit()),
        ) || program == "."
            || super::wrappers::runs_commands(program);
        let is_word = |text: &str| {
            text.chars()
                .all(|it| it.is_alphanumeric() || " -_./:=@".contains(it))
        };
        let start = words
            .get(count - 1)
            .filter(|start| is_word(start) && !start.contains(" -"));
        match start.filter(|_| self.danger.is_none() && !is_open_ended) {
            Some(start) => Some(format!("{start} *")),
            None => self.has_program.then(|| exactly(plain)),
        }
    }
}

fn spell(program: &str, args: &[Arg]) -> String {
    let mut spelling = String::with_capacity(64);
    spelling.push_str(program);
    args.iter()
        .for_each(|arg| spelling.extend([" ", &arg.text]));
    spelling
}

/// A word that splits may also vanish, and take a space with it.
fn shapes(program: &str, args: &[Arg]) -> Vec<Wildcard> {
    let may_vanish = |arg: &Arg| {
        arg.splits
            && arg
                .shape
                .as_ref()
                .is_some_and(|it| it.literals().next().is_none())
    };
    let lasting = args
        .iter()
        .rposition(|arg| !may_vanish(arg))
        .map_or(0, |last| last + 1);
    let mut shape = Wildcard::literal(program);
    let mut needs_space = true;
    for arg in &args[..lasting] {
        shape.push_text(if needs_space { " " } else { "" });
        match &arg.shape {
            Some(unknown) => shape.push(unknown),
            None => shape.push_text(&arg.text),
        }
        needs_space = !may_vanish(arg);
    }
    let longer = (lasting < args.len()).then(|| shape.clone().then(" *"));
    [shape].into_iter().chain(longer).collect()
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The program that a command's first word names, without its folder, if that can be known.
pub(super) fn program_name(word: &Arg, ignores_case: bool) -> Option<Cow<'_, str>> {
    let name = base_name(&word.text);
    let last = word
        .shape
        .as_ref()
        .filter(|_| !word.splits)
        .and_then(|shape| shape.names().last());
    let is_known = word.is_known()
        || word.path().is_some_and(|_| word.text.contains('/'))
        || last.is_some_and(|last| last.as_text() == Some(name));
    is_known.then(|| match ignores_case {
        true => name
            .to_lowercase()
            .trim_end_matches(".exe")
            .to_owned()
            .into(),
        false => name.into(),
    })
}
