//! Which arguments of common programs are files, and whether they are read or changed.

use std::borrow::Cow;

use super::Analysis;
use super::arg::Arg;
use super::command::Call;
use super::files::Extent;
use super::options::Options;
use super::redirects::Input;
use super::usage::{Operands, usage};
use crate::request::{EDIT, READ};

impl Analysis<'_> {
    /// Records the files that a program uses, if it is one of the common ones.
    pub(super) fn files_of(&mut self, name: &str, call: Call) {
        let Some(usage) = usage(name) else {
            return self.files_of_irregular(name, call);
        };
        let args = regular_args(name, call.args());
        let options = Options::anywhere(&args, usage.valued);
        self.access_all(READ, options.values(usage.reads), Extent::File);
        self.access_all(EDIT, options.values(usage.writes), Extent::File);
        let extent = Extent::tree_if(options.has(usage.recursive));
        let operands = options.operands.iter().copied();
        match usage.operands {
            Operands::Read if name == "diff" => self.access_all(READ, operands, Extent::IfFolder),
            Operands::Read => self.access_all(READ, operands, extent),
            Operands::Changed => self.access_all(EDIT, operands, extent),
            Operands::Packed => {
                self.access_all(READ, operands.clone(), extent);
                if !options.has("c stdout t test l list") {
                    self.access_all(EDIT, operands, extent);
                }
            }
            Operands::InThenOut => {
                self.access_all(READ, operands.clone().take(1), extent);
                self.access_all(EDIT, operands.skip(1), extent);
            }
            Operands::AfterMode => {
                let has_mode =
                    options.has("reference") || (name == "chmod" && options.has("r w x X s t"));
                self.access_all(EDIT, after_first(&options.operands, !has_mode), extent);
            }
            Operands::AfterScript(givers) => {
                self.scripted(name, call, &options, !options.has(givers), extent)
            }
            Operands::Transferred => self.transferred(name, &options, extent),
            Operands::NotFiles => self.unnamed_files(name, call, &options),
        }
    }

    fn access_all<'a>(
        &mut self,
        permission: &'static str,
        args: impl Iterator<Item = &'a Arg>,
        extent: Extent,
    ) {
        args.for_each(|arg| self.access(permission, arg, extent));
    }

    fn scripted(
        &mut self,
        name: &str,
        call: Call,
        options: &Options,
        script_is_first: bool,
        extent: Extent,
    ) {
        let always_searches = matches!(name, "rg" | "ag" | "ack");
        let is_interpreter = matches!(name, "perl" | "ruby");
        let is_in_place = match name {
            "sed" | "gsed" | "perl" | "ruby" | "yq" => options.has("i in-place inplace"),
            _ => options.values("i include").any(|it| it.text == "inplace"),
        };
        if is_interpreter && !is_in_place && !options.has("n p") {
            return;
        }
        let is_setting = |arg: &&Arg| {
            name.ends_with("awk")
                && arg
                    .text
                    .split_once('=')
                    .is_some_and(|(it, _)| !it.contains(['/', '.']))
        };
        let files: Vec<_> = after_first(&options.operands, script_is_first)
            .filter(|it| !is_setting(it))
            .collect();
        let extent = if always_searches {
            Extent::Tree
        } else {
            extent
        };
        let is_fed = always_searches && !matches!(call.streams.input, Input::Inherited);
        if files.is_empty() && extent == Extent::Tree && !is_fed {
            self.access(READ, &Arg::known("."), extent);
        }
        self.access_all(READ, files.iter().copied(), extent);
        if is_in_place {
            self.access_all(EDIT, files.iter().copied(), extent);
        }
        if name.ends_with("sed") {
            let first = options
                .operands
                .iter()
                .copied()
                .take(usize::from(script_is_first));
            options
                .values("e expression")
                .chain(first)
                .for_each(|script| self.sed_script(script));
        }
    }

    fn transferred(&mut self, name: &str, options: &Options, extent: Extent) {
        let is_remote = |arg: &&Arg| {
            matches!(name, "rsync" | "scp")
                && arg
                    .text
                    .split('/')
                    .next()
                    .is_some_and(|it| it.contains(':'))
        };
        let folder = options.values("t target-directory").last();
        let here = Arg::known(".");
        let (target, sources) = match (folder, options.operands.as_slice()) {
            (_, folders) if name == "install" && options.has("d directory") => {
                return self.access_all(EDIT, folders.iter().copied(), Extent::File);
            }
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if name == "ln" => (&here, sources),
            (None, [only]) if only.splits => (*only, options.operands.as_slice()),
            (None, [sources @ .., target]) => (*target, sources),
            (None, []) => return,
        };
        let sources: Vec<_> = sources
            .iter()
            .copied()
            .filter(|it| !is_remote(it))
            .collect();
        let extent = if name == "mv" {
            Extent::IfFolder
        } else {
            extent
        };
        match is_remote(&target) {
            true => self.access_all(READ, sources.iter().copied(), extent),
            false => self.transfer(&sources, target, folder.is_some(), extent),
        }
        if name == "mv" || options.has("remove-source-files") {
            self.access_all(EDIT, sources.iter().copied(), extent);
        }
        self.has_linked |= matches!(name, "ln" | "link")
            || (name == "cp" && options.has("s symbolic-link l link"));
    }

    /// Files that are named inside a value, or not at all.
    fn unnamed_files(&mut self, name: &str, call: Call, options: &Options) {
        let saves = match name {
            "curl" => options.has("O remote-name"),
            "wget" => !options.has("O output-document spider"),
            _ => !options.has("dry-run o output"),
        };
        if saves {
            self.access(EDIT, &Arg::anything(call.text()), Extent::File);
        }
        for data in options
            .values("d data data-binary data-urlencode json F form H header")
            .filter(|_| name == "curl")
        {
            let start = data
                .text
                .find('@')
                .filter(|&at| at == 0 || data.text[..at].ends_with('='));
            start
                .into_iter()
                .for_each(|at| self.access(READ, &data.after(at + 1), Extent::File));
        }
    }

    fn files_of_irregular(&mut self, name: &str, call: Call) {
        let args = call.args();
        match name {
            "dd" => {
                for arg in args {
                    let file = [("if=", READ), ("of=", EDIT)]
                        .into_iter()
                        .find(|(key, _)| arg.text.starts_with(key));
                    file.into_iter().for_each(|(_, permission)| {
                        self.access(permission, &arg.after(3), Extent::File)
                    });
                }
            }
            "tar" => self.tar(args),
            "tree" => self.access_all(
                EDIT,
                Options::anywhere(args, "o I P L H T").values("o"),
                Extent::File,
            ),
            "zip" => {
                let options = Options::anywhere(args, "x i P");
                self.access_all(EDIT, options.operands.iter().copied().take(1), Extent::File);
                self.access_all(
                    READ,
                    options.operands.iter().copied().skip(1),
                    Extent::tree_if(options.has("r R")),
                );
            }
            "unzip" => {
                let options = Options::anywhere(args, "d P");
                self.access_all(READ, options.operands.iter().copied().take(1), Extent::File);
                if !options.has("l p t v c") {
                    self.access(
                        EDIT,
                        options.values("d").last().unwrap_or(&Arg::known(".")),
                        Extent::Tree,
                    );
                }
            }
            _ => {}
        }
    }

    fn tar(&mut self, args: &[Arg]) {
        let mut args = args.to_vec();
        // In the old style the first word is options without a dash, and `f` may stand anywhere in it.
        if let Some(first) = args
            .first_mut()
            .filter(|first| !first.text.starts_with('-'))
        {
            let file = if first.text.contains('f') { "f" } else { "" };
            first.text = format!("-{}{file}", first.text.replace('f', ""));
        }
        let options = Options::anywhere(&args, "f file C directory T X I exclude");
        let packs = options.has("c create r append u update");
        self.access_all(
            if packs { EDIT } else { READ },
            options.values("f file"),
            Extent::File,
        );
        let folder = options.values("C directory").last();
        if packs && (folder.is_some() || options.has("T")) {
            self.access(READ, folder.unwrap_or(&Arg::known(".")), Extent::Tree);
        } else if packs {
            self.access_all(READ, options.operands.iter().copied(), Extent::Tree);
        } else if options.has("x extract get") && !options.has("O to-stdout") {
            self.access(EDIT, folder.unwrap_or(&Arg::known(".")), Extent::Tree);
        }
    }
}

/// The operands after one that is no file. If that one may split, its later words are files.
fn after_first<'a>(operands: &[&'a Arg], skips_first: bool) -> impl Iterator<Item = &'a Arg> {
    let skips_first = skips_first && operands.first().is_some_and(|first| !first.is_steered);
    operands.iter().copied().skip(usize::from(skips_first))
}

/// The arguments without those that `getopt` would take for a script or a file, and are neither.
fn regular_args<'a>(name: &str, args: &'a [Arg]) -> Cow<'a, [Arg]> {
    let is_extra = |at: usize| {
        let before = |distance| at.checked_sub(distance).map(|at| args[at].text.as_str());
        match name {
            // BSD's `-i ''`. To GNU it is an empty script, which changes nothing without `-n`.
            "sed" => before(1) == Some("-i") && args[at].text.is_empty(),
            "jq" => matches!(before(2), Some("--arg" | "--argjson")) && !args[at].splits,
            _ => false,
        }
    };
    let has_extra = (0..args.len()).any(is_extra)
        && !(name == "sed" && Options::anywhere(args, "e f i?").has("n quiet silent"));
    match has_extra {
        true => (0..args.len())
            .filter(|&at| !is_extra(at))
            .map(|at| args[at].clone())
            .collect(),
        false => args.into(),
    }
}
