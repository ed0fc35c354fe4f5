//! Reads the expansions in a word, and finds the commands in them.

use super::MAX_DEPTH;
use super::word::{Hole, HoleKind, Reader, Token};

/// Programs that print a number, given plain arguments.
const COUNTERS: [&str; 7] = ["date", "expr", "getconf", "id", "nproc", "seq", "wc"];

impl<'a> Reader<'a> {
    /// Reads the expansion that `opener`, just taken, starts.
    pub(super) fn expansion(&mut self, opener: char, is_quoted: bool) {
        if self.depth > MAX_DEPTH {
            self.effects.is_too_deep = true;
            self.at = self.text.len();
            return;
        }
        let (start, tokens) = (self.at - 1, self.tokens.len());
        self.depth += 1;
        let kind = match opener {
            '$' => self.dollar(start),
            '`' => Some(self.backticks(is_quoted)),
            // An array, or an extended glob.
            '(' => Some(self.enclosed('(', ')')).map(|_| HoleKind::Other),
            _ => self
                .take()
                .map(|_| self.substitution(start))
                .map(|_| HoleKind::Pipe),
        };
        self.depth -= 1;
        self.tokens.truncate(tokens);
        let text = &self.text[start..self.at];
        let is_list = !text.starts_with("$(") && text.contains('@');
        let hole = |kind| Hole {
            text,
            kind,
            splits: (!is_quoted || is_list) && kind != HoleKind::Pipe,
        };
        self.tokens
            .push(kind.map(hole).map_or(Token::Quoted('$'), Token::Hole));
    }

    fn dollar(&mut self, start: usize) -> Option<HoleKind> {
        // A line may be continued in the middle of anything.
        while self.rest().starts_with("\\\n") {
            self.at += 2;
            self.effects.is_malformed = true;
        }
        let rest = self.rest();
        let length = name_length(rest);
        if length > 0 {
            self.at += length;
            self.effects.is_malformed |=
                self.rest().starts_with("\\\n") && name_length(&self.rest()[2..]) > 0;
            return Some(HoleKind::Variable);
        }
        let kind = match self.take()? {
            '(' if self.is_arithmetic() => self.enclosed_arithmetic('(', ')'),
            '(' => self.substitution(start),
            '[' => self.enclosed_arithmetic('[', ']'),
            '{' => self.parameter(),
            '#' | '?' | '$' | '!' => HoleKind::Number,
            '0'..='9' | '@' | '*' | '-' => HoleKind::Other,
            _ => {
                self.at = self.text.len() - rest.len();
                return None;
            }
        };
        Some(kind)
    }

    /// Whether what follows `$(` is `(…))`, and not a subshell with more after it.
    fn is_arithmetic(&self) -> bool {
        let mut open = 0_usize;
        let end = self.rest().bytes().position(|byte| {
            open = (open + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            open == 0
        });
        self.rest().starts_with('(')
            && end.is_some_and(|end| self.rest()[end + 1..].starts_with(')'))
    }

    /// Reads the rest of `$(…)` or `<(…)`.
    fn substitution(&mut self, start: usize) -> HoleKind {
        let parsed = self
            .substitutions
            .binary_search_by_key(&start, |range| range.start);
        let end = parsed.ok().map(|place| self.substitutions[place].end);
        let script = match end.and_then(|end| self.text.get(self.at..end)?.strip_suffix(')')) {
            Some(script) => {
                self.at += script.len() + 1;
                script
            }
            None => {
                let found = self.effects.scripts.len();
                let script = self.enclosed('(', ')');
                self.effects.scripts.truncate(found);
                // These can hold a `)` that closes nothing.
                self.effects.is_malformed |= script.contains("<<") && script.contains('\n');
                script
            }
        };
        self.output_of(script.to_owned())
    }

    fn backticks(&mut self, is_quoted: bool) -> HoleKind {
        let mut script = String::new();
        loop {
            match self.take() {
                Some('`') => break,
                Some('\\') if self.eat('\n') => {}
                Some('\\') => {
                    let mut escapable = "$`\\".chars().chain(is_quoted.then_some('"'));
                    script.push(escapable.find(|&letter| self.eat(letter)).unwrap_or('\\'));
                }
                Some(letter) => script.push(letter),
                None => break self.effects.is_malformed = true,
            }
        }
        self.output_of(script)
    }

    fn output_of(&mut self, script: String) -> HoleKind {
        let kind = output_kind(&script);
        self.effects.scripts.push(script);
        kind
    }

    /// Reads the rest of `${…}`.
    fn parameter(&mut self) -> HoleKind {
        let inner = self.enclosed('{', '}');
        let bare = inner.trim_start_matches(['!', '#']);
        let digits = bare.bytes().take_while(u8::is_ascii_digit).count();
        let special = usize::from(bare.starts_with(['@', '*']));
        let (name, mut operator) = bare.split_at(name_length(bare).max(digits).max(special));
        if let Some((subscript, after)) = operator
            .strip_prefix('[')
            .and_then(|it| it.rsplit_once(']'))
        {
            if !matches!(subscript, "@" | "*") {
                self.note_arithmetic(subscript);
            }
            operator = after;
        }
        let is_indirect =
            inner.starts_with('!') && !inner.ends_with(['@', '*']) && !inner.ends_with("[@]");
        if is_indirect {
            self.effects.evaluated.push(name.to_owned());
        }
        match operator.as_bytes() {
            [b'=', ..] | [b':', b'=', ..] => self.effects.assigned.push(name.to_owned()),
            [b':', b'-' | b'+' | b'?', ..] => {}
            [b':', ..] => self.note_arithmetic(operator),
            b"@P" => self.effects.evaluates_unknown = true,
            _ => {}
        }
        // Newer shells run `${ command; }`, and zsh evaluates with `${(e)name}`.
        self.effects.evaluates_unknown |= inner.starts_with([' ', '\t', '\n', '|', '(']);
        match inner {
            _ if inner.starts_with('#') && operator.is_empty() => HoleKind::Number,
            _ if name_length(inner) == inner.len() => HoleKind::Variable,
            _ => HoleKind::Other,
        }
    }

    /// Reads to the bracket that closes one just taken, and gives the text before it.
    fn enclosed(&mut self, opener: char, closer: char) -> &'a str {
        let start = self.at;
        let mut open = 1_usize;
        while let Some(letter) = self.take() {
            let before = &self.text[..self.at - letter.len_utf8()];
            match letter {
                _ if letter == closer && open == 1 => return &self.text[start..self.at - 1],
                _ if letter == closer => open -= 1,
                _ if letter == opener && opener != '{' => open += 1,
                '#' if opener == '('
                    && !self.is_in_arithmetic
                    && before.ends_with([' ', '\t', '\n', '(']) =>
                {
                    // Only sometimes a comment, so its substitutions count.
                    let line = self.rest().split('\n').next().unwrap_or_default();
                    self.at += line.len();
                    self.look_inside(line);
                }
                _ => self.skip(letter),
            }
        }
        self.effects.is_malformed = true;
        &self.text[start..]
    }

    /// Passes over whatever `letter`, just taken, starts.
    fn skip(&mut self, letter: char) {
        match letter {
            '\\' => drop(self.take()),
            '"' => self.double_quoted(Some('"')),
            '\'' => {
                // In a subscript, in arithmetic or between double quotes, these protect nothing.
                let quoted = self.single_quoted();
                self.look_inside(quoted);
            }
            '$' if self.eat('\'') => {
                let start = self.tokens.len();
                self.ansi_quoted();
                let expands = |token: &Token| matches!(token, Token::Quoted('$' | '`'));
                self.effects.evaluates_unknown |= self.tokens[start..].iter().any(expands);
            }
            '$' | '`' => self.expansion(letter, false),
            '<' | '>' if self.rest().starts_with('(') && !self.is_in_arithmetic => {
                self.expansion(letter, false);
            }
            _ => {}
        }
    }

    /// Finds the substitutions in text that may or may not be expanded.
    fn look_inside(&mut self, text: &str) {
        if text.contains("$(") || text.contains('`') {
            let mut reader = Reader::new(text, &[]);
            reader.depth = self.depth;
            reader.double_quoted(None);
            self.effects.scripts.append(&mut reader.effects.scripts);
            self.effects.is_malformed |= reader.effects.is_malformed;
            self.effects.is_too_deep |= reader.effects.is_too_deep;
        }
    }

    fn enclosed_arithmetic(&mut self, opener: char, closer: char) -> HoleKind {
        let outer = std::mem::replace(&mut self.is_in_arithmetic, true);
        let inner = self.enclosed(opener, closer);
        self.is_in_arithmetic = outer;
        self.note_arithmetic(inner);
        HoleKind::Number
    }

    /// Reads all the text as arithmetic.
    pub(super) fn arithmetic(&mut self) {
        self.is_in_arithmetic = true;
        while let Some(letter) = self.take() {
            self.skip(letter);
        }
        self.note_arithmetic(self.text);
    }

    /// Arithmetic evaluates a value as an expression, and runs what is in `a[$(…)]` there.
    fn note_arithmetic(&mut self, mut text: &str) {
        while let Some(letter) = text.chars().next() {
            let length = name_length(text);
            let (name, rest) = text.split_at(length.max(letter.len_utf8()));
            if length > 0 {
                self.effects.evaluated.push(name.to_owned());
                let operator = rest.trim_start();
                if operator.starts_with('=') && !operator.starts_with("==") {
                    self.effects
                        .assigned
                        .extend(super::variables::is_sensitive(name).then(|| name.to_owned()));
                }
            }
            let script = match letter {
                '$' if !rest.starts_with("((") => {
                    rest.strip_prefix('(').and_then(|it| it.split_once(')'))
                }
                '`' => rest.split_once('`'),
                _ => None,
            };
            let after_brace = rest.strip_prefix('{').unwrap_or(rest);
            let is_argument = letter == '$'
                && after_brace.starts_with(|it: char| it.is_ascii_digit() || "@*".contains(it));
            if is_argument
                || script.is_some_and(|(script, _)| output_kind(script) != HoleKind::Number)
            {
                return self.effects.evaluates_unknown = true;
            }
            text = script.map_or(rest, |(_, after)| after);
        }
    }
}

fn output_kind(script: &str) -> HoleKind {
    let last = script.rsplit('|').next().unwrap_or_default();
    let program = last.split_whitespace().next().unwrap_or_default();
    let is_plain = !script.contains([';', '&', '\n', '#', '('])
        && !script.contains("||")
        && !last.contains(['[', '$', '`', '\\']);
    match program {
        _ if script.trim() == "pwd" => HoleKind::WorkingDirectory,
        _ if is_plain && COUNTERS.contains(&program) => HoleKind::Number,
        _ => HoleKind::Other,
    }
}

/// The length of the variable's name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    match text.starts_with(|letter: char| letter.is_ascii_digit()) {
        true => 0,
        false => text.bytes().take_while(is_name).count(),
    }
}
