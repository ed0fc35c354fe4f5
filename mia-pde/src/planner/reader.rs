//! Layer 1: the intents, constraints and questions of a request.

use mia_errors::Result;

use super::english::clause::{Clause, DONE, Mood, clauses};
use super::english::connective::{Joint, Timing, contains};
use super::english::outline::{Block, Marker, Sentence, outline};
use super::english::reference::points_back;
use super::english::token::{Token, mentions, span, tokenize, word_at};
use super::english::verbs::plain_form;
use super::english::words::{AUXILIARIES, Bag, DETERMINERS, Words};
use super::intent::{Intent, IntentKind, Intents, List, Place, capitalised};
use super::request::refusal;
use super::{PlanRequest, Question, questions};

/// The layers compare every intent with every other.
pub(super) const MOST_INTENTS: usize = 500;

/// Reads a request. One in which no action is found is a single intent.
pub(super) fn read(request: &str) -> Result<Intents> {
    PlanRequest::new(request).validate()?;
    let mut found = read_actions(request)?;
    if found.intents.is_empty() {
        let mut whole = Intent::new(request.trim());
        whole.source = 0..request.len();
        whole.kind = if request.trim_end().ends_with('?') {
            IntentKind::Inquire
        } else {
            IntentKind::Other
        };
        found.intents.push(whole);
        found.constraints.clear();
    }
    found.questions.extend(questions::about(&found.intents));
    Ok(found)
}

/// Reads a text that may well hold no action, as feedback may.
pub(super) fn read_actions(request: &str) -> Result<Intents> {
    let tokens = tokenize(request);
    let blocks = outline(&tokens);
    let mut reader = Reader {
        source: request,
        found: Intents::default(),
        place: Place::default(),
        statements: Vec::new(),
        carried: Joint::And,
    };
    let mut rest = &blocks[..];
    while let Some((prose, _)) = rest.split_first() {
        let has_prose = prose.marker.is_none();
        let after = &rest[usize::from(has_prose)..];
        let (items, next) =
            after.split_at(after.iter().take_while(|it| it.marker.is_some()).count());
        let sentences = if has_prose { &prose.sentences[..] } else { &[] };
        reader.prose_and_list(sentences, items)?;
        rest = next;
    }
    reader.settle_statements();
    reader.found.request = request.to_owned();
    Ok(reader.found)
}

struct Reader<'s> {
    source: &'s str,
    found: Intents,
    place: Place,
    /// Statements since the last intent. They go to that one or to the next.
    statements: Vec<String>,
    /// A connective that stood alone, and belongs to the next intent.
    carried: Joint,
}

impl Reader<'_> {
    fn text(&self, tokens: &[Token<'_>]) -> String {
        self.source[span(tokens)].to_owned()
    }

    fn prose_and_list(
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
                .map(|it| it.text)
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

    fn sentence(&mut self, sentence: &Sentence<'_, '_>) -> Result<()> {
        self.place.sentence += 1;
        let first = self.found.intents.len();
        if sentence.is_numbered
            && self
                .found
                .intents
                .last()
                .is_some_and(|it| it.place.block == self.place.block)
        {
            self.carried = Joint::Then;
        }
        let all = clauses(sentence.tokens);
        let mut lead: Option<&[Token<'_>]> = None;
        for (index, clause) in all.iter().enumerate() {
            self.place.sentence += usize::from(clause.starts_afresh && index > 0);
            self.carried = self.carried.max(clause.joint);
            let action_follows = all[index + 1..]
                .iter()
                .take(3)
                .any(|it| it.mood == Mood::Action);
            match (clause.mood, clause.timing) {
                (Mood::Constraint, _) => self.constraint(clause.whole),
                (Mood::Action, _) => self.action(clause, lead.take())?,
                (Mood::Statement, Some(timing)) if self.anchor(clause, timing, first)? => {}
                (Mood::Statement, _) if clause.whole.is_empty() => {}
                (Mood::Statement, _) if action_follows && lead.is_none() => {
                    lead = Some(clause.whole)
                }
                (Mood::Statement, _) => self.statement(clause, first)?,
            }
        }
        Ok(())
    }

    fn constraint(&mut self, tokens: &[Token<'_>]) {
        self.carried = Joint::And;
        let constraint = capitalised(&self.text(tokens));
        if self.found.constraints.last() != Some(&constraint) {
            self.found.constraints.push(constraint);
        }
    }

    fn action(&mut self, clause: &Clause<'_, '_>, lead: Option<&[Token<'_>]>) -> Result<()> {
        let body = clause.body;
        // "Use tabs." says how, unless it says what for or with what.
        if Words("use prefer follow").has(word_at(body, 0))
            && !self.found.intents.is_empty()
            && self.carried <= Joint::Also
            && self.place.list.is_none()
            && !points_back(body)
            && !mentions(body, Words("to in"))
        {
            self.constraint(body);
            return Ok(());
        }
        let mut intent = Intent::new(self.text(body));
        intent.source = span(body);
        intent.lead = lead.map(|lead| self.text(lead));
        let limit = body.iter().position(|token| token.word == "without");
        if let Some(at) = limit.filter(|&at| word_at(body, at + 1).ends_with("ing")) {
            self.found
                .constraints
                .push(capitalised(&self.text(&body[at..])));
        }
        (self.place.timing, self.place.is_fronted) = (clause.timing, clause.is_fronted);
        self.push(intent)
    }

    /// Takes in "once that is done" or "before the release". `false` leaves it to be plain text.
    fn anchor(&mut self, clause: &Clause<'_, '_>, timing: Timing, first: usize) -> Result<bool> {
        let topic = Bag::of(clause.body).without(DONE);
        let is_over = clause.body.last().is_some_and(|last| last.is(DONE));
        let is_when = clause.whole.first().is_some_and(|it| it.word == "when");
        let is_passive = mentions(clause.body, AUXILIARIES)
            && clause
                .body
                .iter()
                .any(|it| plain_form(&it.word, "ed").is_some() || it.word == "up");
        if is_when && !is_over && !clause.body.is_empty() {
            return Ok(false);
        }
        let trailing = self
            .found
            .intents
            .len()
            .checked_sub(1)
            .filter(|&last| !clause.is_fronted && last >= first);
        if topic.is_empty() && timing == Timing::Earlier {
            let is_all = mentions(clause.body, Words("all everything everything's both"));
            let joint = if is_all { Joint::Finally } else { Joint::Then };
            match trailing {
                Some(last) => self.found.intents[last].place.joint = joint,
                None => self.carried = self.carried.max(joint),
            }
            return Ok(true);
        }
        let text = self.text(clause.body);
        let others = &self.found.intents[..trailing.unwrap_or(self.found.intents.len())];
        let is_known = others
            .iter()
            .any(|other| Bag::of_text(&other.text).shared(&topic) > 0);
        if !is_known && timing == Timing::Earlier && (is_over || is_passive) {
            self.precondition(clause, &text)?;
            return Ok(true);
        }
        let whole = self.text(clause.whole);
        match trailing {
            Some(last) => {
                self.found.intents[last].place.anchors.push((timing, text));
                self.found.intents[last].details.push(capitalised(&whole));
            }
            None => self.place.anchors.push((timing, text)),
        }
        Ok(is_known || trailing.is_some())
    }

    /// "Once the branch is merged" does not ask us to merge it, so the implied task only looks.
    fn precondition(&mut self, clause: &Clause<'_, '_>, state: &str) -> Result<()> {
        let mut intent = Intent::new(format!("Confirm that {state}"));
        (intent.source, intent.is_implied) = (span(clause.whole), true);
        self.found.questions.push(Question::new(
            format!("Should this be brought about, or only checked: “{state}”?"),
            "it is only checked.",
        ));
        if clause.is_fronted {
            self.carried = self.carried.max(Joint::Then);
        }
        (self.place.timing, self.place.is_fronted) = (Some(Timing::Earlier), clause.is_fronted);
        self.push(intent)
    }

    fn statement(&mut self, clause: &Clause<'_, '_>, first: usize) -> Result<()> {
        const WISHES: &str = "we need|we also need|i need|i also need|i want|i also want|we want|i'd like|\
            i'd also like|i would like|we'd like|needs|need to be|has to be|have to be|could use";
        let body = clause.body;
        let previous = self.found.intents.last().map(|last| last.text.clone());
        let is_about_previous =
            previous.is_some() && Words("it they this that each").has(word_at(body, 0));
        let is_wish = contains(body, WISHES)
            || (clause.joint == Joint::Also && previous.is_some() && mentions(body, AUXILIARIES));
        // "Fix the parser, then the lexer" borrows the verb.
        let is_elliptic = self.carried >= Joint::Then
            && DETERMINERS.has(word_at(body, 0))
            && !mentions(body, AUXILIARIES);
        let text = self.text(body);
        let mut intent = match previous {
            Some(previous) if is_elliptic => Intent::new(format!(
                "{} {text}",
                previous.split(' ').next().unwrap_or_default()
            )),
            _ if is_about_previous
                || !(is_wish
                    || (self.carried >= Joint::Then && self.found.intents.len() > first)) =>
            {
                self.carried = Joint::And;
                self.statements.push(self.text(clause.whole));
                if is_about_previous || self.found.intents.len() > first {
                    self.settle_statements();
                }
                return Ok(());
            }
            _ => Intent::new(text),
        };
        (intent.source, intent.is_implied) = (span(body), !is_elliptic);
        self.push(intent)
    }

    fn push(&mut self, mut intent: Intent) -> Result<()> {
        if self.found.intents.len() == MOST_INTENTS {
            return Err(refusal(format!(
                "it asks for more than {MOST_INTENTS} things; split it"
            )));
        }
        let tokens = tokenize(&intent.text);
        let topic = Bag::of(&tokens);
        let is_vague = points_back(&tokens) || topic.len() < 2;
        let is_about = |statement: &String| is_vague || Bag::of_text(statement).shared(&topic) > 0;
        if self.found.intents.is_empty() || self.statements.last().is_some_and(is_about) {
            self.place.subject = self.statements.last().filter(|_| is_vague).cloned();
            intent.details = std::mem::take(&mut self.statements);
        }
        self.settle_statements();
        intent.place = Place {
            joint: std::mem::take(&mut self.carried),
            timing: self.place.timing.take(),
            is_fronted: std::mem::take(&mut self.place.is_fronted),
            anchors: std::mem::take(&mut self.place.anchors),
            subject: self.place.subject.take(),
            ..self.place.clone()
        };
        self.found.intents.push(intent);
        Ok(())
    }

    /// Gives the waiting statements to the last intent, if there is one.
    fn settle_statements(&mut self) {
        if let Some(last) = self.found.intents.last_mut() {
            last.details.append(&mut self.statements);
        }
    }
}

fn opens_with_action(item: &Block<'_, '_>) -> bool {
    item.sentences.first().is_some_and(|first| {
        let all = clauses(first.tokens);
        all.iter().any(|clause| clause.mood != Mood::Statement)
    })
}
