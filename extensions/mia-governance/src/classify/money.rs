//! Orders that change what people pay, without a word for payment.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::risk;
use super::words::Word;
use crate::Classification;

/// "Sellers get paid weekly", and not "list the paid orders".
pub(super) fn paid(clause: &Clause<'_>) -> Option<Classification> {
    let is_paid = |it: &&[Word]| {
        it[1].text == "paid" && (it[0].is_one_of("get gets getting be") || it[0].is(RECORDS))
    };
    let is_amount =
        |it: &&[Word]| it[0].text == "what" && it[1..].iter().any(|it| it.text == "paid");
    let pair = clause.words.windows(2).find(is_paid);
    let phrase = pair.or_else(|| clause.words.windows(4).find(is_amount))?;
    let is_shown =
        clause.has(INTERFACE) || (clause.does(PRESENTS) && clause.words[0].text != "make");
    (!is_shown).then(|| {
        risk(
            "it changes payment",
            phrase.iter().find(|it| it.text == "paid"),
        )
    })
}

/// "Raise the price", and not "sort by price".
const SETTING: &str = "raise lower increase decrease reduce cut halve double change set update \
    adjust give apply transfer take collect move bump drop round recalculate issue stop send grant \
    extend switch";

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let (verb, rest) = clause.words.split_first()?;
    if clause.has(SURFACE | INTERFACE | CODE | TOUCHES_UP) {
        return None;
    }
    let is_term =
        |it: &&Word| it.is(RECORDS | MONEY) || it.is_one_of("monthly yearly annually them");
    let is_noun = rest.first().is_some_and(|it| it.is(AUXILIARY));
    let plan = || clause.named("plan plans tier trial trials");
    let amount = match () {
        () if verb.is(PAYS) && !is_noun => rest
            .iter()
            .take(8)
            .find(|it| is_term(it) || it.text == "per"),
        () if verb.text == "move" && clause.has(RECORDS | EVERY) && plan().is_some() => plan(),
        () if verb.is_one_of(SETTING) => {
            clause.find(MONEY).or_else(|| clause.named("trial trials"))
        }
        () if verb.text == "add" => clause.objects(0).first()?.last().filter(|it| it.is(MONEY)),
        () if verb.text == "make" => plan().and(clause.named("free cheaper paid")),
        () if verb.is_one_of("let allow accept") => clause.named("pay").or_else(|| {
            clause
                .find(PAYS)
                .filter(|it| !it.is(MONEY))
                .and(clause.find(MONEY))
        }),
        () => None,
    };
    Some(risk("it changes payment", [verb, amount?]))
}
