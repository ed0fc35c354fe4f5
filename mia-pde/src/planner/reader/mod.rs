//! Layer 1: the intents, constraints and questions of a request.

mod holds;
mod lists;
mod sentences;

use mia_errors::Result;

use self::holds::Hold;
use super::english::connective::Joint;
use super::english::outline::outline;
use super::english::reference::points_back;
use super::english::token::{Token, span, tokenize};
use super::english::words::Bag;
use super::intent::{Intent, IntentKind, Intents, Place};
use super::request::refusal;
use super::{PlanRequest, questions};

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
        holds: Vec::new(),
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
    reader.settle_holds()?;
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
    /// Each "don't … until …" so far. What it holds back may be asked for later.
    holds: Vec<Hold>,
}

impl Reader<'_> {
    fn text(&self, tokens: &[Token<'_>]) -> String {
        self.source[span(tokens)].to_owned()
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
