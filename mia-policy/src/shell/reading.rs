//! Turns words into arguments, and analyses what their expansions run.

use std::ops::Range;

use shuck_ast::Word;

use super::arg::Arg;
use super::walk::{Source, substitutions};
use super::word::{Effects, Reader, Token};
use super::{Analysis, NOT_PARSED, TOO_DEEP, braces};

impl Analysis<'_> {
    /// The arguments that a word becomes.
    pub(super) fn word(&mut self, word: &Word, source: Source) -> Vec<Arg> {
        // The parser can end a word where the shell does not, as after a lone `]`.
        let after = source.0.get(word.span.end.offset()..).unwrap_or_default();
        if word.span.start.offset() < word.span.end.offset()
            && after
                .trim_start_matches("\\\n")
                .starts_with(|it| !" \t\n;&|<>()".contains(it))
        {
            self.unknown(source.text(word.span).unwrap_or_default(), NOT_PARSED);
        }
        let mut ranges = Vec::new();
        substitutions(&word.parts, word.span.start.offset(), &mut ranges);
        self.word_text(source.text(word.span), &ranges, true)
    }

    pub(super) fn word_text(
        &mut self,
        raw: Option<&str>,
        ranges: &[Range<usize>],
        has_braces: bool,
    ) -> Vec<Arg> {
        let raw = self.or_not_parsed(raw);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./=:,+%@^".contains(&byte);
        if raw.bytes().all(is_plain) {
            return vec![Arg::known(raw)];
        }
        let mut reader = Reader::new(raw, ranges);
        reader.word();
        self.take_effects(reader.effects, raw);
        let tokens = reader.tokens;
        let may_expand = has_braces && tokens.contains(&Token::Bare('{'));
        match may_expand.then(|| braces::expand(&tokens)) {
            Some(None) => vec![Arg {
                is_steered: true,
                ..Arg::anything(raw)
            }],
            Some(Some(words)) if words.len() > 1 || words.first() != Some(&tokens) => {
                let words = words.iter().filter(|word| !word.is_empty());
                let mut args: Vec<_> = words.map(|word| self.arg(word)).collect();
                for arg in &mut args {
                    self.spend(arg.text.len() + 16);
                    arg.raw = arg.text.contains(' ').then(|| format!("'{}'", arg.text));
                }
                args
            }
            _ => {
                let arg = self.arg(&tokens);
                vec![Arg {
                    raw: (arg.text != raw).then(|| raw.to_owned()),
                    ..arg
                }]
            }
        }
    }

    fn arg(&self, tokens: &[Token]) -> Arg {
        Arg::new(tokens, &self.workspace.anchors.home, &self.variables)
    }

    /// A pattern of `case` or an operand in `[[ … ]]`, where `|` and the like are plain text.
    pub(super) fn operand(&mut self, raw: Option<&str>) {
        let raw = self.or_not_parsed(raw);
        let mut reader = Reader::new(raw, &[]);
        reader.word();
        reader.effects.is_malformed &= raw.contains("$(") || raw.contains('`');
        self.take_effects(reader.effects, raw);
    }

    pub(super) fn arithmetic(&mut self, raw: Option<&str>) {
        let raw = self.or_not_parsed(raw);
        let mut reader = Reader::new(raw, &[]);
        reader.arithmetic();
        self.take_effects(reader.effects, raw);
    }

    /// The text of a here-document whose delimiter is not quoted.
    pub(super) fn document(&mut self, raw: Option<&str>, ranges: &[Range<usize>]) -> Arg {
        let raw = self.or_not_parsed(raw);
        let mut reader = Reader::new(raw, ranges);
        reader.double_quoted(None);
        self.take_effects(reader.effects, raw);
        self.arg(&reader.tokens)
    }

    pub(super) fn or_not_parsed<'t>(&mut self, raw: Option<&'t str>) -> &'t str {
        if raw.is_none() {
            self.unknown("", NOT_PARSED);
        }
        self.spend(raw.map_or(0, str::len));
        raw.unwrap_or_default()
    }

    fn take_effects(&mut self, effects: Effects, raw: &str) {
        if effects.is_too_deep {
            self.limit = Some(TOO_DEEP);
        }
        if effects.is_malformed {
            self.unknown(raw, NOT_PARSED);
        }
        if effects.evaluates_unknown {
            self.unknown(raw, "it evaluates text that is known only when it runs");
        }
        effects
            .evaluated
            .into_iter()
            .for_each(|name| self.variables.evaluate(name));
        effects
            .assigned
            .iter()
            .for_each(|name| self.set_variable(name, false));
        for script in &effects.scripts {
            self.apart(|this| this.script(script));
        }
    }
}
