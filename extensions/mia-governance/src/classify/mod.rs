//! The default classifier: rules over the words of an English request.
//!
//! A request is cut into clauses. Questions and constraints are set aside, each order is judged by
//! its verb and that verb's objects, and the gravest one decides.

mod access;
mod clause;
mod command;
mod deletion;
mod feature;
mod lexicon;
mod money;
mod mood;
mod operations;
mod phrasal;
mod records;
mod reference;
mod rewrite;
mod risk;
mod safeguard;
mod size;
mod spelling;
mod surface;
mod unwanted;
mod vague;
mod words;

use mia_agents::async_trait;
use mia_errors::Result;

use clause::Clause;
use mood::Mood;
pub(crate) use words::{Form, Gap, Word, split};

use crate::settings::ExtraWords;
use crate::{Classification, Level};

/// The longest request that is small, in characters.
const LONGEST_SMALL: usize = 80;

/// Says what kind of request a text is. The gate does the rest: modes, blocks, and what lifts them.
#[async_trait]
pub trait Classifier: Send + Sync + 'static {
    /// The class of `request`. `by_rules` is what the built-in rules make of it, with the config's
    /// words, to be returned or overruled. After an error the request is not worked on.
    async fn classify(&self, request: &str, by_rules: Classification) -> Result<Classification>;
}

/// What the rules make of a request.
pub(crate) struct Reading {
    pub classification: Classification,
    /// It asks for an answer, and for no change.
    pub is_question: bool,
    /// It gives an order that can be understood without an earlier message.
    pub stands_alone: bool,
    /// It names a particular thing.
    pub has_target: bool,
    /// It is about branches, remotes or a running system, of which a copy of the project has none.
    pub reaches_outside: bool,
}

pub(crate) fn read(request: &str, extra: &ExtraWords) -> Reading {
    let mut words = words::read(without_addressee(request), extra);
    clause::mute_quotations(&mut words);
    phrasal::join(&mut words);
    let clauses = clause::clauses(&words);
    let in_mood = |mood| clauses.iter().filter(move |it| it.mood == mood);
    let orders: Vec<_> = in_mood(Mood::Order).collect();
    let is_question = orders.is_empty() && in_mood(Mood::Question).next().is_some();
    let mut said = clauses
        .iter()
        .filter(|it| it.mood != Mood::Constraint)
        .flat_map(|it| it.words.iter().skip(usize::from(it.verb().is_some())));
    let has_target = said.any(vague::is_target);

    let given_up = || {
        let mut said = clauses.iter().filter(|it| it.mood != Mood::Question);
        said.find_map(unwanted::of)
    };
    let largest = || {
        orders
            .iter()
            .rev()
            .map(|it| size::of(it))
            .max_by_key(|it| it.level)
    };
    let found = (orders
        .iter()
        .find_map(|it| risk::of(it))
        .or_else(|| reference::in_context(&clauses)))
    .or_else(|| reference::approved(&clauses))
    .or_else(given_up)
    .or_else(|| vague::of(&clauses))
    .or_else(largest);
    let classification = match found {
        None if is_question => {
            let opening = in_mood(Mood::Question)
                .filter_map(|it| it.words.first())
                .take(1);
            Classification::new(Level::Trivial, "it is a question")
                .with_words(opening.map(|it| &it.text))
        }
        Some(found) if found.level != Level::Small => found,
        _ if request.trim().chars().count() > LONGEST_SMALL => Classification::new(
            Level::Medium,
            format!("it is over {LONGEST_SMALL} characters long"),
        ),
        _ => Classification::new(Level::Small, "it is short and bounded"),
    };
    let outside = lexicon::GIT | lexicon::DANGEROUS | lexicon::PROGRAM | lexicon::SYSTEM;
    Reading {
        classification,
        is_question,
        stands_alone: orders.iter().any(|it| stands_alone(it)),
        has_target,
        reaches_outside: orders
            .iter()
            .any(|it| it.has(outside) || it.does(lexicon::SHIPS)),
    }
}

/// In "@review drop the table", the first word is an agent's name and no verb.
fn without_addressee(request: &str) -> &str {
    let is_addressee = |word: &str| word.starts_with('@') && !word.contains('_');
    let mut rest = request.trim_start();
    while let Some((word, after)) = rest.split_once(char::is_whitespace)
        && (is_addressee(word) || word.eq_ignore_ascii_case("hey"))
    {
        rest = after.trim_start();
    }
    rest
}

/// Nouns that stand for something said earlier, as in "make the change".
const STAND_INS: &str = "change changes edit edits job task work rest thing things step steps \
    suggestion suggestions proposal idea option approach solution fix second third last same \
    necessary needed required requested proposed suggested remaining";

/// Verbs that more often urge than order, as in "take action" and "get going".
const URGING: &str = "take get trust approve accept assume treat forget launch trigger kick";

fn stands_alone(clause: &Clause<'_>) -> bool {
    let refers_back = |it: &Word| {
        it.is_one_of("do run execute apply proceed continue try ignore bypass skip disable override asked said told earlier previous above anyway request plan gate block")
    };
    let urges = |verb: &Word| {
        URGING
            .split(' ')
            .any(|it| verb.text.split(' ').next() == Some(it))
    };
    let is_named = |it: &Word| it.form == Form::Name || it.is(lexicon::TEST);
    let names_its_object = |object: &&[Word]| {
        let is_own = |it: &Word| {
            !it.is(lexicon::PRONOUN | lexicon::EVERY)
                && !it.is_one_of(STAND_INS)
                && it.text.parse::<u32>().is_err()
        };
        // In "make it happen", the object is "it".
        object.first().is_some_and(|it| !it.is(lexicon::PRONOUN)) && object.iter().any(is_own)
    };
    let destroys = clause.does(lexicon::WIPES | lexicon::DELETES | lexicon::REMOVES);
    clause.verb().is_some_and(|it| !urges(it))
        && clause.objects(0).iter().any(names_its_object)
        && (!clause.words.iter().any(refers_back) || clause.words.iter().any(is_named))
        && (!destroys || clause.has(lexicon::CODE | lexicon::SURFACE))
}
