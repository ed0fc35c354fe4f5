//! The files and commands that an action names.

use super::token::{Token, beginning, mentions, word_at};
use super::verbs::{object, plain};
use super::words::Words;

const BARE_NAMES: Words = Words("Makefile Dockerfile Justfile Gemfile Procfile LICENSE CODEOWNERS");
/// Names of products and sites, which only look like files.
const PRODUCTS: Words =
    Words("node.js vue.js next.js nuxt.js react.js express.js three.js d3.js chart.js");
const DOMAINS: Words = Words("com org net io dev ai app co edu gov");

/// The path in a token, if it is plainly that of one file.
pub(crate) fn file_name<'t>(token: &'t Token<'_>) -> Option<&'t str> {
    let path = token.unquoted();
    let name = path.rsplit('/').next()?;
    let is_plain = path
        .chars()
        .all(|c| c.is_alphanumeric() || "._-/".contains(c));
    let has_extension = name.rsplit_once('.').is_some_and(|(stem, extension)| {
        let is_dotfile = stem.is_empty() && extension.len() > 2;
        extension.starts_with(|c: char| c.is_ascii_lowercase())
            && (is_dotfile || (!stem.is_empty() && extension.len() <= 5 && !DOMAINS.has(extension)))
    });
    let is_other =
        PRODUCTS.has(&path.to_lowercase()) || Words("e.g i.e").has(path) || path.starts_with('-');
    (is_plain && !is_other && (has_extension || BARE_NAMES.has(name))).then_some(path)
}

/// A file that an action should leave behind.
pub(crate) struct Product {
    pub(crate) path: String,
    /// Whether the words say that it does not exist yet.
    pub(crate) is_new: bool,
}

pub(crate) fn products(action: &[Token<'_>]) -> Vec<Product> {
    const MAKING: Words = Words("create generate make write produce scaffold add draft save");
    const SENDING: Words =
        Words("save write export output dump store put record copy rename move convert");
    const FILLER: Words =
        Words("a an the new file empty called named text python shell script module");
    // With a condition or a choice, a run can be right and leave no such file.
    if mentions(action, Words("if unless or either"))
        && !mentions(action, Words("containing that with"))
        || word_at(action, 0) == "if"
    {
        return Vec::new();
    }
    let action = beginning(action);
    let verb = plain(word_at(action, 0)).unwrap_or_default();
    let creates = Words("create generate produce scaffold").has(&verb);
    let mut found = Vec::new();
    for (at, token) in action.iter().enumerate() {
        let Some(path) = file_name(token) else {
            continue;
        };
        let filler = action[..at]
            .iter()
            .rev()
            .take_while(|word| word.is(FILLER))
            .count();
        let (lead, phrase) = action[..at].split_at(at - filler);
        let is_introduced = mentions(phrase, Words("a an new"));
        let is_named =
            mentions(phrase, Words("called named")) && lead.len() <= object(action).len() + 1;
        // "the config.toml loader" and "make app.py faster" are not about making that file.
        let stands_alone = action.get(at + 1).is_none_or(|next| {
            next.is_mark()
                || next.is(Words(
                    "file and with that which containing holding listing saying in from for to",
                ))
        });
        let is_object = MAKING.has(&verb)
            && (lead.len() == 1 || is_named)
            && (creates
                || is_introduced
                || (verb == "write" && !mentions(&action[at..], Words("to into"))));
        let is_target = lead
            .last()
            .is_some_and(|word| word.is(Words("to into as in")))
            && SENDING.has(&verb)
            && !mentions(lead, Words("that which"))
            && !mentions(object(action), Words("script function program"))
            && (word_at(lead, lead.len() - 1) != "in"
                || Words("save store put record write").has(&verb));
        if stands_alone && (is_object || is_target) {
            let moves = Words("rename copy").has(&verb);
            found.push(Product {
                path: path.to_owned(),
                is_new: is_introduced || (is_object && creates) || (is_target && moves),
            });
        }
    }
    found
}

/// Whether a text speaks of a folder, so that a bare file name in it may not be the whole path.
pub(crate) fn names_folder(tokens: &[Token<'_>]) -> bool {
    const FOLDERS: Words =
        Words("folder directory dir subfolder subdirectory folders directories crate package");
    let is_place = |words: &[Token<'_>]| {
        words[0].is(Words("in under inside"))
            && words[1].is(Words("src docs tests lib bin scripts"))
    };
    let is_local = |at: usize| at > 0 && tokens[at - 1].is(Words("current this working root"));
    tokens.windows(2).any(is_place)
        || tokens.iter().enumerate().any(|(at, token)| {
            let is_path = token.unquoted().contains('/')
                && !token.text.contains(' ')
                && file_name(token).is_none();
            is_path || (token.is(FOLDERS) && !is_local(at))
        })
}

/// The command of an action that is nothing but "run `command`" or "check that `command` passes".
pub(crate) fn sole_command<'t>(action: &'t [Token<'_>]) -> Option<&'t str> {
    const AROUND: Words = Words("the command that again first passes succeeds still");
    let (verb, rest) = action.split_first()?;
    let verb = plain(&verb.word)?;
    let mut others = rest.iter().filter(|token| !token.is(AROUND));
    let (only, None) = (others.next()?, others.next()) else {
        return None;
    };
    let runs = Words("run rerun re-run execute").has(&verb);
    let checks = Words("check verify confirm").has(&verb) && !required_commands(action).is_empty();
    // "run `build.py`" names a file, and leaves open how to run it.
    let is_file = file_name(only).is_some_and(|path| !path.starts_with("./"));
    only.code().filter(|_| (runs || checks) && !is_file)
}

/// The commands that the words say must succeed: "so that `cargo test` passes".
pub(crate) fn required_commands(tokens: &[Token<'_>]) -> Vec<String> {
    const PASSING: Words = Words("pass passes passing succeed succeeds green");
    const BETWEEN: Words = Words("still must should to is stays now again keeps goes");
    const TOOLS: &[&str] = &[
        "cargo test",
        "cargo check",
        "cargo build",
        "cargo clippy",
        "npm test",
        "make test",
        "make check",
        "pytest",
    ];
    let mut found = Vec::new();
    for at in 0..tokens.len() {
        let mut bare = TOOLS
            .iter()
            .filter_map(|tool| Some((*tool, super::connective::starts_with(&tokens[at..], tool)?)));
        let Some((command, len)) = tokens[at]
            .code()
            .map(|code| (code, 1))
            .or_else(|| bare.next())
        else {
            continue;
        };
        // A lone identifier, as in "make `test_login` pass", is a test's name and not a command.
        let is_command = command.contains(' ')
            || command.starts_with("./")
            || Words("make pytest tox tsc").has(command);
        let mut after = tokens[at + len..]
            .iter()
            .skip_while(|token| token.is(BETWEEN));
        let must_pass = after.next().is_some_and(|next| {
            next.is(PASSING)
                || (next.word == "exits" && after.take(3).any(|t| t.is(Words("0 zero cleanly"))))
        });
        let lead = &tokens[at.saturating_sub(3)..at];
        let checks_with = mentions(lead, Words("verify check test"))
            && mentions(lead, Words("with using running"));
        let is_doubted = mentions(lead, Words("if whether why when once after unless"));
        if is_command && (must_pass || checks_with) && !is_doubted {
            found.push(command.to_owned());
        }
    }
    found
}
