//! Which arguments of common programs are files, and whether they are read or changed.

use super::Analysis;
use super::arg::Arg;
use super::command::Call;
use super::files::Extent;
use super::options::Options;
use super::redirects::Input;
use crate::request::{EDIT, READ};

/// A program's options, by name, separated by spaces.
#[derive(Clone, Copy)]
struct Usage {
    operands: Operands,
    /// Those that take a value.
    valued: &'static str,
    /// Those whose value is a file to read.
    reads: &'static str,
    /// Those whose value is a file to write.
    writes: &'static str,
    /// Those that make it go into folders.
    recursive: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operands {
    Read,
    Changed,
    /// Read, and replaced by a packed or unpacked file.
    Packed,
    /// An input, then an output.
    InThenOut,
    /// Read, after a pattern or script unless one of these options gives that.
    AfterScript(&'static str),
    /// Changed, after a mode or an owner.
    AfterMode,
    /// Sources, then a target.
    Transferred,
    NotFiles,
}

fn usage(name: &str) -> Option<Usage> {
    use Operands::{
        AfterMode, AfterScript, Changed, InThenOut, NotFiles, Packed, Read, Transferred,
    };
    let (operands, valued, reads, writes, recursive) = match name {
        "cat" | "tac" | "rev" | "less" | "more" | "bat" | "zcat" | "bzcat" | "xzcat" | "zless"
        | "comm" | "cksum" | "sum" | "md5" | "md5sum" | "b2sum" | "sha1sum" | "sha224sum"
        | "sha256sum" | "sha384sum" | "sha512sum" | "wc" | "pr" | "look" => (Read, "", "", "", ""),
        "head" | "tail" => (Read, "n lines c bytes s pid", "", "", ""),
        "cut" => (
            Read,
            "b bytes c characters d delimiter f fields output-delimiter",
            "",
            "",
            "",
        ),
        "paste" => (Read, "d delimiters", "", "", ""),
        "join" => (Read, "1 2 a e j o t v", "", "", ""),
        "nl" => (Read, "b d f h i l n s v w", "", "", ""),
        "od" => (Read, "A j N S t w?", "", "", ""),
        "hexdump" | "hd" => (Read, "e f n s", "f", "", ""),
        "strings" | "cmp" => (Read, "n bytes", "", "", ""),
        "shasum" => (Read, "a algorithm", "", "", ""),
        "base64" | "base32" | "fold" | "fmt" => (Read, "w wrap width o", "", "o", ""),
        "expand" | "unexpand" => (Read, "t tabs", "", "", ""),
        "column" => (Read, "c o s N", "", "", ""),
        "iconv" => (Read, "f from-code t to-code o output", "", "o output", ""),
        "shuf" => (
            Read,
            "i input-range n head-count o output",
            "",
            "o output",
            "",
        ),
        "sort" => (
            Read,
            "k key o output S t field-separator T",
            "",
            "o output",
            "",
        ),
        "diff" | "sdiff" | "diff3" => (
            Read,
            "C U I x exclude X L label W from-file to-file",
            "X from-file to-file",
            "",
            "r recursive",
        ),
        "uniq" => (
            InThenOut,
            "f skip-fields s skip-chars w check-chars",
            "",
            "",
            "",
        ),
        "xxd" => (InThenOut, "c g l o s", "", "", ""),
        "split" => (InThenOut, "a b bytes C l lines n number t", "", "", ""),
        "grep" | "egrep" | "fgrep" | "zgrep" => (
            AfterScript("e regexp f file"),
            "e regexp f file m max-count A B C after-context before-context context d directories D include exclude exclude-dir",
            "f file",
            "",
            "r R recursive dereference-recursive d directories",
        ),
        "rg" | "ag" | "ack" => (
            AfterScript("e regexp f file"),
            "e regexp f file m max-count A B C context g glob iglob t type T type-not j r replace M E max-depth color sort pre",
            "f file",
            "",
            "",
        ),
        "sed" | "gsed" => (
            AfterScript("e expression f file"),
            "e expression f file l i?",
            "f file",
            "",
            "",
        ),
        "awk" | "gawk" | "mawk" | "nawk" => (
            AfterScript("f file e source"),
            "f file e source F v i include",
            "f file",
            "",
            "",
        ),
        "jq" => (
            AfterScript("f from-file"),
            "L indent arg argjson",
            "",
            "",
            "",
        ),
        "yq" => (
            AfterScript("from-file"),
            "o p I from-file",
            "from-file",
            "",
            "",
        ),
        "perl" | "ruby" => (AfterScript("e E"), "e E I i? M? m? F? r? x? C?", "", "", ""),
        "rm" => (Changed, "", "", "", "r R recursive"),
        "rmdir" | "unlink" | "tee" | "sponge" | "dos2unix" | "unix2dos" | "ed" | "ex" | "vi"
        | "vim" | "nano" => (Changed, "", "", "", ""),
        "mkdir" | "mkfifo" => (Changed, "m mode", "", "", ""),
        "touch" => (Changed, "d date r reference t", "", "", ""),
        "truncate" | "shred" => (Changed, "s size r reference n iterations", "", "", ""),
        "chmod" | "chown" | "chgrp" => (AfterMode, "reference from", "", "", "R recursive"),
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "zstd" => {
            (Packed, "S suffix o", "", "o", "r recursive")
        }
        "cp" | "mv" | "ln" | "link" => (
            Transferred,
            "t target-directory S suffix",
            "",
            "",
            "r R recursive a archive",
        ),
        "install" => (
            Transferred,
            "t target-directory S m mode o owner g group",
            "",
            "",
            "",
        ),
        "rsync" => (
            Transferred,
            "e rsh f filter exclude include files-from",
            "files-from",
            "",
            "r recursive a archive",
        ),
        "scp" => (Transferred, "c F i J l o P S", "", "", "r"),
        "curl" => (
            NotFiles,
            "o output T upload-file K config D dump-header c cookie-jar d data data-binary data-urlencode json F form H header X u A e m w x b",
            "T upload-file K config",
            "o output D dump-header c cookie-jar",
            "",
        ),
        "wget" => (
            NotFiles,
            "O output-document o output-file a append-output i input-file post-file body-file",
            "i input-file post-file body-file",
            "O output-document o output-file a append-output",
            "",
        ),
        "patch" => (NotFiles, "i input o output p d", "i input", "o output", ""),
        _ => return None,
    };
    Some(Usage {
        operands,
        valued,
        reads,
        writes,
        recursive,
    })
}

impl Analysis<'_> {
    /// Records the files that a program uses, if it is one of the common ones.
    pub(super) fn files_of(&mut self, name: &str, call: Call) {
        let Some(usage) = usage(name) else {
            return self.files_of_irregular(name, call);
        };
        let options = Options::anywhere(call.args(), usage.valued);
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
