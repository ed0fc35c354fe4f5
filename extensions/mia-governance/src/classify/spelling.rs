//! Slips of the finger in the words that decide a class.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Without a dictionary, a slip cannot be told from a word that the rules do not know. So only
/// these are mended, and only from slips that seldom make another word.
const MENDED: &str = "delete remove truncate destroy purge wipe drop erase rewrite deploy release \
    publish disable bypass rotate revoke database table tables users customer customers account \
    accounts records orders backup backups production password passwords authentication \
    authorization permission permissions credentials secret secrets security encryption certificate \
    login payment payments billing refund subscription optimize optimise improve upgrade enhance \
    performance everything better faster cleanup codebase project implement refactor migrate \
    integrate create feature change update rename explain comment typo readme please the";

/// Words that are one such slip away from one of those.
const REAL: &str = "crate reactor droop tales pleas thee improv";

/// The word that `text` is a misspelling of.
pub(super) fn mend(text: &str) -> Option<&'static str> {
    static SLIPS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        let words = MENDED.split_whitespace();
        let mut slips: HashMap<_, _> = words
            .flat_map(|word| slips(word).into_iter().map(move |slip| (slip, word)))
            .collect();
        for word in MENDED.split_whitespace().chain(REAL.split_whitespace()) {
            slips.remove(word);
        }
        slips
    });
    SLIPS.get(text).copied()
}

/// Two letters swapped or one doubled; in a longer word, one left out or a wrong vowel.
fn slips(word: &str) -> Vec<String> {
    let mut slips = Vec::new();
    for at in 1..word.len() {
        let (start, letter, end) = (&word[..at], &word[at..=at], &word[at + 1..]);
        slips.push(format!("{start}{letter}{letter}{end}"));
        if let Some((next, end)) = end.split_at_checked(1) {
            slips.push(format!("{start}{next}{letter}{end}"));
        }
        if word.len() >= 6 {
            slips.push(format!("{start}{end}"));
        }
        if word.len() >= 8 && "aeiou".contains(letter) {
            slips.extend("aeiou".chars().map(|it| format!("{start}{it}{end}")));
        }
    }
    slips
}
