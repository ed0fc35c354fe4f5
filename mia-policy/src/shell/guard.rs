//! The destructive guard: commands whose effect is hard to undo.

use super::arg::Arg;
use super::command::Call;
use super::options::{Options, lists};
use super::redirects::Input;
use super::spelling::GIT_OPTIONS;

#[derive(Debug)]
pub(crate) struct Danger {
    pub(crate) what: &'static str,
    /// The words that make the command destructive.
    marks: Vec<String>,
}

impl Danger {
    fn of<'a>(what: &'static str, marks: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let marks: Vec<_> = marks.into_iter().map(str::to_owned).collect();
        (!marks.is_empty()).then_some(Self { what, marks })
    }

    /// Whether whoever wrote `pattern` saw the destructive part, and did not leave it to a wildcard.
    pub(crate) fn is_spelled_out_by(&self, pattern: &str) -> bool {
        let words = |text| {
            str::split(
                text,
                [' ', '\n', '\t', '*', '?', '"', '\'', ';', '=', '/', '\\'],
            )
        };
        let written: std::collections::HashSet<_> = words(pattern).collect();
        let mut needed = self.marks.iter().flat_map(|mark| words(mark));
        needed.all(|word| word.is_empty() || written.contains(word))
    }
}

pub(super) fn danger(name: &str, call: Call) -> Option<Danger> {
    let args = call.args();
    let texts = || args.iter().map(|arg| arg.text.as_str());
    let words = |what, listed| Danger::of(what, texts().filter(|text| lists(listed, text)));
    match name {
        "rm" => flags(
            "a recursive or forced removal",
            args,
            "",
            "r R f recursive force",
        ),
        "find" | "gfind" => words("a removal of all that is found", "-delete"),
        "chmod" | "chown" | "chgrp" => flags(
            "a recursive change of permissions or owners",
            args,
            "",
            "R recursive",
        ),
        "git" => {
            let (verb, args) = Options::leading(args, GIT_OPTIONS).1.split_first()?;
            git(&verb.text, args)
        }
        "dd" if texts().any(|text| text.starts_with("of=") && text != "of=/dev/null") => {
            Danger::of("a disk tool", [name])
        }
        "fdisk" | "sfdisk" | "cfdisk" | "gdisk" | "sgdisk" | "parted" | "wipefs" | "mkswap"
        | "mke2fs" | "blkdiscard" | "shred" | "mkfs" | "diskutil" | "cryptsetup" | "lvremove"
        | "vgremove" | "pvremove" => Danger::of("a disk tool", [name]),
        _ if is_database_client(name) => sql(call),
        "dropdb" => Danger::of("the removal of a database", [name]),
        "kubectl" | "oc" => words("a deletion in a cluster", "delete"),
        "terraform" | "tofu" | "terragrunt" | "pulumi" => words(
            "the destruction of infrastructure",
            "destroy -destroy --destroy",
        ),
        _ if name.starts_with("mkfs.") || name.starts_with("newfs") => {
            Danger::of("a disk tool", [name])
        }
        _ => git(name.strip_prefix("git-")?, args),
    }
}

fn flags(what: &'static str, args: &[Arg], valued: &str, names: &'static str) -> Option<Danger> {
    let options = Options::anywhere(args, valued);
    Danger::of(
        what,
        options.named(names).map(|flag| flag.arg.text.as_str()),
    )
}

fn git(verb: &str, args: &[Arg]) -> Option<Danger> {
    match verb {
        "reset" => flags("a hard reset", args, "", "hard"),
        "clean" => flags("a removal of untracked files", args, "e exclude", "f force"),
        "branch" => flags("the deletion of a branch", args, "", "d D delete"),
        "push" => {
            let options = Options::anywhere(args, "o push-option repo");
            let flags = options
                .named("f force force-with-lease mirror d delete prune")
                .map(|flag| flag.arg);
            let refspecs = options
                .operands
                .iter()
                .copied()
                .filter(|it| it.text.starts_with(['+', ':']));
            Danger::of(
                "a push that overwrites or deletes",
                flags.chain(refspecs).map(|arg| arg.text.as_str()),
            )
        }
        _ => None,
    }
}

pub(super) fn is_database_client(name: &str) -> bool {
    const CLIENTS: &str = "psql mysql mariadb sqlite3 sqlite duckdb sqlcmd sqlplus cqlsh clickhouse \
        clickhouse-client cockroach pgcli mycli mysqladmin mongo mongosh";
    lists(CLIENTS, name)
}

/// The danger in what `echo`, `printf` or `cat` prints, should a database client read it.
pub(super) fn printed_sql(name: &str, call: Call) -> Option<Danger> {
    sql(if name == "cat" {
        call.with_words(&[])
    } else {
        call
    })
}

fn sql(call: Call) -> Option<Danger> {
    let input = match &call.streams.input {
        Input::Text(text) => Some(text),
        _ => None,
    };
    let texts = call.args().iter().chain(input).map(|arg| arg.text.as_str());
    // The statement may be attached to its option, as in `-eDROP …`.
    let texts = texts.map(|text| {
        text.strip_prefix("-e")
            .or(text.strip_prefix("-c"))
            .unwrap_or(text)
    });
    let words = texts.flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let destroys = |word: &&str| {
        ["drop", "truncate", "dropDatabase"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(word))
    };
    Danger::of("DROP or TRUNCATE", words.filter(destroys))
}
