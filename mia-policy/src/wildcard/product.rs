//! Walks the product of a few wildcards' automata, to list the most general texts that match all.
//!
//! Where every wildcard leaves a character open, the walk writes [`FILLER`], which no pattern names.
//! Take any text that matches all the wildcards, and put fillers for the characters that they left
//! open: the result still matches them, and matches no other pattern that the text did not. So if
//! any text matches these wildcards and avoids certain others, one of the listed texts does.
//!
//! A run of fillers can be told from a longer one only by counting with `?`, so runs need be no
//! longer than the most `?` in any pattern, plus one. That makes the list finite.

use std::collections::HashSet;

use super::{ANY, ONE, Wildcard, width};

/// A Unicode noncharacter.
pub(crate) const FILLER: char = '\u{10FFFF}';

#[derive(Clone, Copy, Debug)]
pub(crate) struct OutOfWork;

/// A place in each wildcard.
type State = Vec<usize>;

enum Task {
    /// Go on from `state`, with the first `length` bytes of the text and then `fillers` fillers.
    Enter {
        state: State,
        length: usize,
        fillers: usize,
        next: usize,
    },
    /// All that follows `state` was tried; `listed` texts had been listed before it.
    Leave { state: State, listed: usize },
}

pub(crate) struct Product<'a> {
    wildcards: &'a [&'a Wildcard],
    singles: usize,
    tasks: Vec<Task>,
    text: Vec<u8>,
    dead_ends: HashSet<State>,
    listed: usize,
}

impl<'a> Product<'a> {
    /// `singles` is the most `?` in any pattern that the texts will be tried against.
    pub(crate) fn new(wildcards: &'a [&'a Wildcard], singles: usize) -> Self {
        let overlap = |a: &&Wildcard| wildcards.iter().all(|b| a.may_overlap(b));
        let start = wildcards.iter().all(overlap).then(|| Task::Enter {
            state: vec![0; wildcards.len()],
            length: 0,
            fillers: 0,
            next: 0,
        });
        Self {
            wildcards,
            singles,
            tasks: start.into_iter().collect(),
            text: Vec::new(),
            dead_ends: HashSet::new(),
            listed: 0,
        }
    }

    /// The next text. Each step of the walk costs one unit of `work`.
    pub(crate) fn next(&mut self, work: &mut usize) -> Result<Option<String>, OutOfWork> {
        while let Some(task) = self.tasks.pop() {
            *work = work.checked_sub(1).ok_or(OutOfWork)?;
            match task {
                Task::Leave { state, listed } if listed == self.listed => {
                    self.dead_ends.insert(state);
                }
                Task::Leave { .. } => {}
                Task::Enter {
                    state,
                    length,
                    fillers,
                    next,
                } => {
                    self.text.truncate(length);
                    self.fill(fillers);
                    if self.advance(state, next, work) {
                        self.listed += 1;
                        return Ok(Some(String::from_utf8_lossy(&self.text).into_owned()));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Goes on until the text is complete (`true`) or cannot be. The wildcards before `next` have
    /// chosen to stay in their `*` for the coming character; other choices are left as tasks.
    fn advance(&mut self, mut state: State, mut next: usize, work: &mut usize) -> bool {
        loop {
            *work = work.saturating_sub(1);
            let symbol = |which: usize| self.wildcards[which].0.get(state[which]).copied();
            let all = 0..state.len();
            let is_open = all.clone().all(|which| symbol(which) == Some(ANY));
            // A final `*` need never be left.
            let can_leave = |which: usize| {
                symbol(which) == Some(ANY) && state[which] + 1 < self.wildcards[which].0.len()
            };
            if is_open && next == 0 {
                return self.leave_gap(state);
            }
            if let Some(which) = (next..state.len()).find(|&which| can_leave(which)) {
                let mut left = state.clone();
                left[which] += 1;
                next = which + 1;
                self.push(left, 0, next);
                continue;
            }
            let is_done =
                |which: usize| symbol(which).is_none_or(|it| it == ANY && !can_leave(which));
            if all.clone().any(|which| symbol(which).is_none()) {
                return all.clone().all(is_done);
            }
            if is_open || !self.write_character(&mut state) {
                return false;
            }
            next = 0;
        }
    }

    /// Every wildcard is in a `*`: writes a run of fillers, after which one of them must leave.
    fn leave_gap(&mut self, state: State) -> bool {
        if self.dead_ends.contains(&state) {
            return false;
        }
        let listed = self.listed;
        self.tasks.push(Task::Leave {
            state: state.clone(),
            listed,
        });
        // Where nothing counts characters, a pattern that matches with one filler does with none.
        let lengths = (2..=self.singles + 1).rev();
        let runs = lengths.chain((self.singles > 0).then_some(0)).chain([1]);
        let is_last = |which: usize| state[which] + 1 == self.wildcards[which].0.len();
        let leavers: Vec<_> = match (0..state.len()).all(is_last) {
            true => vec![0],
            false => (0..state.len())
                .rev()
                .filter(|&which| !is_last(which))
                .collect(),
        };
        for fillers in runs {
            for &which in &leavers {
                let mut left = state.clone();
                left[which] += 1;
                self.push(left, fillers, which + 1);
            }
        }
        false
    }

    /// Writes the character that the wildcards outside a `*` call for, if they agree on it.
    fn write_character(&mut self, state: &mut State) -> bool {
        let mut letter: Option<&[u8]> = None;
        for (wildcard, place) in self.wildcards.iter().zip(state) {
            match wildcard.0[*place] {
                ANY => {}
                ONE => *place += 1,
                first => {
                    let own = &wildcard.0[*place..*place + width(first)];
                    if *letter.get_or_insert(own) != own {
                        return false;
                    }
                    *place += own.len();
                }
            }
        }
        match letter {
            Some(letter) => self.text.extend_from_slice(letter),
            None => self.fill(1),
        }
        true
    }

    fn push(&mut self, state: State, fillers: usize, next: usize) {
        let length = self.text.len();
        self.tasks.push(Task::Enter {
            state,
            length,
            fillers,
            next,
        });
    }

    fn fill(&mut self, count: usize) {
        for _ in 0..count {
            self.text
                .extend_from_slice(FILLER.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}
