//! Greedy decoding, free or held to a grammar.

use llguidance::Matcher;
use mia_agents::{StopReason, Usage};
use mia_errors::Result;

use super::Piece;
use super::grammar::CALLS_START;
use super::prose::{TextStream, is_looping};
use crate::failure::broken;
use crate::model::{Interest, Model, Token};

/// Writes one or more attempts at a reply to one prompt.
pub(super) struct Decoder<'a> {
    pub(super) model: &'a mut Model,
    interest: Interest<'a>,
    send: &'a dyn Fn(Piece),
    /// The prompt, then the current attempt.
    sequence: Vec<Token>,
    prompt_length: usize,
    limit: usize,
    /// The logits after the prompt, where every attempt begins.
    opening: Vec<f32>,
    usage: Usage,
    /// By how many nats the model would rather have written what the last grammar ruled out.
    pub(super) reluctance: f32,
}

impl<'a> Decoder<'a> {
    /// Reads the prompt. `limit` is the most tokens of one attempt.
    pub(super) fn new(
        model: &'a mut Model,
        prompt: Vec<Token>,
        limit: usize,
        interest: Interest<'a>,
        send: &'a dyn Fn(Piece),
    ) -> Result<Self> {
        let prediction = model.predict(&prompt, interest)?;
        let reused = prediction.reused_tokens as u64;
        let usage = Usage::new(prompt.len() as u64 - reused, 0)
            .with_cache(reused, 0)
            .with_cost(0.0);
        send(Piece::Usage(usage));
        Ok(Self {
            model,
            interest,
            send,
            prompt_length: prompt.len(),
            sequence: prompt,
            limit,
            opening: prediction.logits,
            usage,
            reluctance: 0.0,
        })
    }

    /// By how many nats the model prefers opening a call to its best opening in words.
    pub(super) fn leaning_to_call(&self) -> f32 {
        let logit = |token: Option<Token>| {
            token.map_or(f32::NEG_INFINITY, |token| self.opening[token as usize])
        };
        let call = self.model.vocabulary.encode(CALLS_START).first().copied();
        logit(call) - logit(best(&self.opening, |token| self.opens_prose(token)))
    }

    /// Streams words. Past `enough` tokens, the end of a line or a sentence ends the reply.
    pub(super) fn write_prose(
        &mut self,
        enough: usize,
        may_open_with_tag: bool,
    ) -> Result<StopReason> {
        self.sequence.truncate(self.prompt_length);
        let mut stream = TextStream::ending_at_tags();
        let mut last_byte = 0;
        let stop = loop {
            if self.must_stop() {
                break StopReason::Length;
            }
            let (logits, vocabulary) = (self.logits()?, &self.model.vocabulary);
            let is_allowed = |token| match self.written().is_empty() {
                true if !may_open_with_tag => self.opens_prose(token),
                true => !vocabulary.bytes(token).is_empty(),
                false => token == vocabulary.end || !vocabulary.bytes(token).is_empty(),
            };
            let token = best(&logits, is_allowed).unwrap_or(vocabulary.end);
            let bytes = vocabulary.bytes(token);
            let is_at_break = bytes.starts_with(b"\n")
                || (bytes.starts_with(b" ") && b".!?".contains(&last_byte));
            if token == vocabulary.end || (is_at_break && self.written().len() >= enough) {
                break StopReason::Complete;
            }
            last_byte = bytes.last().copied().unwrap_or(0);
            (self.send)(Piece::Text(stream.push(bytes)));
            self.append(&[token]);
            if stream.has_ended {
                break StopReason::Complete;
            }
        };
        (self.send)(Piece::Text(stream.finish()));
        Ok(stop)
    }

    /// Writes until the grammar is complete.
    pub(super) fn write_within(
        &mut self,
        mut grammar: Matcher,
        mut on_text: impl FnMut(String),
    ) -> Result<StopReason> {
        self.sequence.truncate(self.prompt_length);
        self.reluctance = 0.0;
        let mut stream = TextStream::default();
        while !grammar.is_stopped() {
            if self.must_stop() {
                return Ok(StopReason::Length);
            }
            // Tokens that the grammar forces are read in one batch with the next choice.
            let mut tokens = grammar.compute_ff_tokens();
            if tokens.is_empty() {
                tokens.push(self.choose_within(&mut grammar)?);
            }
            if tokens == [self.model.vocabulary.end] {
                break;
            }
            tokens.truncate(self.limit - self.written().len());
            grammar.consume_tokens(&tokens).map_err(broken)?;
            tokens
                .iter()
                .for_each(|token| on_text(stream.push(self.model.vocabulary.bytes(*token))));
            self.append(&tokens);
        }
        grammar
            .get_error()
            .map_or(Ok(StopReason::Complete), |error| Err(broken(error)))
    }

    fn choose_within(&mut self, grammar: &mut Matcher) -> Result<Token> {
        let logits = self.logits()?;
        let nothing_fits = || broken("no token fits the schema");
        // The favourite nearly always fits, and checking one token is far cheaper than a mask.
        let favourite = best(&logits, |_| true).ok_or_else(nothing_fits)?;
        if !self.model.vocabulary.bytes(favourite).is_empty()
            && grammar.validate_tokens(&[favourite]).map_err(broken)? == 1
        {
            return Ok(favourite);
        }
        let mask = grammar.compute_mask_or_eos().map_err(broken)?;
        let token = best(&logits, |token| mask.is_allowed(token)).ok_or_else(nothing_fits)?;
        self.reluctance += logits[favourite as usize] - logits[token as usize];
        Ok(token)
    }

    fn opens_prose(&self, token: Token) -> bool {
        let first = self
            .model
            .vocabulary
            .bytes(token)
            .trim_ascii_start()
            .first();
        first.is_some_and(|byte| *byte != b'<')
    }

    fn logits(&mut self) -> Result<Vec<f32>> {
        match self.written().is_empty() {
            true => Ok(self.opening.clone()),
            false => Ok(self.model.predict(&self.sequence, self.interest)?.logits),
        }
    }

    fn append(&mut self, tokens: &[Token]) {
        self.sequence.extend(tokens);
        self.usage.output_tokens += tokens.len() as u64;
        (self.send)(Piece::Usage(self.usage));
    }

    fn written(&self) -> &[Token] {
        &self.sequence[self.prompt_length..]
    }

    fn must_stop(&self) -> bool {
        self.written().len() >= self.limit || is_looping(self.written())
    }
}

fn best(logits: &[f32], is_allowed: impl Fn(Token) -> bool) -> Option<Token> {
    let (mut best, mut highest) = (None, f32::NEG_INFINITY);
    for (token, logit) in (0..).zip(logits) {
        if *logit > highest && is_allowed(token) {
            (best, highest) = (Some(token), *logit);
        }
    }
    best
}
