//! From a request's text to words, each with its tags.

use std::collections::HashMap;

use super::lexicon::{self, LONGEST_PHRASE, OWN_MEDIUM, OWN_RISK, OWN_VAGUE, Tags};
use super::spelling;
use crate::settings::ExtraWords;

/// What stands between a word and the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    #[default]
    Space,
    Line,
    Comma,
    Sentence,
    Question,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    #[default]
    Base,
    /// A plural, or a verb's third person.
    S,
    Past,
    Ing,
    /// A path or an identifier.
    Name,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    /// In lower case, without apostrophes.
    pub text: String,
    pub gap: Gap,
    pub form: Form,
    pub is_quoted: bool,
    pub(super) follows_colon: bool,
    pub(super) tags: Tags,
    /// The tags of the words that a name is made of.
    pub(super) inner: Tags,
}

impl Word {
    pub(super) fn is(&self, tags: Tags) -> bool {
        self.tags.any(tags)
    }

    pub(crate) fn is_one_of(&self, list: &str) -> bool {
        list.split_whitespace().any(|it| it == self.text)
    }
}

/// The words of `text`, untagged. The last is empty, and holds the closing punctuation.
pub(crate) fn split(text: &str) -> Vec<Word> {
    let is_invisible = |it: &char| {
        matches!(
            it,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
        )
    };
    let plain = |it| match it {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        other => other,
    };
    let text: Vec<char> = text
        .chars()
        .filter(|it| !is_invisible(it))
        .map(plain)
        .collect();
    let is_letter = |at: usize| {
        text.get(at)
            .is_some_and(|it| it.is_alphanumeric() || *it == '_')
    };
    let last_of = ['"', '\'', '`'].map(|mark| (mark, text.iter().rposition(|it| *it == mark)));
    let is_closed = |mark, at| last_of.iter().any(|it| it.0 == mark && it.1 > Some(at));

    let (mut words, mut gap, mut quote, mut at) = (Vec::new(), Gap::Sentence, None, 0);
    while let Some(&character) = text.get(at) {
        let start = at;
        at += 1;
        if is_letter(start) || (character == '.' && is_letter(at)) {
            while is_letter(at)
                || text
                    .get(at)
                    .is_some_and(|it| "./'@".contains(*it) && is_letter(at + 1))
            {
                at += 1;
            }
            let is_call = text.get(at..at + 2) == Some(&['(', ')']);
            let mark = text[..start].iter().rfind(|it| !it.is_whitespace());
            words.push(Word {
                follows_colon: mark == Some(&':'),
                ..word(
                    &text[start..at],
                    is_call,
                    std::mem::take(&mut gap),
                    quote.is_some(),
                )
            });
            continue;
        }
        match character {
            '"' | '\'' | '`' if quote == Some(character) => quote = None,
            // An apostrophe after a plural opens nothing.
            '"' | '\'' | '`' if quote.is_none() && !(start > 0 && is_letter(start - 1)) => {
                quote = Some(character).filter(|_| is_closed(character, start));
            }
            '\n' => gap = gap.max(Gap::Line),
            ',' | ':' | '(' | ')' | '—' | '–' | '&' | '|' | '+' => gap = gap.max(Gap::Comma),
            '-' if text.get(at) == Some(&' ') => gap = gap.max(Gap::Comma),
            '.' | ';' | '!' if quote.is_none() => gap = gap.max(Gap::Sentence),
            '?' if quote.is_none() => gap = Gap::Question,
            _ => {}
        }
    }
    words.push(Word {
        gap: gap.max(Gap::Sentence),
        ..Word::default()
    });
    words
}

fn word(letters: &[char], is_call: bool, gap: Gap, is_quoted: bool) -> Word {
    let has_hump = letters
        .windows(2)
        .any(|it| it[0].is_lowercase() && it[1].is_uppercase());
    let is_name = is_call || has_hump || letters.iter().any(|it| "._/".contains(*it));
    let mut text = letters.iter().collect::<String>().to_lowercase();
    if text.ends_with("'s") && !matches!(text.as_str(), "let's" | "it's") {
        text.truncate(text.len() - 2);
    }
    text.retain(|it| it != '\'');
    Word {
        text,
        gap,
        form: if is_name { Form::Name } else { Form::Base },
        is_quoted,
        follows_colon: false,
        tags: Tags::default(),
        inner: if is_name {
            tags_within(letters)
        } else {
            Tags::default()
        },
    }
}

fn tags_within(name: &[char]) -> Tags {
    // A CI action's name says nothing of the project's own code.
    if name.iter().copied().take(8).eq("actions/".chars()) && name.contains(&'@') {
        return Tags::default();
    }
    let humps = name.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
    let parts = humps.flat_map(|hump| hump.split(|it| !it.is_alphanumeric()));
    let parts: Vec<_> = parts
        .map(|it| it.iter().collect::<String>().to_lowercase())
        .collect();
    let pairs = parts.windows(2).map(|pair| pair.join("+"));
    let entries = parts.iter().cloned().chain(pairs);
    let found = entries.filter_map(|entry| inflected(&entry, "", &lexicon::look_up));
    let is_prose = parts
        .last()
        .is_some_and(|it| ["md", "mdx", "rst", "txt", "css"].contains(&it.as_str()));
    let start = if is_prose {
        lexicon::SURFACE
    } else {
        Tags::default()
    };
    found.fold(start, |all, (tags, _)| all | tags)
}

/// The words of `text` with their tags, each phrase as one word.
pub(super) fn read(text: &str, extra: &ExtraWords) -> Vec<Word> {
    let own = Own::of(extra);
    let look_up = |entry: &str| match own.entries.get(entry) {
        Some(tags) if *tags == Tags::default() => Some(*tags),
        Some(tags) => Some(*tags | lexicon::look_up(entry).unwrap_or_default()),
        None => lexicon::look_up(entry),
    };
    let mut words = split(text);
    // A slip in quotes is what the request is about, unless the quotes hold a command.
    let is_cited = words.iter().filter(|it| it.is_quoted).count() <= 2;
    for word in &mut words {
        if !(word.is_quoted && is_cited)
            && let Some(meant) = spelling::mend(&word.text)
            && inflected(&word.text, "", &look_up).is_none()
        {
            meant.clone_into(&mut word.text);
        }
    }
    let (mut tagged, mut at) = (Vec::new(), 0);
    while let Some(first) = words.get(at) {
        let is_joined = |it: &&Word| it.gap <= Gap::Line && it.is_quoted == first.is_quoted;
        let room = words[at + 1..]
            .iter()
            .take(own.longest - 1)
            .take_while(is_joined)
            .count();
        let known = |length| Some((length, phrase(&words[at..at + length], &look_up)?));
        let mut word = first.clone();
        let found = (1..=room + 1).rev().find_map(known);
        let length = found.map_or(1, |it| it.0);
        match found {
            Some((_, (tags, form))) => {
                let texts: Vec<_> = words[at..at + length].iter().map(|it| &*it.text).collect();
                (word.text, word.tags, word.form) = (texts.join(" "), tags, form);
                word.inner = Tags::default();
            }
            None if word.form == Form::Base => word.form = guessed_form(&word.text),
            None => {}
        }
        tagged.push(word);
        at += length;
    }
    tagged
}

struct Own {
    entries: HashMap<String, Tags>,
    longest: usize,
}

impl Own {
    fn of(extra: &ExtraWords) -> Self {
        // The stricter list comes later, so that it wins.
        let lists = [
            (&extra.harmless, Tags::default()),
            (&extra.medium, OWN_MEDIUM),
            (&extra.ambiguous, OWN_VAGUE),
            (&extra.high_risk, OWN_RISK),
        ];
        let (mut entries, mut longest) = (HashMap::new(), LONGEST_PHRASE);
        for (list, tags) in lists {
            for entry in list {
                let mut words: Vec<_> = split(entry).into_iter().map(|it| it.text).collect();
                words.pop();
                if (1..=2 * LONGEST_PHRASE).contains(&words.len()) {
                    longest = longest.max(words.len());
                    entries.insert(words.join("+"), tags);
                }
            }
        }
        Self { entries, longest }
    }
}

/// A phrase is inflected at its start ("getting rid of") or at its end ("API keys").
fn phrase(words: &[Word], look_up: &impl Fn(&str) -> Option<Tags>) -> Option<(Tags, Form)> {
    let (first, others) = words.split_first()?;
    let rest: String = others.iter().flat_map(|it| ["+", &it.text]).collect();
    let at_end = || inflected(&format!("{}{rest}", first.text), "", look_up);
    let at_start = inflected(&first.text, &rest, look_up);
    at_start.or_else(|| (!others.is_empty()).then(at_end).flatten())
}

/// The tags of `word` followed by `rest`, and of what it is an inflection of.
fn inflected(
    word: &str,
    rest: &str,
    look_up: &impl Fn(&str) -> Option<Tags>,
) -> Option<(Tags, Form)> {
    const ENDINGS: [(&str, &str, Form); 8] = [
        ("s", "", Form::S),
        ("es", "", Form::S),
        ("ies", "y", Form::S),
        ("ed", "e", Form::Past),
        ("ed", "", Form::Past),
        ("ied", "y", Form::Past),
        ("ing", "e", Form::Ing),
        ("ing", "", Form::Ing),
    ];
    if let Some(tags) = look_up(&format!("{word}{rest}")) {
        return Some((tags, Form::Base));
    }
    ENDINGS.iter().find_map(|(ending, restored, form)| {
        let stem = word.strip_suffix(ending).filter(|it| it.len() > 1)?;
        let undoubled = || {
            let last = stem.chars().next_back()?;
            let single = stem.strip_suffix(last).filter(|it| it.ends_with(last))?;
            look_up(&format!("{single}{rest}"))
        };
        let tags = look_up(&format!("{stem}{restored}{rest}")).or_else(undoubled)?;
        Some((tags.without(lexicon::uninflected()), *form))
    })
}

fn guessed_form(word: &str) -> Form {
    match word {
        _ if word.ends_with("ed") => Form::Past,
        _ if word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us") => Form::S,
        _ => Form::Base,
    }
}
