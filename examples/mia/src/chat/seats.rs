//! Whom a request goes to, and whom Tab leads to next.

use mia_core::Config;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Seat {
    /// The agent with this key.
    Agent(String),
    /// The planner.
    Pde,
}

#[derive(Clone, Debug)]
pub(super) struct Seats {
    agents: Vec<Seat>,
    taken: Seat,
    /// The planner is among Tab's stops once it has been asked for.
    has_pde: bool,
}

impl Seats {
    /// Call [`refresh`](Self::refresh) next.
    pub(super) fn new(pde: bool) -> Self {
        Self {
            agents: Vec::new(),
            taken: if pde {
                Seat::Pde
            } else {
                Seat::Agent(String::new())
            },
            has_pde: pde,
        }
    }

    pub(super) fn refresh(&mut self, config: &Config, active: String) {
        let listed = config
            .agents()
            .filter(|agent| agent.mode().is_primary() && !agent.is_hidden());
        let mut listed: Vec<_> = listed.collect();
        // Those that are only ever talked to come first.
        listed.sort_by_key(|agent| agent.mode().is_subagent());
        self.agents = listed
            .iter()
            .map(|it| Seat::Agent(it.key().to_owned()))
            .collect();
        if let Seat::Agent(key) = &mut self.taken {
            *key = active;
        }
    }

    pub(super) fn taken(&self) -> &Seat {
        &self.taken
    }

    pub(super) fn take(&mut self, seat: Seat) {
        self.has_pde |= seat == Seat::Pde;
        self.taken = seat;
    }

    /// Takes the next seat, or the one before.
    pub(super) fn step(&mut self, is_forward: bool) {
        let pde = self.has_pde.then_some(&Seat::Pde);
        let stops: Vec<_> = self.agents.iter().chain(pde).collect();
        let now = stops.iter().position(|seat| **seat == self.taken);
        if let Some(next) = stops.get(step(now, stops.len(), is_forward)) {
            self.taken = (*next).clone();
        }
    }

    /// What the prompt shows.
    pub(super) fn label(&self) -> &str {
        match &self.taken {
            Seat::Agent(key) => key,
            Seat::Pde => "pde",
        }
    }
}

/// The place after or before `now` in a ring of `length`.
pub(super) fn step(now: Option<usize>, length: usize, is_forward: bool) -> usize {
    match (now, is_forward) {
        (Some(now), true) if now + 1 < length => now + 1,
        (_, true) => 0,
        (Some(now @ 1..), false) => now - 1,
        (_, false) => length.saturating_sub(1),
    }
}
