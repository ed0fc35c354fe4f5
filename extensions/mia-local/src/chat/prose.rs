//! Turning tokens into text that can be shown as it comes, and noticing when it should end.

use crate::model::Token;

/// Prose that drifts into a call or an invented result ends there.
const TAGS: [&str; 2] = ["<tool_", "</tool_"];

const LOOP_REPEATS: usize = 5;
const LOOP_TOKENS: usize = 96;

#[derive(Default)]
pub(super) struct TextStream {
    /// Part of a character, or what may be the start of a tag.
    held: Vec<u8>,
    ends_at_tags: bool,
    pub(super) has_ended: bool,
}

impl TextStream {
    pub(super) fn ending_at_tags() -> Self {
        Self {
            ends_at_tags: true,
            ..Self::default()
        }
    }

    /// Returns the text that is now certain.
    pub(super) fn push(&mut self, bytes: &[u8]) -> String {
        self.held.extend(bytes);
        let tags = if self.ends_at_tags { &TAGS[..] } else { &[] };
        let mut certain = self.held.len() - unfinished_length(&self.held);
        for start in (0..self.held.len()).rev() {
            let rest = &self.held[start..];
            let is_tag = tags.iter().any(|tag| rest.starts_with(tag.as_bytes()));
            self.has_ended |= is_tag;
            if is_tag || tags.iter().any(|tag| tag.as_bytes().starts_with(rest)) {
                certain = start;
            }
        }
        let text = String::from_utf8_lossy(&self.held[..certain]).into_owned();
        self.held.drain(..certain);
        text
    }

    /// Returns what was held back in vain.
    pub(super) fn finish(self) -> String {
        match self.has_ended {
            true => String::new(),
            false => String::from_utf8_lossy(&self.held).into_owned(),
        }
    }
}

fn unfinished_length(bytes: &[u8]) -> usize {
    let tail = bytes
        .utf8_chunks()
        .last()
        .map_or(&[][..], |chunk| chunk.invalid());
    match str::from_utf8(tail) {
        Err(error) if error.error_len().is_none() => tail.len(),
        _ => 0,
    }
}

/// Whether `tokens` end in one passage over and over, which greedy decoding never leaves.
pub(super) fn is_looping(tokens: &[Token]) -> bool {
    (1..=tokens.len() / LOOP_REPEATS).any(|period| {
        let start = tokens
            .len()
            .checked_sub((period * LOOP_REPEATS).max(LOOP_TOKENS));
        start.is_some_and(|start| tokens[start + period..] == tokens[start..tokens.len() - period])
    })
}

#[cfg(test)]
mod tests {
    use super::{TextStream, is_looping};

    #[test]
    fn text_is_the_same_wherever_its_tokens_are_split() {
        for (written, shown) in [
            ("naïve 日本 🦀", "naïve 日本 🦀"),
            ("a < b, <tools> and <", "a < b, <tools> and <"),
            ("Done.<tool_call>[{}]", "Done."),
            ("é<</tool_response> more", "é<"),
        ] {
            for size in 1..=written.len() {
                let (mut stream, mut text) = (TextStream::ending_at_tags(), String::new());
                for token in written.as_bytes().chunks(size) {
                    if !stream.has_ended {
                        text += &stream.push(token);
                    }
                }
                assert_eq!(text + &stream.finish(), shown, "in tokens of {size} bytes");
            }
        }
    }

    #[test]
    fn only_long_exact_repetition_is_a_loop() {
        let cycle =
            |period: u32, length: u32| (0..length).map(|index| index % period).collect::<Vec<_>>();
        for (period, length, expected) in [
            (1, 40, false),
            (1, 96, true),
            (7, 100, true),
            (40, 160, false),
            (40, 200, true),
            (500, 500, false),
        ] {
            assert_eq!(
                is_looping(&cycle(period, length)),
                expected,
                "{period} {length}"
            );
        }
    }
}
