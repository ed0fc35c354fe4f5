//! The text of the program's many model calls, as one reply.

use mia_agents::ReplyWriter;

#[derive(Default)]
pub(crate) struct Narration {
    /// The lengths of the text and the reasoning when the current model call began.
    settled: (usize, usize),
}

impl Narration {
    pub(crate) fn say(&self, text: &str, reply: &mut ReplyWriter) {
        let written = reply.written().text.len();
        if written > 0 && written == self.settled.0 && !text.is_empty() {
            reply.text("\n\n");
        }
        reply.text(text);
    }

    /// Marks the end of a model call. What is said next is a new paragraph.
    pub(crate) fn settle(&mut self, reply: &ReplyWriter) {
        self.settled = (reply.written().text.len(), reply.written().reasoning.len());
    }

    /// Takes back what the current model call said, since the program is making it again.
    pub(crate) fn retract(&self, reply: &mut ReplyWriter) {
        let (mut text, mut reasoning) = (
            reply.written().text.clone(),
            reply.written().reasoning.clone(),
        );
        if (text.len(), reasoning.len()) == self.settled {
            return;
        }
        text.truncate(self.settled.0);
        reasoning.truncate(self.settled.1);
        reply.withdraw();
        reply.reasoning(&reasoning);
        reply.text(&text);
    }
}
