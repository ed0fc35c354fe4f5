//! What each clause of a sentence becomes: an intent, a constraint, an order or a detail.

use mia_errors::Result;

use super::Reader;
use crate::planner::Question;
use crate::planner::english::clause::{Clause, DONE, Mood, clauses};
use crate::planner::english::connective::{Joint, Timing, contains};
use crate::planner::english::files::file_name;
use crate::planner::english::outline::Sentence;
use crate::planner::english::reference::points_back;
use crate::planner::english::token::{Token, mentions, span, tokenize, word_at};
use crate::planner::english::verbs::{plain, plain_form};
use crate::planner::english::words::{AUXILIARIES, Bag, DETERMINERS, Words};
use crate::planner::intent::{Intent, capitalised};
use crate::render::cut;

impl Reader<'_> {
    pub(super) fn sentence(&mut self, sentence: &Sentence<'_, '_>) -> Result<()> {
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
        // In "if it passes, tag it and publish it", the condition holds for both.
        let mut condition = None;
        for (index, clause) in all.iter().enumerate() {
            self.place.sentence += usize::from(clause.starts_afresh && index > 0);
            self.carried = self.carried.max(clause.joint);
            if clause.starts_afresh || !matches!(clause.joint, Joint::And | Joint::Then) {
                condition = None;
            }
            let action_follows = all[index + 1..]
                .iter()
                .take(3)
                .any(|it| it.mood == Mood::Action);
            match (clause.mood, clause.timing) {
                (Mood::Constraint, _) => {
                    self.constraint(clause.whole);
                    self.hold(clause.body)?;
                }
                (Mood::Action, _) => self.action(clause, lead.take().or(condition))?,
                (Mood::Statement, Some(timing)) if self.anchor(clause, timing, first)? => {}
                (Mood::Statement, _) if clause.whole.is_empty() => {}
                (Mood::Statement, _)
                    if action_follows && lead.is_none() && !self.is_elliptic(clause) =>
                {
                    lead = Some(clause.whole);
                    condition = lead.filter(|it| is_condition(it));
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
        if lead.is_none() && clause.timing.is_none() && self.fills_last_file(body) {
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

    /// "Create a.txt and write hello in it" is one act, and becomes one intent.
    fn fills_last_file(&mut self, body: &[Token<'_>]) -> bool {
        let Some(last) = self.found.intents.last_mut() else {
            return false;
        };
        let start = cut(&last.text, 200).into_owned();
        let made = tokenize(&start);
        let is_bare =
            word_at(&made, 0) == "create" && made.last().is_some_and(|it| file_name(it).is_some());
        let fills = Words("write put add fill").has(word_at(body, 0))
            && contains(body, "in it|into it|to it|fill it|inside it");
        let is_one = is_bare
            && fills
            && self.carried == Joint::And
            && last.place.sentence == self.place.sentence
            && !mentions(&made, Words("and"));
        if is_one {
            last.source.end = span(body).end;
            self.source[last.source.clone()].clone_into(&mut last.text);
        }
        is_one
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
                .any(|it| plain_form(&it.word, "ed").is_some() || it.is(Words("up run")));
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
            .rev()
            .take(20)
            .any(|other| Bag::of_text(&cut(&other.text, 200)).shared(&topic) > 0);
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
            None => {
                // "Once approved, …" names no other intent, and so means those before it.
                if !is_known && !is_when && timing == Timing::Earlier {
                    self.carried = self.carried.max(Joint::Then);
                }
                self.place.anchors.push((timing, text));
            }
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

    /// "Fix the parser, then the lexer" borrows its second verb.
    fn is_elliptic(&self, clause: &Clause<'_, '_>) -> bool {
        let has_verb = mentions(clause.body, AUXILIARIES)
            || mentions(clause.body, Words("come comes follow follows"));
        let continues = self
            .found
            .intents
            .last()
            .is_some_and(|last| last.place.sentence == self.place.sentence);
        (self.carried >= Joint::Then || (self.carried == Joint::Also && continues))
            && !self.found.intents.is_empty()
            && DETERMINERS.has(word_at(clause.body, 0))
            && !has_verb
    }

    fn statement(&mut self, clause: &Clause<'_, '_>, first: usize) -> Result<()> {
        const WISHES: &str = "we need|we also need|i need|i also need|i want|i also want|we want|i'd like|\
            i'd also like|i would like|we'd like|needs|need to be|has to be|have to be|could use";
        let body = clause.body;
        let previous = self
            .found
            .intents
            .last()
            .map(|last| cut(&last.text, 40).into_owned());
        let is_about_previous =
            previous.is_some() && Words("it they this that each").has(word_at(body, 0));
        let is_wish = contains(body, WISHES)
            || (matches!(clause.joint, Joint::Also | Joint::Apart)
                && previous.is_some()
                && mentions(body, AUXILIARIES));
        let is_elliptic = self.is_elliptic(clause);
        let text = self.text(body);
        let mut intent = match previous {
            Some(previous) if is_elliptic => {
                let verb = previous
                    .split(' ')
                    .next()
                    .filter(|it| plain(&it.to_lowercase()).is_some());
                Intent::new(verb.map_or(text.clone(), |verb| format!("{verb} {text}")))
            }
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
}

/// Whether a lead says if or when to act, briefly enough for each action to repeat it.
fn is_condition(lead: &[Token<'_>]) -> bool {
    Words("if unless once when after").has(word_at(lead, 0)) && span(lead).len() <= 300
}
