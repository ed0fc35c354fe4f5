//! The order in which developers usually do things.

use super::reading::Reading;
use crate::planner::IntentKind as Kind;
use crate::planner::english::connective::Joint;
use crate::planner::english::token::{mentions, word_at};
use crate::planner::english::words::{PREPOSITIONS, Words};

const SHIPPING: Words = Words("commit push deploy release merge tag ship");

/// Whether `earlier` brings about a state that whatever is said next is meant to start from.
fn sets_stage(earlier: &Reading<'_>) -> bool {
    const PREPARING: Words = Words(
        "back backup clone download fetch pull stop checkout scaffold bootstrap initialise initialize \
         init run execute rebase revert restore",
    );
    PREPARING.has(&earlier.verb)
        || SHIPPING.has(&earlier.verb)
        || (Words("set spin").has(&earlier.verb) && word_at(&earlier.tokens, 1) == "up")
}

/// Whether `later` names something that `earlier` names too, and not by a word that fits anything.
fn shares_subject(earlier: &Reading<'_>, later: &Reading<'_>) -> bool {
    const COMMON: Words = Words(
        "page file module code test app project repo old broken unused missing version error bug \
         issue service endpoint script function user add update fix change build",
    );
    let own = earlier.words.clone().without(COMMON);
    later.things.iter().any(|thing| own.shared(thing) > 0)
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
    let mends_findings = first.only_looks() && first != Kind::Report && second == Kind::Fix;
    // Tests that name no target of their own are for the work just mentioned.
    let covers =
        second == Kind::Test && !first.follows_up() && !mentions(&later.tokens, PREPOSITIONS);
    let disturbs = first == Kind::Restructure
        || Words("split update upgrade bump replace remove delete enable change")
            .has(&earlier.verb);
    let redoes =
        Words("regenerate rebuild recompile restart redeploy rerun re-run").has(&later.verb);
    let depicts = Words("chart plot graph visualise visualize").has(&later.verb);
    ((confirms || redoes) && !first.only_looks())
        || sets_stage(earlier)
        || shares_subject(earlier, later)
        || mends_findings
        || covers
        || depicts
        || Words("report tell").has(&later.verb)
        || (first.only_looks() && mentions(&later.tokens, Words("if needed necessary")))
        || (disturbs
            && earlier.verb != "update"
            && Words("update fix adjust").has(&later.verb)
            && later.tokens.last().is_some_and(|it| it.is(FALLOUT)))
        || (SUPPLYING.has(&earlier.verb) && CONSUMING.has(&later.verb))
}

pub(super) fn is_customary(
    earlier: &Reading<'_>,
    later: &Reading<'_>,
    is_next: bool,
    has_topic: bool,
) -> bool {
    const DIAGNOSING: Words = Words(
        "investigate find profile reproduce diagnose debug identify locate research read study analyse \
         analyze figure measure trace understand look determine bisect compare evaluate",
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
            is_joined && informs && earlier.verb != later.verb
        }
    }
}
