//! Whether an order destroys data. "Delete" says little by itself: its object decides.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::{MOST_VERBS, is_ordered, risk};
use super::words::{Form, Gap, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let may_destroy = |word: &Word| {
        word.is(WIPES | DELETES | REMOVES)
            || word.is_one_of("format reformat restore cascade shrink")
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
    let has_object = rest
        .first()
        .is_some_and(|it| it.is(DETERMINER) && it.gap == Gap::Space);
    let is_passive =
        (verb.form == Form::Past && !has_object) || verb.text == "gone" || rest.is_empty();
    let is_pronoun = |word: &Word| word.is(PRONOUN) || word.text == "all";
    let is_remainder = matches!(objects[..], [[word]] if word.is_one_of("rest others"));
    let points_back = is_remainder
        || (rest.first().is_some_and(|it| it.is(PRONOUN))
            && objects.first().is_none_or(|it| it.iter().all(is_pronoun)));

    match verb.text.as_str() {
        _ if verb.is(TOUCHES_UP) || verb.text == "shrink" => heads
            .find(|it| it.is_one_of("disk drive partition volume") || it.text.starts_with("dev/")),
        // "Cascade the delete".
        "cascade" => Some(verb).filter(|_| clause.has(DELETES) && !clause.has(SURFACE)),
        "restore" => heads.find(|it| it.is_one_of("database db backup snapshot dump")),
        _ if is_cleaning(verb) => heads.find(|it| {
            let is_many = it.text == "data" || it.form == Form::S;
            let is_emptied = verb.text == "clean" && it.is_one_of("database db bucket");
            is_emptied
                || (it.is(DATA) && is_many && !it.is_one_of("files messages changes commits logs"))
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
        _ if is_passive && is_disposable(&clause.words[..at]) => None,
        _ if is_passive || points_back => {
            let before = clause.words[..at]
                .iter()
                .rev()
                .chain(clause.earlier.iter().rev());
            match before
                .take(64)
                // In "the payment module", the payment is not what is meant.
                .find(|it| it.is(STORE | DATA | CODE | SURFACE) || it.text == "module")
            {
                Some(word) => Some(word).filter(|it| it.is(STORE | DATA) && !it.is(CODE)),
                None => {
                    let is_many = clause.has(EVERY)
                        || (is_passive && clause.words[..at].last().is_some_and(is_unknown_plural));
                    Some(verb)
                        .filter(|it| it.is(WIPES) || clause.is_final || (it.is(DELETES) && is_many))
                }
            }
        }
        _ => objects
            .iter()
            .find_map(|object| victim_in(object, clause, at)),
    }
}

fn victim_in<'w>(object: &'w [Word], clause: &Clause<'w>, at: usize) -> Option<&'w Word> {
    let (verb, rest) = (&clause.words[at], &clause.words[at + 1..]);
    // People write comments too.
    let is_by_someone = |it: &[Word]| it[0].text == "by" && it[1..].iter().any(|it| it.is(RECORDS));
    if object
        .last()
        .is_some_and(|it| it.is_one_of("comment comments"))
        && rest.windows(3).take(8).any(is_by_someone)
    {
        return object.last();
    }
    let is_sql = verb.is_one_of("drop truncate")
        || clause
            .words
            .iter()
            .any(|it| it.is_one_of("database db sql"));
    // In "the comments table", the comments are what is stored.
    let names_a_table = matches!(object, [.., name, table]
        if name.form == Form::S && table.text == "table" && object.len() == rest.len().saturating_sub(1));
    let is_on_screen = clause.has(INTERFACE) || (clause.has(SURFACE) && !names_a_table);
    let is_data = |word: &Word| {
        let is_shown =
            word.is_one_of("table column columns row rows entry message content instance");
        holds_data(word) && !(is_shown && is_on_screen && !is_sql)
    };
    let is_harmless = |word: &Word| {
        (word.tags | word.inner).any(CODE | CHORE | SURFACE | INTERFACE | TEST) && !holds_data(word)
    };
    if !clause.has(INTERFACE)
        && let Some(storage) = storage_of(object, rest)
    {
        return Some(storage);
    }
    // The later word is what the object is: "user data", and "data label".
    let data = object.iter().rposition(is_data);
    if is_disposable(object)
        || is_clutter(object, rest)
        || is_in_memory(rest)
        || object.iter().rposition(is_harmless) > data
    {
        return None;
    }
    if let Some(at) = data.filter(|at| is_meant(object, *at)) {
        return object.get(at);
    }
    // "Delete user bob".
    if let [kind, name] = object
        && kind.is_one_of("user tenant customer account member org organization workspace")
        && rest.first().is_some_and(|it| it.text == kind.text)
        && name.tags == Tags::default()
        && !is_on_screen
    {
        return Some(kind);
    }
    if is_on_screen && !is_sql {
        return None;
    }

    let place = rest.iter().skip_while(|it| !it.is_one_of("from in on out"));
    let is_store = |it: &&Word| {
        it.is(STORE | PRODUCTION) && !it.is_one_of("folder directory dir repo branch index")
    };
    // In "the answers we've collected", the noun comes before its description.
    let noun = object
        .split(|it| it.is_one_of("weve ive youve theyve"))
        .next()?;
    let head = noun.iter().rfind(|it| it.form != Form::Past);
    let head_is = |list| head.is_some_and(|it| it.is_one_of(list));
    let is_sweeping = rest.iter().take(2).any(|it| it.is(EVERY))
        || head.is_some_and(|it| it.form == Form::S)
        || head_is("project codebase app")
        || (object.is_empty() && rest.first().is_some_and(|it| it.text == "from"));
    // A plural that nothing marks as code is taken for data, given one more sign of it.
    let is_dated = rest
        .iter()
        .take(8)
        .any(|it| it.is_one_of("older inactive expired"));
    let is_stock = object.iter().any(|it| it.form == Form::S && it.is(RECORDS))
        || (head.is_some_and(is_unknown_plural) && is_dated);
    let is_grave = clause.is_final
        || (is_stock && !clause.has(CODE))
        || head_is("everything everyone")
        || (head_is("whatever anything") && verb.is(DELETES))
        || (head_is("main master origin/main origin/master")
            && (verb.is(DELETES) || verb.is_one_of("overwrite reset")))
        || (!head_is("file") && (verb.is(WIPES) || (verb.is(DELETES) && is_sweeping)));
    // "The S3 client" is code that talks to a store.
    let is_adapter = |it: &Word| it.is_one_of("client module helper adapter wrapper call");
    let is_in_code = place
        .clone()
        .skip(1)
        .take_while(|it| !it.is(PREPOSITION | JOINT))
        .take(5)
        .last()
        .is_some_and(is_adapter);
    place
        .take(5)
        .find(is_store)
        .filter(|_| !is_in_code)
        .or(is_grave.then(|| head.unwrap_or(verb)))
}

/// Whatever is taken from a storage service is data, be it called a version or a label.
fn storage_of<'w>(object: &[Word], rest: &'w [Word]) -> Option<&'w Word> {
    let head = object.iter().rfind(|it| it.form != Form::Past)?;
    let is_many = head.form == Form::S || head.is_one_of("version copy");
    let source = rest
        .iter()
        .take(16)
        .skip_while(|it| !it.is_one_of("from in into"));
    let mut source = source.take_while(|it| !it.is(CONDITION));
    let storage = source.find(|it| it.is(STORAGE))?;
    let is_meant = source
        .next()
        .is_none_or(|it| it.is(STORAGE | FILLER | PREPOSITION));
    (is_many && is_meant && !head.is(CHORE | SLIGHT) && !is_clutter(object, rest))
        .then_some(storage)
}

fn is_unknown_plural(word: &Word) -> bool {
    word.form == Form::S && !word.is(CODE | SURFACE | INTERFACE | TEST | DETAIL | FAULT)
}

fn holds_data(word: &Word) -> bool {
    let endings = [
        ".ssh", ".db", ".sqlite", ".sqlite3", ".git", ".env", ".bak", ".dump",
    ];
    word.is(STORE | DATA | SYSTEM)
        || endings.iter().any(|it| word.text.ends_with(it))
        || (word.is_quoted && word.inner.any(STORE | DATA))
}

/// "The trailing dots", and whatever is inside a source file.
fn is_clutter(object: &[Word], rest: &[Word]) -> bool {
    const SOURCE: &str =
        "rs py js jsx ts tsx go java kt rb php c h cpp cs swift vue html json toml yaml yml";
    let is_source = |it: &Word| {
        let ending = it.text.rsplit_once('.').map(|it| it.1);
        SOURCE.split(' ').any(|it| Some(it) == ending)
    };
    let place = rest
        .iter()
        .take(12)
        .skip_while(|it| !it.is_one_of("in from"));
    let is_kept = object
        .iter()
        .any(|it| it.is(RECORDS | STORE) && !it.is_one_of("branch branches"));

    !is_kept && (object.iter().any(|it| it.is(LEFTOVER)) || place.take(3).any(is_source))
}

/// "Drop the empty rows from the dataframe".
fn is_in_memory(rest: &[Word]) -> bool {
    let near = &rest[..rest.len().min(12)];
    let mut place = near.iter().skip_while(|it| !it.is_one_of("in from after"));
    place.any(|it| it.is(MEMORY))
        && !near
            .iter()
            .any(|it| it.is_one_of("database db table tables bucket"))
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
    let is_data_file =
        word.text == "file" && at > 0 && object[at - 1].is_one_of("sqlite database db data");
    is_data_file
        || !word.is_one_of("file change commit log message entry line")
            && (word.form == Form::S || word.is(STORE) || is_last)
}
