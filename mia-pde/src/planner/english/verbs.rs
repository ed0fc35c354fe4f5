//! The verbs of a request, by the kind of work that each asks for.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::token::{Token, mentions, word_at};
use super::words::{
    DETERMINERS, OBJECT_PRONOUNS, PARTICLES, PREPOSITIONS, QUESTION_WORDS, SUBORDINATORS, Words,
    is_function_word,
};
use crate::planner::IntentKind as Kind;

const VERBS: &[(Kind, &str)] = &[
    (
        Kind::Inquire,
        "find locate search grep look investigate research explore study read examine inspect analyse \
      analyze understand learn identify determine figure discover list count compare evaluate assess \
      survey trace diagnose debug reproduce profile measure bisect gather collect scan see estimate \
      triage skim track calculate compute",
    ),
    (
        Kind::Decide,
        "decide choose pick select recommend prioritise prioritize rank",
    ),
    (
        Kind::Design,
        "design plan propose outline sketch architect suggest brainstorm specify",
    ),
    (
        Kind::Create,
        "add create build implement write make generate scaffold introduce develop define draft \
      prototype produce set setup initialise initialize init support provide expose draw compose \
      prepare save store export record put insert append include plot render bootstrap seed",
    ),
    (
        Kind::Change,
        "update change edit modify adjust raise lower increase decrease reduce bump replace switch \
      enable disable configure improve optimise optimize speed translate convert extend use apply \
      integrate wire hook connect link handle allow let give turn tweak tune polish sort filter \
      group parse validate cache log show display print return pin limit encrypt secure harden \
      rewrite swap fill populate mark deprecate style embed attach register combine transform load \
      import cover rework redesign shorten expand capture address normalise normalize redirect \
      require hide call point drop remove strip trim get take keep bring split throw \
      hash throttle instrument wrap mock stub enforce restrict protect compact collapse flatten \
      reorder rearrange align center centre crop adapt amend revise reword rephrase edit finish \
      complete cherry-pick backport incorporate feed pass attach detach unify tighten loosen boost \
      double halve lift retire eliminate silence suppress prevent stream paginate debounce aggregate",
    ),
    (
        Kind::Fix,
        "fix repair patch resolve correct solve mend hotfix",
    ),
    (
        Kind::Restructure,
        "refactor restructure reorganise reorganize simplify extract rename move inline tidy clean \
      cleanup consolidate deduplicate dedupe decouple port modernise modernize factor",
    ),
    (
        Kind::Remove,
        "delete erase wipe purge prune destroy truncate uninstall clear revoke discard",
    ),
    (
        Kind::Run,
        "run execute install upgrade downgrade migrate compile format compress minify resize download \
      fetch clone fork pull copy back backup restore archive unzip unpack zip refresh start stop \
      restart reboot launch provision rotate revert roll rebase squash sync package bundle sign \
      train scrape vendor drain flush reset spin shut kill index monitor schedule shrink checkout \
      stash stage watch crawl transcribe encode decode",
    ),
    (
        Kind::Verify,
        "test verify check confirm ensure lint benchmark try typecheck",
    ),
    (Kind::Review, "review audit proofread critique"),
    (Kind::Document, "document comment annotate note mention"),
    (
        Kind::Report,
        "summarise summarize report explain describe tell present conclude answer",
    ),
    (
        Kind::Deliver,
        "commit push deploy release publish ship merge tag submit upload send email notify announce \
      post share promote open close cut",
    ),
];

/// Verbs that in a request are nouns at least as often.
const NOUN_LIKE: Words = Words(
    "search list count survey trace profile scan track rank design plan outline sketch build draft \
     prototype set setup support store export record plot seed change edit switch speed hook link \
     sort filter group cache log display print return pin limit style load import cover address call \
     point drop patch hotfix cleanup port format download fork pull copy back backup restore archive \
     zip refresh start stop restart launch sync package bundle sign vendor reset index monitor \
     schedule checkout stage test check lint benchmark review audit document comment note report \
     answer commit push release merge tag upload email post share open close cut register redirect \
     init research study wire clear clean lower secure hash mock stub stream feed pass double watch center centre crop complete",
);

pub(super) const IRREGULAR: &[(&str, &str)] = &[
    ("built", "build"),
    ("written", "write"),
    ("made", "make"),
    ("found", "find"),
    ("chosen", "choose"),
    ("sent", "send"),
    ("taken", "take"),
    ("drawn", "draw"),
    ("rewritten", "rewrite"),
    ("rebuilt", "build"),
];

static KINDS: LazyLock<HashMap<&str, Kind>> = LazyLock::new(|| {
    let entries = VERBS.iter();
    entries
        .flat_map(|&(kind, verbs)| Words(verbs).iter().map(move |verb| (verb, kind)))
        .collect()
});

/// The kind of a verb in its plain form, also behind a prefix ("rerun", "double-check").
pub(crate) fn kind_of(verb: &str) -> Option<Kind> {
    let known = |verb: &str| KINDS.get(verb).copied();
    let after_hyphen = verb.split_once('-').filter(|(first, _)| !first.is_empty());
    known(verb)
        .or_else(|| {
            let (prefix, root) = after_hyphen?;
            let keeps_meaning =
                Words("re force double spell type sanity cross smoke load unit").has(prefix);
            known(root).map(|kind| if keeps_meaning { kind } else { Kind::Change })
        })
        .or_else(|| known(verb.strip_prefix("re").filter(|rest| *rest != "store")?))
        .or_else(|| {
            let coined = ["ise", "ize", "ify"].iter().any(|end| verb.ends_with(end));
            let is_other = verb.ends_with("wise") || Words("promise enterprise exercise").has(verb);
            (coined && verb.len() > 6 && !is_other).then_some(Kind::Change)
        })
}

pub(crate) fn is_verb(word: &str) -> bool {
    kind_of(word).is_some()
}

pub(crate) fn is_noun_like(word: &str) -> bool {
    NOUN_LIKE.has(word) || word.contains('-')
}

/// The plain form of a known verb that ends in `ending` ("ing", "ed" or "s").
pub(crate) fn plain_form(word: &str, ending: &str) -> Option<String> {
    if ending == "ed"
        && let Some((_, plain)) = IRREGULAR.iter().find(|(form, _)| *form == word)
    {
        return Some((*plain).to_owned());
    }
    let root = word.strip_suffix(ending)?;
    let mut undoubled = root.to_owned();
    let last = undoubled.pop();
    let shortened = match last? {
        'i' => Some(format!("{undoubled}y")),
        last => (undoubled.ends_with(last) || last == 'e').then_some(undoubled),
    };
    [Some(root.to_owned()), Some(format!("{root}e")), shortened]
        .into_iter()
        .flatten()
        .find(|form| is_verb(form))
}

/// The plain form of a known verb in any form that can open an action.
pub(crate) fn plain(word: &str) -> Option<String> {
    (is_verb(word).then(|| word.to_owned()))
        .or_else(|| plain_form(word, "ing"))
        .or_else(|| plain_form(word, "ed"))
}

/// Whether the second token can only be the start of a verb's object.
pub(crate) fn has_object(tokens: &[Token<'_>]) -> bool {
    tokens.get(1).is_some_and(|next| {
        (next.is_literal() && !next.text.starts_with('('))
            || [DETERMINERS, OBJECT_PRONOUNS, PARTICLES, QUESTION_WORDS]
                .iter()
                .any(|class| next.is(*class))
    })
}

/// Whether a word that we do not know stands where only a verb can: "frobnicate the cache".
pub(crate) fn acts_as_verb(tokens: &[Token<'_>]) -> bool {
    let (word, next) = (word_at(tokens, 0), word_at(tokens, 1));
    let is_inflected = ["ing", "ed", "ly"].iter().any(|end| word.ends_with(end))
        || (word.ends_with('s') && !word.ends_with("ss"));
    word.len() > 2
        && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        && !is_inflected
        && !is_function_word(word)
        && (DETERMINERS.has(next) || Words("it them").has(next))
}

pub(crate) const TESTS: Words = Words("test tests spec specs coverage");
pub(crate) const DOCUMENTS: Words = Words(
    "docs documentation readme readme.md changelog changelog.md guide manual tutorial docstrings \
     notes announcement summary report write-up writeup post",
);

/// The first noun phrase after the verb: what it acts on.
pub(crate) fn object<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let rest = tokens.get(1..).unwrap_or_default();
    let skipped = rest
        .iter()
        .take_while(|t| t.is(PARTICLES) || t.is(PREPOSITIONS));
    let rest = &rest[skipped.count()..];
    let ends =
        |token: &Token<'_>| token.is_mark() || token.is(PREPOSITIONS) || token.is(SUBORDINATORS);
    &rest[..rest.iter().position(ends).unwrap_or(rest.len())]
}

/// The kind of work that an action asks for, from its verb and what the verb acts on.
pub(crate) fn classify(tokens: &[Token<'_>]) -> Kind {
    let first = word_at(tokens, 0);
    let Some(verb) = plain(first) else {
        let asks = QUESTION_WORDS.has(first) || Words("is are does do did").has(first);
        return if asks { Kind::Inquire } else { Kind::Other };
    };
    let kind = kind_of(&verb).unwrap_or(Kind::Other);
    let object = object(tokens);
    let head = object.last().map_or("", |token| &token.word);
    let request = Words("pr request mr issue ticket release");
    match (&*verb, word_at(tokens, 1)) {
        ("make", "sure") => Kind::Verify,
        ("write", "up" | "down") => Kind::Document,
        ("check" | "see", next) if QUESTION_WORDS.has(next) || next == "if" => Kind::Inquire,
        ("show" | "give" | "let", "me" | "us") => Kind::Report,
        ("roll", "out") => Kind::Deliver,
        ("open" | "create" | "make" | "raise" | "cut", _) if request.has(head) => Kind::Deliver,
        ("open", _) => Kind::Inquire,
        ("cut", _) => Kind::Change,
        ("merge", _) if !mentions(tokens, Words("branch pr request main master it")) => {
            Kind::Change
        }
        ("build", _) if !mentions(object, Words("a an new")) => Kind::Run,
        ("run" | "rerun" | "re-run", _)
            if mentions(object, TESTS)
                || mentions(object, Words("suite linter checks benchmarks")) =>
        {
            Kind::Verify
        }
        ("cover", _) if mentions(tokens, TESTS) => Kind::Test,
        _ if !matches!(kind, Kind::Create | Kind::Change) => kind,
        _ if TESTS.has(head) || (head == "cases" && mentions(object, TESTS)) => Kind::Test,
        _ if DOCUMENTS.has(head) => Kind::Document,
        _ => kind,
    }
}
