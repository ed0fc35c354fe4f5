//! Lists, and the sentence that introduces one.

use mia_errors::Result;

use super::Reader;
use crate::planner::english::clause::{Mood, clauses};
use crate::planner::english::connective::{Joint, contains};
use crate::planner::english::outline::{Block, Marker, Sentence};
use crate::planner::english::token::{Token, mentions, span};
use crate::planner::english::words::Words;
use crate::planner::intent::{Intent, List};
use crate::render::cut;

impl Reader<'_> {
    pub(super) fn prose_and_list(
        &mut self,
        prose: &[Sentence<'_, '_>],
        items: &[Block<'_, '_>],
    ) -> Result<()> {
        self.place.block += 1;
        self.place.list = None;
        for sentence in prose {
            self.sentence(sentence)?;
        }
        if items.is_empty() {
            return Ok(());
        }
        let heading = prose.last().map_or(&[][..], |sentence| sentence.tokens);
        let Some(shared) = self.heading(heading, items) else {
            return Ok(());
        };
        let is_free = contains(
            heading,
            "any order|in parallel|independent|independently|no particular order",
        );
        let is_strict = contains(
            heading,
            "in order|this order|in sequence|one by one|one after|step by step",
        );
        let follows = std::mem::take(&mut self.carried) >= Joint::Then
            || self.found.intents.last().is_some_and(|last| {
                last.place.is_fronted && last.place.sentence == self.place.sentence
            });
        self.place.anchors.clear();
        self.place.list = Some(List {
            start: self.found.intents.len(),
            is_ordered: !is_free && (is_strict || items[0].marker == Some(Marker::Number)),
            follows,
        });
        items
            .iter()
            .try_for_each(|item| self.item(item, shared.as_deref()))
    }

    /// Settles what a list is to the sentence before it. If it is a list of work, the answer holds
    /// the words that its items share: "Fix these bugs".
    fn heading(
        &mut self,
        heading: &[Token<'_>],
        items: &[Block<'_, '_>],
    ) -> Option<Option<String>> {
        const CONTENT: Words = Words(
            "with containing contains lines that should must says saying has listing text content",
        );
        const RULES: Words =
            Words("constraints rules restrictions requirements notes context background criteria");
        let texts: Vec<String> = items.iter().map(|item| self.item_text(item)).collect();
        let own = self
            .found
            .intents
            .last()
            .filter(|last| last.place.sentence == self.place.sentence);
        let introduces = heading.last().is_some_and(|last| !last.is(Words(". ? !")));
        let action = own
            .filter(|it| introduces && !it.place.is_fronted)
            .map(|it| it.text.clone());
        let actions = items.iter().filter(|item| opens_with_action(item)).count();
        let last_clause = clauses(heading).pop().map_or(&[][..], |clause| clause.body);
        let holds_content = introduces
            && mentions(last_clause, CONTENT)
            && !mentions(last_clause, Words("steps things tasks"));
        if action.is_none()
            && mentions(heading, RULES)
            && introduces
            && !self.found.intents.is_empty()
        {
            self.statements.pop();
            self.found.constraints.extend(texts);
            return None;
        }
        if holds_content && !self.found.intents.is_empty() {
            let sentences = items.iter().flat_map(|item| &item.sentences);
            let end = sentences.last().map_or(0, |last| span(last.tokens).end);
            let list = self.source.get(span(heading).end..end).unwrap_or_default();
            self.statements.push(list.trim().to_owned());
            self.settle_statements();
            return None;
        }
        if introduces && action.is_none() && heading.len() < 5 {
            self.statements.pop();
        }
        self.settle_statements();
        // The heading names the whole, and its items are the work.
        let whole = action.and_then(|_| self.found.intents.pop());
        self.carried = self
            .carried
            .max(whole.as_ref().map_or(Joint::And, |it| it.place.joint));
        Some(
            whole
                // Every item repeats these words, so a long heading would be multiplied.
                .map(|it| cut(&it.text, 300).into_owned())
                .filter(|_| 2 * actions <= items.len()),
        )
    }

    fn item_text(&self, item: &Block<'_, '_>) -> String {
        let sentences = item.sentences.iter().map(|it| self.text(it.tokens));
        sentences.collect::<Vec<_>>().join(" ")
    }

    fn item(&mut self, item: &Block<'_, '_>, shared: Option<&str>) -> Result<()> {
        self.place.block += 1;
        let before = (self.found.intents.len(), self.found.constraints.len());
        for sentence in &item.sentences {
            self.sentence(sentence)?;
        }
        let is_unread = before == (self.found.intents.len(), self.found.constraints.len());
        if let (true, Some(first)) = (is_unread, item.sentences.first()) {
            let text = self.item_text(item);
            self.statements.clear();
            let mut intent =
                Intent::new(shared.map_or(text.clone(), |verb| format!("{verb}: {text}")));
            intent.source = span(first.tokens);
            self.push(intent)?;
        }
        self.settle_statements();
        Ok(())
    }
}

fn opens_with_action(item: &Block<'_, '_>) -> bool {
    item.sentences.first().is_some_and(|first| {
        let all = clauses(first.tokens);
        all.iter().any(|clause| clause.mood != Mood::Statement)
    })
}
