//! The end of a conversation, for someone who comes back to it.

use console::style;
use mia_core::{Message, Result};

use super::Chat;
use crate::terminal::brief;
use crate::view::count;
use crate::view::prose::wrap;

const MOST_REQUESTS: usize = 3;
const MOST_LINES_OF_AN_ANSWER: usize = 12;

impl Chat<'_> {
    pub(super) async fn recap(&self) -> Result<()> {
        let terminal = &self.host.terminal;
        let history = self.session.state().await?.history;
        let mut exchanges: Vec<(&str, &str)> = Vec::new();
        for message in history.iter() {
            match (message, exchanges.last_mut()) {
                (Message::User(said), _) if !said.synthetic => exchanges.push((&said.text, "")),
                (Message::Assistant(reply), Some((_, answer))) if !reply.text.is_empty() => {
                    *answer = &reply.text;
                }
                _ => {}
            }
        }
        let skipped = exchanges.len().saturating_sub(MOST_REQUESTS);
        if skipped > 0 {
            self.hint(&format!("… {} before", count(skipped, "request")));
        }
        for (request, answer) in &exchanges[skipped..] {
            let request = format!("› {}", brief(request, terminal.width() - 2));
            terminal.note(style(request).for_stderr().bold());
            let answer = wrap(answer, terminal.width());
            let mut lines = answer.lines();
            for line in lines.by_ref().take(MOST_LINES_OF_AN_ANSWER) {
                terminal.note(line);
            }
            if let more @ 1.. = lines.count() {
                self.hint(&format!("… {} more", count(more, "line")));
            }
            terminal.note("");
        }
        let is_answered = |last: &Message| matches!(last, Message::Assistant(_));
        if !history.last().is_none_or(is_answered) {
            self.hint("The last turn did not finish. /retry goes on with it.");
        }
        Ok(())
    }
}
