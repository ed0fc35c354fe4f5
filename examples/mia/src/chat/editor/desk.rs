//! What the line editor shows around the text, and what Tab does.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use console::{style, truncate_str};
use mia_core::runtime::support::lock;
use reedline::{
    Color, Completer, CompletionResult, Prompt, PromptEditMode, PromptHistorySearch, Span,
    StatusLine, Suggestion,
};

use super::completion::{Candidate, Completion, word_start};
use crate::chat::seats::Seats;
use crate::terminal::brief;
use crate::view::calls::dim;

const MOST_CANDIDATES_SHOWN: usize = 6;
const HINT: &str = "Tab agent · @ subagent · /help · Ctrl-D leave";

/// What the chat and the editor's thread share. Clones are handles.
#[derive(Clone)]
pub(super) struct Desk(pub(super) Arc<Mutex<State>>);

pub(super) struct State {
    pub(super) seats: Seats,
    pub(super) completion: Completion,
    /// Shown under the text in place of the hint.
    pub(super) news: Vec<String>,
}

impl Prompt for Desk {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        brief(lock(&self.0).seats.label(), 30).into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "… ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!(" (search: {}) ", brief(&search.term, 40)).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Cyan
    }
}

impl StatusLine for Desk {
    fn status(&mut self, line: &str, position: usize, columns: u16, _: bool) -> String {
        let state = lock(&self.0);
        let typed = line.get(..position).unwrap_or_default();
        let lines = match state.completion.offer(typed) {
            (candidates, chosen) if !candidates.is_empty() => menu(&candidates, chosen),
            _ if state.news.is_empty() && line.is_empty() => vec![dim(HINT)],
            _ => state.news.iter().map(dim).collect(),
        };
        let width = usize::from(columns).saturating_sub(1);
        let fitted = lines.iter().map(|line| truncate_str(line, width, "…"));
        fitted.collect::<Vec<_>>().join("\n")
    }
}

fn menu(candidates: &[Candidate], chosen: Option<usize>) -> Vec<String> {
    let first = chosen.map_or(0, |it| (it + 1).saturating_sub(MOST_CANDIDATES_SHOWN));
    let shown = candidates.iter().enumerate().skip(first);
    let line = |(index, candidate): (usize, &Candidate)| {
        let word = format!("{:12}", brief(&candidate.word, 40));
        let about = dim(brief(&candidate.about, 200));
        match chosen == Some(index) {
            true => format!("▸ {} {about}", style(word).for_stderr().bold()),
            false => format!("  {word} {about}"),
        }
    };
    let mut lines: Vec<_> = shown.take(MOST_CANDIDATES_SHOWN).map(line).collect();
    if let more @ 1.. = candidates.len() - first - lines.len() {
        lines.push(dim(format!("  … and {more} more")));
    }
    lines
}

/// Tab, or Shift-Tab. The editor asks it for completions, and always gets exactly one, which it
/// takes at once: so the key is handled in its turn, however fast the keys around it come.
pub(super) struct Tab {
    pub(super) desk: Desk,
    pub(super) is_forward: bool,
}

impl Completer for Tab {
    fn complete(&mut self, line: &str, position: usize) -> CompletionResult {
        let mut state = lock(&self.desk.0);
        let typed = line.get(..position).unwrap_or_default();
        let (value, start) = match state.completion.complete(typed, self.is_forward) {
            Some(word) => (word, word_start(typed)),
            None => {
                state.seats.step(self.is_forward);
                (String::new(), position)
            }
        };
        CompletionResult::fresh(vec![Suggestion {
            value,
            span: Span::new(start, position),
            ..Suggestion::default()
        }])
    }
}
