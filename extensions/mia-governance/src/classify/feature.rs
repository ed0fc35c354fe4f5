//! Whether an order is a feature, a refactoring or a migration.

use super::clause::Clause;
use super::lexicon::*;
use super::surface::is_about_surface;
use super::words::{Form, Word};

/// The word that makes it one.
pub(super) fn of<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let is_a_way =
        |it: &&[Word]| it[0].is_one_of("way option ability") && it[1].is_one_of("to for");
    let way = clause.words.windows(2).find(is_a_way);
    if let Some(pair) = way.filter(|_| !clause.does(CHANGES | REMOVES | DELETES)) {
        return pair.first();
    }
    let object = Object::of(clause);
    match clause.verb() {
        Some(verb) if !clause.is_wanted || !verb.is(READS) => {
            (builds(clause, verb, &object) || reshapes(clause, verb, &object)).then_some(verb)
        }
        _ => wished_for(clause, &object),
    }
}

/// What an order acts on.
struct Object<'w> {
    words: &'w [Word],
    is_large: bool,
    is_detail: bool,
}

impl<'w> Object<'w> {
    fn of(clause: &Clause<'w>) -> Self {
        let words = clause.subjects().first().copied().unwrap_or_default();
        let head = words.iter().rfind(|it| it.form != Form::Past);
        let is_detail = |it: &Word| {
            it.form == Form::Name || (it.is(CODE | DETAIL | TEST) && it.form != Form::Ing)
        };
        let is_measured =
            |it: &Word| it.text.starts_with(char::is_numeric) && it.text.ends_with("px");
        let is_everywhere = clause
            .named("across throughout everywhere whole entire all")
            .is_some();
        // "I forgot an await, add it".
        let stands_for_a_detail = head.is_some_and(|it| it.is(PRONOUN))
            && clause.earlier.iter().any(|it| it.is(CODE | SURFACE))
            && !clause.earlier.iter().any(|it| it.is(FEATURE));
        let is_suite = head.is_some_and(|it| it.is(TEST) && it.form == Form::S) && is_everywhere;
        Self {
            words,
            is_large: is_suite
                || head.is_some_and(|it| it.is(FEATURE) || it.is_one_of("support filter")),
            is_detail: is_about_surface(clause)
                || stands_for_a_detail
                || head.is_none_or(is_detail)
                || words
                    .iter()
                    .any(|it| it.is_one_of("file branch missing") || is_measured(it)),
        }
    }
}

/// Without a verb: "feature: tags", "I'd like a calendar", "users should be able to vote".
fn wished_for<'w>(clause: &Clause<'w>, object: &Object<'w>) -> Option<&'w Word> {
    let first = clause.words.first()?;
    if first.text == "from" && clause.has(TECHNOLOGY) && clause.named("to").is_some() {
        return Some(first);
    }
    if first.is_one_of("break go") && clause.named("into from").is_some() && !clause.has(SURFACE) {
        return Some(first);
    }
    let named = clause.words.iter().find(|it| {
        it.is_one_of("feat feature refactor refactoring migration ability")
            || it.text.ends_with("able to")
            || it.text.ends_with(" users")
            || (it.text == "want to" && first.is(RECORDS))
    });
    let is_new = first.is_one_of("a an new need");
    let is_wanted = clause.is_wanted && !first.is(PRONOUN) && !first.is_one_of("the my our");
    let wanted = || Some(first).filter(|_| is_wanted && !object.is_detail);
    named
        .or_else(|| clause.find(FEATURE).filter(|_| is_new || is_wanted))
        .or_else(wanted)
}

/// It makes something new.
fn builds(clause: &Clause<'_>, verb: &Word, object: &Object<'_>) -> bool {
    let has_word = |list| clause.named(list).is_some();
    match verb.text.as_str() {
        // Compiling, that is.
        "build" | "rebuild" => {
            clause
                .words
                .get(1)
                .is_some_and(|it| it.is_one_of("a an me us"))
                || (object.is_large && !has_word("project app"))
        }
        "split" => !object
            .words
            .last()
            .is_some_and(|it| it.is_one_of("line string sentence paragraph")),
        "write" | "generate" | "expose" => {
            object.is_large || (has_word("script") && has_word("that which"))
        }
        "send" | "show" => {
            clause.words.get(1).is_some_and(|it| it.is_one_of("a an"))
                && (object.is_large || has_word("chart graph"))
        }
        "get" if has_word("running working") && has_word("windows linux macos android ios arm") => {
            object.words.iter().any(|it| it.is(WHOLE))
        }
        "get" | "do" => {
            clause.words.get(1).is_some_and(|it| it.is_one_of("a an"))
                && clause.has(FEATURE | INTERFACE)
                && !object.is_detail
        }
        "make" => {
            let is_new = |it: &Word| it.is(CAPABLE);
            clause.words.iter().any(is_new)
                && !is_about_surface(clause)
                && object
                    .words
                    .iter()
                    .all(|it| !it.is(INTERFACE | CODE | DETAIL))
        }
        "schedule" | "track" | "connect" | "provide" | "offer" => {
            !object.is_detail && !clause.has(AUXILIARY)
        }
        "translate" => has_word("app site website ui"),
        "allow" | "let" | "enable" => {
            has_word("users people customers admins")
                || (verb.text == "allow"
                    && object.words.first().is_some_and(|it| it.form == Form::Ing))
        }
        _ if verb.is(ADDS) => {
            object.is_large
                || !(object.is_detail || is_an_entry(clause, object))
                || (clause.has(INTERFACE) && has_word("that which"))
        }
        _ => verb.is(BUILDS) || (verb.is(REWRITES) && !object.is_detail),
    }
}

/// "Add Spain to the country list", and not "add sorting to the user list".
fn is_an_entry(clause: &Clause<'_>, object: &Object<'_>) -> bool {
    let mut place = clause.words.iter().skip_while(|it| !it.is_one_of("to in"));
    let is_ability = |it: &Word| {
        it.is(FEATURE | READS | EXPOSES | CHANGES)
            || it.form == Form::S
            || ["ing", "tion"].iter().any(|end| it.text.ends_with(end))
    };
    let is_one_value = matches!(object.words, [word] if !is_ability(word));
    let is_small = !object.words.iter().any(is_ability);
    place.any(|it| {
        it.is_one_of(
            "codeowners authors maintainers contributors dependencies deps devdependencies",
        ) || (is_small && it.text == "file")
            || (is_one_value
                && (it.is(CODE | DETAIL) || it.is_one_of("list dropdown config allowlist")))
            || (is_small && it.form == Form::Name)
    })
}

/// It moves code, or trades one technology for another.
fn reshapes(clause: &Clause<'_>, verb: &Word, object: &Object<'_>) -> bool {
    let has_word = |list| clause.named(list).is_some();
    let is_path = |it: &Word| it.form == Form::Name && it.text.contains(['.', '_', '/']);
    let is_everywhere = has_word("across throughout everywhere");
    let trades_tools =
        clause.words.iter().any(|it| it.is(TECHNOLOGY | LANGUAGE)) && !clause.has(SURFACE);
    let is_many = object
        .words
        .iter()
        .any(|it| it.form == Form::S || it.is(GENERIC | INTERFACE));
    let mut place = clause.words.iter().skip_while(|it| it.text != "into");
    let gets_a_home =
        place.any(|it| it.is(FEATURE) || it.is_one_of("crate package component components store"));
    match verb.text.split(' ').next().unwrap_or_default() {
        "switch" | "move" | "convert" | "upgrade" => {
            let names_code = match clause.words.get(1).is_some_and(|it| it.text == "from") {
                true => clause.words.iter().any(is_path),
                false => clause.words.iter().any(|it| it.form == Form::Name),
            };
            (has_word("from") && has_word("to") && !names_code && !clause.has(PROSE))
                || (verb.is_one_of("switch move") && trades_tools && has_word("to"))
                || (verb.text == "convert" && !object.is_detail && (trades_tools || is_many))
                || (verb.text == "convert"
                    && trades_tools
                    && (is_many || has_word("folder directory")))
                || (verb.text == "upgrade" && is_major_version(clause))
                || (object.is_large && has_word("to into"))
                || gets_a_home
        }
        "replace" | "swap" => {
            has_word("with for")
                && (clause.has(FEATURE)
                    || is_everywhere
                    || trades_tools
                    || has_word("custom homegrown"))
        }
        "bump" => is_major_version(clause),
        "change" => has_word("from") && has_word("to") && trades_tools,
        "extract" => clause.has(FEATURE) || has_word("crate package base shared common"),
        "turn" | "pull" | "merge" | "combine" => gets_a_home,
        "separate" => has_word("from") && !object.is_detail,
        "dedupe" | "deduplicate" => is_everywhere,
        _ => false,
    }
}

/// A framework goes to a version without a dot: "upgrade to React 19".
fn is_major_version(clause: &Clause<'_>) -> bool {
    let is_major = |it: &Word| it.text.trim_end_matches(".0").parse::<u8>().is_ok();
    clause
        .named("react angular vue svelte django rails laravel next.js nextjs")
        .is_some()
        && clause.words.iter().any(is_major)
}
