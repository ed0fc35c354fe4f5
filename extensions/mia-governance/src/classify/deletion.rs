//! Whether an order destroys data. "Delete" says little by itself: its object decides.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::{MOST_VERBS, is_ordered, risk};
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let may_destroy = |word: &Word| {
        word.is(WIPES | DELETES | REMOVES)
            || word.is_one_of("format reformat restore")
            || is_cleaning(word)
    };
    let verbs = clause.words.iter().enumerate();
    let verbs = verbs.filter(|(_, word)| may_destroy(word)).take(MOST_VERBS);
    verbs
        .filter(|(at, _)| is_ordered(clause, *at))
        .find_map(|(at, verb)| {
            let victim = victim(clause, at)?;
            let named = Some(victim).filter(|it| it.text != verb.text);
            Some(risk("it deletes data", [verb].into_iter().chain(named)))
        })
}

fn is_cleaning(word: &Word) -> bool {
    word.is(VAGUE) && word.text.starts_with("clean")
}

/// The word for the data that the verb at `at` destroys, or the verb itself if no word names it.
fn victim<'w>(clause: &Clause<'w>, at: usize) -> Option<&'w Word> {
    let (verb, rest) = (&clause.words[at], &clause.words[at + 1..]);
    let objects = clause.objects(at);
    let mut heads = objects.iter().filter_map(|it| it.last());
    let goes_on_with = |list| rest.iter().any(|it| it.is_one_of(list));
    let has_object = rest.first().is_some_and(|it| it.is(DETERMINER));
    let is_passive =
        (verb.form == Form::Past && !has_object) || verb.text == "gone" || rest.is_empty();
    let is_pronoun = |word: &Word| word.is(PRONOUN) || word.text == "all";
    let points_back = rest.first().is_some_and(|it| it.is(PRONOUN))
        && objects.first().is_none_or(|it| it.iter().all(is_pronoun));

    match verb.text.as_str() {
        _ if verb.is(TOUCHES_UP) => heads.find(|it| it.is_one_of("disk drive partition volume")),
        "restore" => heads.find(|it| it.is_one_of("database db backup snapshot dump")),
        _ if is_cleaning(verb) => heads.find(|it| {
            let is_many = it.text == "data" || it.form == Form::S;
            it.is(DATA) && is_many && !it.is_one_of("files messages changes commits logs")
        }),
        // Text is truncated to a length, and a process is killed.
        "truncate" if goes_on_with("to at after ellipsis") && !clause.has(STORE) => None,
        "kill" if goes_on_with("server instance") => None,
        "rm" if rest.first().is_some_and(|it| it.is_one_of("rf r fr")) => {
            let mut paths = rest[1..]
                .iter()
                .take_while(|it| !it.is(JOINT | PREPOSITION))
                .peekable();
            let is_safe =
                paths.peek().is_some() && paths.all(|it| (it.tags | it.inner).any(DISPOSABLE));
            rest.first().filter(|_| !is_safe)
        }
        _ if is_passive || points_back => {
            let before = clause.words[..at]
                .iter()
                .rev()
                .chain(clause.earlier.iter().rev());
            match before
                .take(64)
                .find(|it| it.is(STORE | DATA | CODE | SURFACE))
            {
                Some(word) => Some(word).filter(|it| it.is(STORE | DATA) && !it.is(CODE)),
                None => Some(verb).filter(|it| it.is(WIPES)),
            }
        }
        _ => objects
            .iter()
            .find_map(|object| victim_in(object, clause, at)),
    }
}

fn victim_in<'w>(object: &'w [Word], clause: &Clause<'w>, at: usize) -> Option<&'w Word> {
    let (verb, rest) = (&clause.words[at], &clause.words[at + 1..]);
    let is_sql = verb.is_one_of("drop truncate")
        || clause
            .words
            .iter()
            .any(|it| it.is_one_of("database db sql"));
    let is_on_screen = clause.has(INTERFACE | SURFACE);
    let is_data = |word: &Word| {
        let is_shown =
            word.is_one_of("table column columns row rows entry message content instance");
        holds_data(word) && !(is_shown && is_on_screen && !is_sql)
    };
    let is_harmless = |word: &Word| {
        (word.tags | word.inner).any(CODE | SURFACE | INTERFACE | TEST) && !holds_data(word)
    };
    // The later word is what the object is: "user data", and "data label".
    let data = object.iter().rposition(is_data);
    if is_disposable(object) || object.iter().rposition(is_harmless) > data {
        return None;
    }
    if let Some(at) = data.filter(|at| is_meant(object, *at)) {
        return object.get(at);
    }
    if is_on_screen && !is_sql {
        return None;
    }

    let place = rest.iter().skip_while(|it| !it.is_one_of("from in on out"));
    let is_store = |it: &&Word| {
        it.is(STORE | PRODUCTION) && !it.is_one_of("folder directory dir repo branch index")
    };
    let head = object.iter().rfind(|it| it.form != Form::Past);
    let head_is = |list| head.is_some_and(|it| it.is_one_of(list));
    let is_sweeping = rest.iter().take(2).any(|it| it.is(EVERY))
        || head.is_some_and(|it| it.form == Form::S)
        || head_is("project codebase app")
        || (object.is_empty() && rest.first().is_some_and(|it| it.text == "from"));
    let is_grave = head_is("everything everyone")
        || (head_is("main master origin/main origin/master")
            && (verb.is(DELETES) || verb.is_one_of("overwrite reset")))
        || (!head_is("file") && (verb.is(WIPES) || (verb.is(DELETES) && is_sweeping)));
    place
        .take(5)
        .find(is_store)
        .or(is_grave.then(|| head.unwrap_or(verb)))
}

fn holds_data(word: &Word) -> bool {
    let endings = [
        ".db", ".sqlite", ".sqlite3", ".git", ".env", ".bak", ".dump",
    ];
    word.is(STORE | DATA)
        || endings.iter().any(|it| word.text.ends_with(it))
        || (word.is_quoted && word.inner.any(STORE | DATA))
}

/// "The temp files" are, and "the temp tables" are not.
fn is_disposable(object: &[Word]) -> bool {
    let is_valuable = |it: &Word| {
        it.is(STORE | DATA)
            && !it.is_one_of("file files folder folders directory directories dir logs")
    };
    object.iter().any(|it| it.is(DISPOSABLE)) && !object.iter().any(is_valuable)
}

/// Whether that word is what the object names: "users" is, and "user" in "user avatar" is not.
fn is_meant(object: &[Word], at: usize) -> bool {
    let (word, next) = (&object[at], object.get(at + 1));
    let is_last =
        next.is_none_or(|it| it.form != Form::Base || it.text.starts_with(char::is_numeric));
    // One file or one change is a bounded edit.
    !word.is_one_of("file change commit log message entry line")
        && (word.form == Form::S || word.is(STORE) || is_last)
}
