//! The order that follows from what the intents are about.

use super::{Dependencies, Reason};
use crate::planner::english::connective::Joint;
use crate::planner::english::files::file_name;
use crate::planner::english::reference::{known_things, points_back, pronoun};
use crate::planner::english::token::{Token, beginning, mentions, tokenize, word_at};
use crate::planner::english::verbs::{object, plain};
use crate::planner::english::words::{Bag, Words};
use crate::planner::{Intent, IntentKind as Kind};

/// What follow-up work speaks of when it means "the work so far".
const GENERAL: Words = Words(
    "test spec suite unit integration regression full whole existing pass green work works break broke \
     nothing build builds compile compiles change code doc documentation changelog readme entry note \
     summary short brief pr pull request release branch main master origin upstream staging production \
     prod version did done back sure case coverage linter check diff behaviour behavior feature",
);

const SHIPPING: Words = Words("commit push deploy release merge tag ship");

struct Reading<'i> {
    intent: &'i Intent,
    tokens: Vec<Token<'i>>,
    verb: String,
    /// The verb alone, which "the removal" names too.
    act: Bag,
    words: Bag,
    topic: Bag,
    things: Vec<Bag>,
    files: Vec<String>,
    /// Whether it names nothing in particular: "run the tests".
    is_general: bool,
}

impl<'i> Reading<'i> {
    fn of(intent: &'i Intent) -> Self {
        let tokens = tokenize(&intent.text);
        let verb = plain(word_at(&tokens, 0)).unwrap_or_else(|| word_at(&tokens, 0).to_owned());
        let main = tokens
            .split(|it| it.is(Words("so because if when unless")))
            .next()
            .unwrap_or_default();
        Self {
            act: Bag::of_text(&verb),
            words: Bag::of(&tokens),
            topic: Bag::of(object(&tokens)),
            things: known_things(beginning(&tokens)),
            files: beginning(&tokens)
                .iter()
                .filter_map(file_name)
                .map(str::to_owned)
                .collect(),
            is_general: Bag::of(main.get(1..).unwrap_or_default())
                .without(GENERAL)
                .is_empty()
                || (intent.kind == Kind::Verify && tokens.iter().any(|it| it.code().is_some())),
            intent,
            tokens,
            verb,
        }
    }
}

pub(super) fn add(intents: &[Intent], found: &mut Dependencies) {
    let readings: Vec<_> = intents.iter().map(Reading::of).collect();
    let mut antecedents: Vec<Vec<usize>> = Vec::new();
    for (index, later) in readings.iter().enumerate() {
        antecedents.push(antecedents_of(&readings, &antecedents));
        for &needs in &antecedents[index] {
            found.add(index, needs, Reason::RefersBack);
        }
        let mut has_topic = !antecedents[index].is_empty();
        for (needs, earlier) in readings[..index].iter().enumerate().rev() {
            if shares_file(earlier, later) && !found.waits_for(index, needs) {
                found.add(index, needs, Reason::RefersBack);
            } else if later.intent.place.joint != Joint::Apart
                && !has_topic
                && speaks_of(earlier, later)
            {
                has_topic = found.add(index, needs, Reason::RefersBack);
            }
        }
        for (needs, earlier) in readings[..index].iter().enumerate().rev() {
            if is_customary(earlier, later, needs + 1 == index, has_topic) {
                found.add(index, needs, Reason::Customary);
            }
        }
    }
}

/// What the pronouns of the next intent stand for, given what those of the earlier ones do.
fn antecedents_of(readings: &[Reading<'_>], known: &[Vec<usize>]) -> Vec<usize> {
    let this = &readings[known.len()];
    let lead = tokenize(this.intent.lead.as_deref().unwrap_or_default());
    // In "the logo is blurry, so fix it", the lead holds the antecedent.
    if !this.intent.is_conditional()
        && lead.first().is_some_and(|it| it.word == "the")
        && mentions(&lead, Words("is are"))
    {
        return Vec::new();
    }
    let lead_points = mentions(
        &lead,
        Words(
            "it they them that this those these both each so not any result results findings find",
        ),
    ) || this.intent.is_conditional() && !lead.is_empty();
    let Some(previous) = known.len().checked_sub(1) else {
        return Vec::new();
    };
    if this.intent.place.subject.is_some() || !(points_back(&this.tokens) || lead_points) {
        return Vec::new();
    }
    let before = readings[previous].intent;
    // In "build X, test it and document it", both mean X and neither waits for the other.
    let is_aside =
        |intent: &Intent| matches!(intent.kind, Kind::Test | Kind::Verify | Kind::Document);
    let are_siblings = is_aside(before)
        && is_aside(this.intent)
        && (before.kind == Kind::Document || this.intent.kind == Kind::Document);
    if are_siblings && !known[previous].is_empty() && pronoun(&this.tokens).is_some() {
        return known[previous].clone();
    }
    if pronoun(&this.tokens).is_some_and(|it| Words("them both these those each their").has(it)) {
        let alike = |&it: &usize| readings[it].intent.kind == before.kind;
        return (0..=previous).rev().take_while(alike).collect();
    }
    vec![previous]
}

fn shares_file(earlier: &Reading<'_>, later: &Reading<'_>) -> bool {
    let only_reads = |it: &Reading<'_>| it.intent.kind.only_looks();
    !(only_reads(earlier) && only_reads(later))
        && earlier.intent.text != later.intent.text
        && later.files.iter().any(|file| earlier.files.contains(file))
}

/// Whether `later` names the thing that `earlier` makes, finds or changes.
fn speaks_of(earlier: &Reading<'_>, later: &Reading<'_>) -> bool {
    let provides = !matches!(
        earlier.intent.kind,
        Kind::Change | Kind::Fix | Kind::Remove | Kind::Deliver
    );
    let follows_up = later.intent.kind.follows_up() && !earlier.intent.kind.follows_up();
    let is_same = |thing: &Bag| {
        let is_within = earlier.words.shared(thing) == thing.len();
        let on_topic = earlier.topic.shared(thing);
        (is_within && (on_topic > 0 || follows_up))
            || (on_topic > 0 && on_topic == earlier.topic.len())
    };
    let names_the_act = later.things.contains(&earlier.act);
    names_the_act
        || earlier.verb != later.verb
            && (provides || follows_up)
            && later.things.iter().any(is_same)
        || earlier.intent.kind == Kind::Create
            && later.intent.kind.follows_up()
            && later.things.iter().any(is_same)
}

/// Whether `later`, said in the same breath, is the natural next step.
fn continues(earlier: &Reading<'_>, later: &Reading<'_>) -> bool {
    const FALLOUT: Words = Words(
        "imports references callers usages uses sites dependents consumers warnings errors failures snapshots",
    );
    const SUPPLYING: Words = Words(
        "parse install set load scrape extract gather collect start spin provision import build compile launch",
    );
    const CONSUMING: Words = Words(
        "run apply compute calculate count plot configure train load seed measure analyse analyze aggregate test",
    );
    let (first, second) = (earlier.intent.kind, later.intent.kind);
    let confirms = Words("verify confirm ensure validate").has(&later.verb)
        || Words("sure that").has(word_at(&later.tokens, 1));
    let observes = second.only_looks() || Words("watch monitor notify announce").has(&later.verb);
    let disturbs = first == Kind::Restructure
        || Words("split update upgrade bump replace remove delete enable change")
            .has(&earlier.verb);
    let redoes =
        Words("regenerate rebuild recompile restart redeploy rerun re-run").has(&later.verb);
    let depicts = Words("chart plot graph visualise visualize").has(&later.verb);
    (confirms && !first.only_looks())
        || (redoes && disturbs)
        || depicts
        || (observes && SHIPPING.has(&earlier.verb))
        || (first.only_looks() && mentions(&later.tokens, Words("if needed necessary")))
        || (disturbs
            && earlier.verb != "update"
            && Words("update fix adjust").has(&later.verb)
            && later.tokens.last().is_some_and(|it| it.is(FALLOUT)))
        || (SUPPLYING.has(&earlier.verb) && CONSUMING.has(&later.verb))
}

fn is_customary(
    earlier: &Reading<'_>,
    later: &Reading<'_>,
    is_next: bool,
    has_topic: bool,
) -> bool {
    const DIAGNOSING: Words = Words(
        "investigate find profile reproduce diagnose debug identify locate research read study analyse \
         analyze figure measure trace understand look determine bisect compare evaluate",
    );
    const PREPARING: Words = Words(
        "back backup clone download fetch pull stop checkout scaffold bootstrap initialise initialize init",
    );
    let (first, second) = (earlier.intent, later.intent);
    if matches!(second.place.joint, Joint::Also | Joint::Apart) {
        return false;
    }
    let in_bullets = second.place.list.is_some() && first.place.block != second.place.block;
    let is_joined =
        is_next && first.place.timing.is_none() && first.place.sentence == second.place.sentence;
    let changes = !first.kind.only_looks();
    let is_general = later.is_general && !has_topic;
    if is_joined && earlier.verb != later.verb && continues(earlier, later) {
        return true;
    }
    match second.kind {
        Kind::Deliver
            if later.is_general
                || has_topic && later.topic.is_empty()
                || SHIPPING.has(&later.verb) =>
        {
            !in_bullets && (changes || first.kind == Kind::Verify)
                || later.is_general && later.verb == "commit"
        }
        Kind::Report if is_general => true,
        Kind::Verify | Kind::Review if is_general => {
            changes && !in_bullets && first.kind != Kind::Document
        }
        Kind::Test if is_general => is_next && !in_bullets && !first.kind.follows_up(),
        Kind::Document if is_general && !in_bullets => {
            let records = mentions(&later.tokens, Words("changelog change changes summary"))
                || later.verb == "document";
            !first.kind.follows_up()
                && ((records && changes)
                    || (first.kind == Kind::Create
                        && mentions(&later.tokens, Words("docs documentation"))))
        }
        Kind::Decide => is_joined || (is_next && first.kind.only_looks()),
        Kind::Run | Kind::Verify if later.verb == "run" && !has_topic => {
            changes && first.place.sentence == second.place.sentence && earlier.verb != "run"
        }
        Kind::Inquire => false,
        _ => {
            let informs =
                matches!(first.kind, Kind::Design | Kind::Decide) || DIAGNOSING.has(&earlier.verb);
            is_joined && (informs || PREPARING.has(&earlier.verb)) && earlier.verb != later.verb
        }
    }
}
