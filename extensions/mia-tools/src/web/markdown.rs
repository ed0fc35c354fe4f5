//! HTML as Markdown, in one pass over its tokens.
//!
//! No tree is built: a few megabytes of nested or misnested tags cost a tree builder quadratic time
//! and memory, and overflow the stack of whatever walks the result.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

/// Relative links can make the text far longer than the page.
const MAX_BYTES: usize = 8 << 20;
const MAX_INDENT: usize = 8;
const UNSEEN: [&str; 8] = [
    "script", "style", "noscript", "template", "svg", "iframe", "nav", "select",
];

pub(super) fn from_html(html: &str, base: &Url) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut writer = Writer::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => writer.open(&String::from_utf8_lossy(&tag.name), &tag, base),
            Token::EndTag(tag) => writer.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) => writer.text(&String::from_utf8_lossy(&text.value)),
            _ => {}
        }
        if writer.out.len() > MAX_BYTES {
            writer.out += "\n[The rest of the page is left out.]";
            break;
        }
    }
    writer.out.trim_end().to_owned()
}

#[derive(Default)]
struct Writer {
    out: String,
    /// What goes before the next word, if one comes: line ends or a space, then opening marks.
    line_ends: usize,
    space: bool,
    marks: String,
    /// The element whose content is passed over, and how deeply it is nested in itself.
    unseen: Option<(String, usize)>,
    /// For each open list, the last number if it is numbered.
    lists: Vec<Option<usize>>,
    link: Option<Url>,
    in_pre: bool,
    in_cell: bool,
    rows: usize,
    cells: usize,
}

impl Writer {
    fn open(&mut self, name: &str, tag: &StartTag<()>, base: &Url) {
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth += usize::from(unseen == name && !tag.self_closing);
            return;
        }
        let attribute = |name: &str| {
            tag.attributes
                .get(name.as_bytes())
                .map(|it| String::from_utf8_lossy(&it.value))
        };
        match name {
            _ if UNSEEN.contains(&name) && !tag.self_closing => {
                self.unseen = Some((name.to_owned(), 1))
            }
            "br" if self.in_pre => self.out.push('\n'),
            _ if self.in_pre => {}
            "pre" => {
                self.gap(2);
                self.word("```\n");
                self.in_pre = true;
            }
            "a" => {
                self.close("a");
                let target = attribute("href")
                    .filter(|href| !href.starts_with('#'))
                    .and_then(|href| base.join(&href).ok());
                self.link =
                    target.filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
                self.marks += if self.link.is_some() { "[" } else { "" };
            }
            "img" => self.text(&attribute("alt").unwrap_or_default()),
            _ => self.open_structure(name),
        }
    }

    fn open_structure(&mut self, name: &str) {
        match name.as_bytes() {
            [b'h', level @ b'1'..=b'6'] => {
                self.start_line(2, &format!("{} ", "#".repeat(usize::from(level - b'0'))))
            }
            b"blockquote" => self.start_line(2, "> "),
            b"ul" | b"ol" => {
                self.gap(if self.lists.is_empty() { 2 } else { 1 });
                self.lists.push((name == "ol").then_some(0));
            }
            b"li" => {
                let indent = "   ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
                let bullet = match self.lists.last_mut() {
                    Some(Some(number)) => {
                        *number += 1;
                        format!("{indent}{number}. ")
                    }
                    _ => format!("{indent}- "),
                };
                self.start_line(1, &bullet);
            }
            b"table" | b"tr" => self.end_row(name),
            b"td" | b"th" => {
                self.space = true;
                self.word("|");
                (self.space, self.in_cell) = (true, true);
                self.cells += 1;
            }
            _ => match emphasis(name) {
                Some(mark) => self.marks += mark,
                None => self.gap(line_ends_around(name)),
            },
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth -= usize::from(unseen == name);
            self.unseen.take_if(|(_, depth)| *depth == 0);
            return;
        }
        match name {
            "pre" if self.in_pre => {
                self.out += if self.out.ends_with('\n') {
                    "```"
                } else {
                    "\n```"
                };
                self.in_pre = false;
                self.gap(2);
            }
            _ if self.in_pre => {}
            "a" => {
                if let Some(target) = self.link.take() {
                    self.close_mark("[", &format!("]({target})"));
                }
            }
            "ul" | "ol" => {
                self.lists.pop();
                self.gap(if self.lists.is_empty() { 2 } else { 1 });
            }
            "table" | "tr" => self.end_row(name),
            _ => match emphasis(name) {
                Some(mark) => self.close_mark(mark, mark),
                None => self.gap(line_ends_around(name)),
            },
        }
    }

    /// An element with no text leaves no marks.
    fn close_mark(&mut self, opening: &str, closing: &str) {
        match self.marks.strip_suffix(opening) {
            Some(rest) => self.marks.truncate(rest.len()),
            None => self.out += closing,
        }
    }

    fn end_row(&mut self, name: &str) {
        if self.cells > 0 {
            self.out += " |";
            if self.rows == 0 {
                self.out += &format!("\n|{}", " --- |".repeat(self.cells));
            }
            self.rows += 1;
        }
        (self.cells, self.in_cell) = (0, false);
        self.gap(1);
        if name == "table" {
            self.rows = 0;
            self.gap(2);
        }
    }

    fn start_line(&mut self, line_ends: usize, mark: &str) {
        self.gap(line_ends);
        let opens_link = self.link.is_some() && self.marks.ends_with('[');
        self.marks = format!("{mark}{}", if opens_link { "[" } else { "" });
    }

    fn gap(&mut self, line_ends: usize) {
        match self.in_cell {
            true => self.space |= line_ends > 0,
            false => self.line_ends = self.line_ends.max(line_ends),
        }
    }

    fn text(&mut self, text: &str) {
        if self.unseen.is_some() {
            return;
        }
        if self.in_pre {
            self.out += text;
            return;
        }
        for (place, word) in text.split(char::is_whitespace).enumerate() {
            self.space |= place > 0;
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    fn word(&mut self, word: &str) {
        let gap = match (
            std::mem::take(&mut self.line_ends),
            std::mem::take(&mut self.space),
        ) {
            _ if self.out.is_empty() => "",
            (0, false) => "",
            (0, true) => " ",
            (1, _) => "\n",
            _ => "\n\n",
        };
        self.out
            .extend([gap, &std::mem::take(&mut self.marks), word]);
    }
}

fn emphasis(name: &str) -> Option<&'static str> {
    match name {
        "b" | "strong" => Some("**"),
        "i" | "em" => Some("*"),
        "code" | "kbd" | "tt" => Some("`"),
        _ => None,
    }
}

fn line_ends_around(name: &str) -> usize {
    match name {
        "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "title" | "blockquote" | "hr" | "dl"
        | "figure" => 2,
        "div" | "br" | "li" | "dt" | "dd" | "section" | "article" | "main" | "aside" | "header"
        | "footer" | "details" | "summary" | "caption" | "figcaption" | "form" => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(html: &str) -> String {
        from_html(html, &"https://docs.example/guide/".parse().unwrap())
    }

    #[test]
    fn structure_is_kept_and_the_rest_dropped() {
        for (html, expected) in [
            (
                "<H2>A &amp; B</H2><p>one\n  two<br>three",
                "## A & B\n\none two\nthree",
            ),
            ("a<b> bold </b>b <i></i><code>x</code>", "a **bold** b `x`"),
            (
                "<a href=../x>go</a> <a href=javascript:f()>stay</a><a href=y></a>",
                "[go](https://docs.example/x) stay",
            ),
            (
                "<a href=x><h3>Title</h3></a>",
                "### [Title](https://docs.example/guide/x)",
            ),
            (
                "<ol><li>a<ul><li>b</ul><li>c</ol>end",
                "1. a\n   - b\n2. c\n\nend",
            ),
            (
                "<pre><code>if a &lt; b:\n    <b>go</b></code></pre>",
                "```\nif a < b:\n    go\n```",
            ),
            (
                "<table><tr><th>a<th>b<tr><td><p>1</p><td>2</table>",
                "| a | b |\n| --- | --- |\n| 1 | 2 |",
            ),
            (
                "<script>a<b</script><svg><svg></svg>x</svg><!-- c --><svg/><img alt=seen>",
                "seen",
            ),
        ] {
            assert_eq!(convert(html), expected, "{html}");
        }
    }

    #[test]
    fn deep_nesting_costs_no_stack() {
        assert!(convert(&format!("{}end", "<div><ul><b>".repeat(50_000))).ends_with("end"));
    }
}
