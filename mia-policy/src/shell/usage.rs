//! How common programs take their arguments.

/// A program's options, by name, separated by spaces.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) operands: Operands,
    /// Those that take a value.
    pub(super) valued: &'static str,
    /// Those whose value is a file to read.
    pub(super) reads: &'static str,
    /// Those whose value is a file to write.
    pub(super) writes: &'static str,
    /// Those that make it go into folders.
    pub(super) recursive: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operands {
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

pub(super) fn usage(name: &str) -> Option<Usage> {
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
