//! From words to clauses: what each one does, and to what.

use super::lexicon::*;
use super::mood::{self, Mood};
use super::words::{Form, Gap, Word};

/// An object is not looked for further than this, which keeps the work linear.
const LONGEST_OBJECT: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Clause<'w> {
    /// Without the courtesies before it, and the constraint after it.
    pub words: &'w [Word],
    pub mood: Mood,
    /// All the tags of its words.
    pub tags: Tags,
    /// The clause before, which a pronoun stands for.
    pub earlier: &'w [Word],
    /// It is a thing that is asked for, as in "we need a status page".
    pub is_wanted: bool,
    /// It is a state to bring about, as in "make sure the logs are erased".
    pub is_ensured: bool,
    /// It is not to be undone: "permanently", "for good".
    pub is_final: bool,
}

impl<'w> Clause<'w> {
    /// The word that it opens with, if that is a verb which gives an order.
    pub(super) fn verb(&self) -> Option<&'w Word> {
        self.words.first().filter(|it| is_order(it))
    }

    pub(super) fn does(&self, tags: Tags) -> bool {
        self.verb().is_some_and(|it| it.is(tags))
    }

    pub(super) fn has(&self, tags: Tags) -> bool {
        self.tags.any(tags)
    }

    pub(super) fn find(&self, tags: Tags) -> Option<&'w Word> {
        self.words.iter().find(|it| it.is(tags))
    }

    /// Its first word that is in `list`.
    pub(super) fn named(&self, list: &str) -> Option<&'w Word> {
        self.words.iter().find(|it| it.is_one_of(list))
    }

    /// What the word at `at` acts on: "the old table and its index" is two objects.
    pub(super) fn objects(&self, at: usize) -> Vec<&'w [Word]> {
        let rest = self.words.get(at + 1..).unwrap_or_default();
        let rest = &rest[..rest.len().min(4 * LONGEST_OBJECT)];
        let direct = rest
            .iter()
            .skip(1)
            .take_while(|it| !it.is(PREPOSITION | CONDITION))
            .count();
        let starts_another = |(index, word): &(usize, &Word)| {
            let follows_and = *index > 0 && rest[index - 1].is_one_of("and plus");
            *index == 0
                || ((word.is(DETERMINER) || (*index <= direct && !word.is(FILLER)))
                    && (follows_and || word.gap == Gap::Comma))
        };
        let starts = rest.iter().enumerate().filter(starts_another);
        starts
            .map(|(index, _)| noun_phrase(&rest[index..]))
            .collect()
    }

    /// What its verb acts on, or without a verb, what it is about.
    pub(super) fn subjects(&self) -> Vec<&'w [Word]> {
        match self.verb() {
            Some(_) => self.objects(0),
            None => vec![noun_phrase(self.words)],
        }
    }
}

/// The words up to the next preposition, without those that only count or point.
fn noun_phrase(words: &[Word]) -> &[Word] {
    let is_opening = |it: &&Word| it.is(DETERMINER) || it.is_one_of("of out up off away");
    let start = words.iter().take_while(is_opening).count();
    let belongs = |(index, word): &(usize, &Word)| {
        let is_break = word.is(PREPOSITION | CONDITION | AUXILIARY | FILLER | REQUEST)
            || (*index > 0 && word.gap >= Gap::Comma);
        !is_break || word.is_quoted
    };
    let phrase = words[start..].iter().enumerate().take(LONGEST_OBJECT);
    &words[start..start + phrase.take_while(belongs).count()]
}

pub(super) fn is_order(word: &Word) -> bool {
    word.is(verbs()) && matches!(word.form, Form::Base | Form::Ing)
}

/// How many words are courtesies, such as "could you please".
fn lead_in(words: &[Word]) -> usize {
    let is_number = |it: &Word| it.text.bytes().all(|byte| byte.is_ascii_digit());
    let is_lead = |it: &&Word| it.is(FILLER | REQUEST | JOINT) || is_number(it);
    words
        .iter()
        .take(LONGEST_OBJECT)
        .take_while(is_lead)
        .count()
}

/// Takes the meaning from quoted words, which are text to write, unless they are to be run.
pub(super) fn mute_quotations(words: &mut [Word]) {
    let is_all_quoted = words
        .iter()
        .all(|it| it.is_quoted || it.text.is_empty() || it.is(FILLER | REQUEST));
    if is_all_quoted
        || words
            .iter()
            .any(|it| !it.is_quoted && is_order(it) && (it.is(RUNS) || it.text == "do"))
        || words.first().is_some_and(|it| it.is(PROGRAM))
    {
        return;
    }
    for quotation in words.chunk_by_mut(|a, b| a.is_quoted == b.is_quoted) {
        let is_one_name = matches!(quotation, [word] if !word.text.contains(' '));
        for word in quotation.iter_mut().filter(|it| it.is_quoted) {
            word.inner = if is_one_name {
                word.inner | word.tags
            } else {
                Tags::default()
            };
            (word.tags, word.form) = (Tags::default(), Form::Name);
        }
    }
}

pub(super) fn clauses(words: &[Word]) -> Vec<Clause<'_>> {
    let mut clauses: Vec<Clause<'_>> = Vec::new();
    let mut end = 0;
    for sentence in words.chunk_by(|_, next| next.gap < Gap::Sentence) {
        end += sentence.len();
        let is_asked = words.get(end).is_some_and(|it| it.gap == Gap::Question);
        let mut carried = None;
        for part in parts(sentence) {
            let (lead, words) = part.split_at(lead_in(part));
            if words.is_empty() {
                continue;
            }

            // "How do I stop it and drop the table?" and "do not stop it and drop the table".
            let goes_on =
                matches!(lead, [joint] if joint.is_one_of("and or") && joint.gap < Gap::Comma);
            let is_cited = lead.is_empty()
                && words[0].follows_colon
                && carried.is_none()
                && clauses.last().is_some_and(mood::asks_about_what_follows);
            let mood = carried
                .filter(|_| goes_on)
                .or(is_cited.then_some(Mood::Question))
                .unwrap_or_else(|| mood::of(lead, words, is_asked));
            let asks_how = words
                .windows(2)
                .any(|it| it[0].text == "how" && it[1].text == "to")
                || words[0].text.ends_with(" between");
            carried = match mood {
                Mood::Question if asks_how || (is_asked && !is_order(&words[0])) => Some(mood),
                _ if goes_on => carried,
                _ => None,
            };
            let words = before_constraint(words);
            clauses.push(Clause {
                words,
                mood,
                is_wanted: mood::asks_for_a_thing(lead),
                is_ensured: lead
                    .iter()
                    .any(|it| it.text == "make sure" || it.text == "see to it that"),
                is_final: is_final(part),
                tags: words.iter().fold(Tags::default(), |all, it| all | it.tags),
                earlier: antecedent(&clauses),
            });
        }
    }
    clauses
}

fn is_final(part: &[Word]) -> bool {
    let is_for_good = |it: &[Word]| it[0].text == "for" && it[1].text == "good";
    part.iter()
        .any(|it| it.is_one_of("permanently irreversibly irrevocably forever"))
        || part.windows(2).any(is_for_good)
}

/// The last of `clauses`, passing over an aside such as "never mind".
fn antecedent<'w>(clauses: &[Clause<'w>]) -> &'w [Word] {
    let is_aside = |it: &&Clause<'_>| it.words.len() <= 2 && !it.has(STORE | DATA | CODE | SURFACE);
    let found = clauses.iter().rev().take(3).find(|it| !is_aside(it));
    found.or(clauses.last()).map_or(&[], |it| it.words)
}

/// Cuts a sentence wherever a new order, question or constraint begins.
fn parts(sentence: &[Word]) -> Vec<&[Word]> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, lead_in(sentence) + 1);
    while let Some(word) = sentence.get(at) {
        let lead = lead_in(&sentence[at..]);
        let opens = sentence.get(at + lead).is_some_and(|next| {
            let is_gerund = next.form == Form::Ing && !word.is_one_of("before after while");
            let proposes = word.text == "so" && next.text == "could";
            (is_order(next) && !is_gerund) || proposes || next.is(ASKS | NOT | KEEPS)
        });
        // The colon of `heroku pg:reset` is no pause.
        let is_argument = sentence[start].is(PROGRAM) && at - start < 3 && word.gap == Gap::Comma;
        let is_break = (word.gap > Gap::Space && !is_argument)
            || word.is(JOINT)
            || runs_on(&sentence[start..], at - start);
        let is_requested = sentence[at..at + lead]
            .iter()
            .any(|it| it.is(REQUEST) && it.text != "to");
        // After a question or a constraint, even a verb that is not known begins something new.
        let first = sentence.get(start + lead_in(&sentence[start..]));
        let ends_aside = (word.gap == Gap::Comma || word.is_one_of("then but"))
            && first.is_some_and(|it| it.is(NOT | KEEPS | CONDITION));
        let is_new = opens && !is_second_name(&sentence[start..], at - start);
        // "…, so everything in it can go".
        let concludes = word.gap == Gap::Comma
            && (word.is(JOINT) || word.text == "they")
            && sentence.last().is_some_and(|it| it.text == "go");
        if (is_break && (is_new || is_requested)) || ends_aside || concludes {
            parts.push(&sentence[start..at]);
            start = at;
            at += lead;
        }
        at += 1;
    }
    parts.push(&sentence[start..]);
    parts
}

/// In "drop the email and address columns", what follows the "and" at `at` is no verb.
fn is_second_name(part: &[Word], at: usize) -> bool {
    let is_name = |it: &Word| !it.is(SURFACE | INTERFACE);
    matches!(&part[at - 1..], [first, and, second, kind, ..]
        if and.text == "and" && is_name(first) && !second.is(ADDS)
            && kind.is(STORE) && kind.form == Form::S)
        && part[at.saturating_sub(3)].is(DELETES | REMOVES)
}

/// Whether an order begins at `at` although no mark says so: "once it is green ship it".
fn runs_on(part: &[Word], at: usize) -> bool {
    let (word, before) = (&part[at], &part[at - 1]);
    if word.is_one_of("now please pls") {
        return !before.is(NOT | AUXILIARY | FILLER | PRONOUN) || before.is_one_of("it that");
    }
    // In "when users delete their account", the verb has a subject.
    let has_subject =
        before.is(FILLER | REQUEST | PRONOUN | AUXILIARY | NOT | DETERMINER | RECORDS | ROLE);
    part[0].is_one_of("once after when if since as todo")
        && word.is(WIPES | DELETES | REMOVES | SHIPS | DANGEROUS)
        && part
            .get(at + 1)
            .is_some_and(|it| it.is(DETERMINER | PRONOUN))
        && !has_subject
}

/// Leaves out an ending such as "without touching the login".
fn before_constraint(words: &[Word]) -> &[Word] {
    let begins = |pair: &[Word]| {
        pair[0].is(NOT) && pair[1].form == Form::Ing && !pair[1].is(PROTECTS | PROOF)
    };
    &words[..words
        .windows(2)
        .skip(1)
        .position(begins)
        .map_or(words.len(), |at| at + 1)]
}
