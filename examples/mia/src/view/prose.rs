//! Text wrapped between words as it arrives. Markdown gets colour, and loses no character.

use console::{Style, measure_text_width};
use mia_core::runtime::text;

/// A word is shown once it is whole, or this long.
const LONGEST_WORD: usize = 256;

pub(crate) struct Prose {
    width: usize,
    is_markdown: bool,
    is_in_fence: bool,
    word: String,
    /// The blanks between the last word and the next.
    gap: String,
    line: Line,
}

#[derive(Default)]
struct Line {
    column: usize,
    words: usize,
    /// Where the rest of a wrapped line starts.
    hang: usize,
    is_heading: bool,
    is_fence: bool,
    is_in_code: bool,
    is_in_bold: bool,
}

impl Prose {
    /// For stdout.
    pub(crate) fn markdown(width: usize) -> Self {
        Self {
            width,
            is_markdown: true,
            is_in_fence: false,
            word: String::new(),
            gap: String::new(),
            line: Line::default(),
        }
    }

    /// What can be shown now that `more` has come. It holds nothing of `more` that a terminal would obey.
    pub(crate) fn push(&mut self, more: &str) -> String {
        let mut shown = String::new();
        for c in more.chars() {
            match c {
                '\n' => {
                    if self.word.ends_with('\r') {
                        self.word.pop();
                    }
                    self.end_line(&mut shown);
                }
                ' ' | '\t' => {
                    self.end_word(&mut shown);
                    self.gap.push(c);
                }
                _ => {
                    self.word.push(c);
                    // The scripts that have wide characters put no blanks between words.
                    let is_wide = || measure_text_width(c.encode_utf8(&mut [0; 4])) > 1;
                    if self.word.len() > LONGEST_WORD || (!c.is_ascii() && is_wide()) {
                        self.end_word(&mut shown);
                    }
                }
            }
        }
        shown
    }

    /// The rest, with a line end if it had none. What is pushed next starts afresh.
    pub(crate) fn finish(&mut self) -> String {
        let mut shown = String::new();
        if self.line.words > 0 || !self.word.is_empty() {
            self.end_line(&mut shown);
        }
        self.gap.clear();
        self.is_in_fence = false;
        shown
    }

    fn end_line(&mut self, shown: &mut String) {
        self.end_word(shown);
        shown.push('\n');
        self.gap.clear();
        self.line = Line::default();
    }

    fn end_word(&mut self, shown: &mut String) {
        if self.word.is_empty() {
            return;
        }
        let word = text::printable(&std::mem::take(&mut self.word)).into_owned();
        let gap = std::mem::take(&mut self.gap);
        let (gap_width, word_width) = (gap.replace('\t', "    ").len(), measure_text_width(&word));
        if self.line.words == 0 {
            self.start_line(&word, gap_width);
        }
        let line = &mut self.line;
        // Code, and a word too long for any line, are left to the terminal, so that they can be copied.
        let may_move = line.words > 0 && !self.is_in_fence && line.hang + word_width <= self.width;
        if may_move && line.column + gap_width + word_width > self.width {
            shown.push('\n');
            shown.push_str(&" ".repeat(line.hang));
            line.column = line.hang;
        } else {
            shown.push_str(&gap);
            line.column += gap_width;
        }
        line.column = (line.column + word_width) % self.width.saturating_add(1);
        line.words += 1;
        shown.push_str(&self.style_of(&word).apply_to(&word).to_string());
    }

    fn start_line(&mut self, word: &str, indent: usize) {
        let number = word.strip_suffix(['.', ')', ':']).unwrap_or_default();
        let is_marker = matches!(word, "-" | "*" | ">" | "!") || number.parse::<u16>().is_ok();
        let hang = indent + if is_marker { word.len() + 1 } else { 0 };
        self.line.hang = hang.min(self.width / 2);
        self.line.is_fence = self.is_markdown && word.starts_with("```");
        self.is_in_fence ^= self.line.is_fence;
        self.line.is_heading = word.bytes().all(|byte| byte == b'#');
    }

    fn style_of(&mut self, word: &str) -> Style {
        let (plain, line) = (Style::new(), &mut self.line);
        if line.is_fence {
            return plain.dim();
        }
        if !self.is_markdown || self.is_in_fence {
            return plain;
        }
        let (ticks, stars) = (word.matches('`').count(), word.matches("**").count());
        let is_code = line.is_in_code || ticks > 0;
        let is_bold = line.is_heading || line.is_in_bold || (stars > 0 && !is_code);
        line.is_in_code ^= ticks % 2 == 1;
        line.is_in_bold ^= stars % 2 == 1 && (line.is_in_bold || !is_code);
        let style = if is_code { plain.cyan() } else { plain };
        if is_bold { style.bold() } else { style }
    }
}

/// `text` in lines of at most `width` columns, with nothing in it that a terminal would obey. A
/// line's indentation carries over to its rest.
pub(crate) fn wrap(text: &str, width: usize) -> String {
    let mut prose = Prose {
        is_markdown: false,
        ..Prose::markdown(width)
    };
    let whole = prose.push(text) + &prose.finish();
    whole.trim_end().to_owned()
}

/// Like [`wrap`], for text that is already safe to show and may have colours. The rest of a line
/// goes two columns further in than its start.
pub(crate) fn fold(text: &str, width: usize) -> String {
    let mut folded = String::new();
    for line in text.split_inclusive('\n') {
        let indent = line.len() - line.trim_start_matches(' ').len();
        let hang = (indent + 2).min(width / 2);
        let mut column = 0;
        for word in line.split_inclusive(' ') {
            let word_width = measure_text_width(word.trim_end());
            if column > hang && column + word_width > width && word_width > 0 {
                folded.truncate(folded.trim_end_matches(' ').len());
                folded += &format!("\n{:hang$}", "");
                column = hang;
            }
            folded += word;
            column += word_width + 1;
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_between_words_and_hang_under_their_marker() {
        assert_eq!(wrap("one two three four", 9), "one two\nthree\nfour");
        assert_eq!(wrap("- one two three", 9), "- one two\n  three");
        assert_eq!(wrap("  one two three", 9), "  one two\n  three");
        assert_eq!(wrap("日本語の文章です", 9), "日本語の\n文章です");
        assert_eq!(wrap("a\r\nb\x1b[2J\rc", 80), "a\nb\\u{1b}[2J\\rc");
    }

    #[test]
    fn colours_take_no_room_in_a_fold() {
        let folded = fold("a\n \x1b[1mone\x1b[0m  two three\n", 9);
        assert_eq!(folded, "a\n \x1b[1mone\x1b[0m  two\n   three\n");
    }

    #[test]
    fn code_is_not_wrapped() {
        let code = "```\n\tlet a = one + two + three;\n```\n";
        let shown = Prose::markdown(9).push(code);
        assert_eq!(console::strip_ansi_codes(&shown), code);
    }

    #[test]
    fn no_character_is_lost_however_the_text_is_cut() {
        let parts = [
            "word", " ", "  ", "\n", "\r\n", "\t", "**", "`", "```", "- ", "# ", "é", "語",
            "\x1b[H",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let pieces: Vec<_> = (0..40)
                .map(|_| parts[random.usize(..parts.len())])
                .collect();
            let (whole, width) = (pieces.concat(), random.usize(4..30));
            let mut prose = Prose::markdown(width);
            let at_once = prose.push(&whole) + &prose.finish();
            let by_char: String = whole.chars().map(|c| prose.push(&c.to_string())).collect();
            assert_eq!(by_char + &prose.finish(), at_once);
            let letters = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(
                letters(&console::strip_ansi_codes(&at_once)),
                letters(&text::printable(&whole))
            );
        }
    }
}
