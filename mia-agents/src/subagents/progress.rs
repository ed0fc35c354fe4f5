//! How far a subagent has come, read from its own session.

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, EventType};

use crate::events::{
    SubagentFinished, SubagentStarted, TurnFailed, TurnFinished, TurnStarted, UsageRecorded,
};
use crate::{Agents, Answer, Usage};

pub(crate) enum Progress {
    /// In this process or another.
    Running,
    /// Nobody is at work on it any more. With no recorded end, it counts as interrupted.
    Stopped {
        end: Box<SubagentFinished>,
        has_begun: bool,
    },
}

impl Progress {
    pub(crate) async fn of(started: &SubagentStarted, agents: &Agents) -> Result<Self> {
        let (log, child) = (agents.log(), &started.session_id);
        if agents.running_jobs().contains(child) {
            return Ok(Self::Running);
        }
        let (mut end, mut has_begun) = Self::read(started, agents).await?;
        // A subagent holds its stream from before its start is recorded until after its end is.
        // The lease is tried last, since two who try at once take each other for the subagent.
        if end.was_interrupted() {
            match log.store().lease(log.scope(), child).await {
                Ok(lease) => lease.release().await?,
                Err(error) if error.name() == names::store::LEASED => return Ok(Self::Running),
                Err(error) => return Err(error),
            }
            (end, has_begun) = Self::read(started, agents).await?;
        }
        Ok(Self::Stopped {
            end: Box::new(end),
            has_begun,
        })
    }

    /// How a subagent that has stopped ended, and whether its turn had begun.
    pub(crate) async fn read(
        started: &SubagentStarted,
        agents: &Agents,
    ) -> Result<(SubagentFinished, bool)> {
        let read = agents.log().read(&started.session_id, started.after_seq);
        let (events, outcome) = match read.await {
            Ok(events) => {
                let outcome = outcome_of(&events);
                (events, outcome)
            }
            // A damaged subagent fails; it does not take its parent with it.
            Err(error) if error.name() == names::store::CORRUPTED => (Vec::new(), Err(error)),
            Err(error) => return Err(error),
        };
        let end = SubagentFinished {
            id: started.id,
            session_id: started.session_id.clone(),
            usage: usage_of(&events),
            error: outcome.as_ref().err().cloned(),
            answer: outcome.ok(),
        };
        Ok((end, events.iter().any(Event::is::<TurnStarted>)))
    }
}

fn outcome_of(events: &[Event]) -> Result<String> {
    for event in events.iter().rev() {
        match event.event_type() {
            TurnFinished::TYPE => return Ok(event.decode::<TurnFinished>()?.text),
            TurnFailed::TYPE => return Err(event.decode::<TurnFailed>()?.error),
            TurnStarted::TYPE => break,
            _ => {}
        }
    }
    Err(NamedError::new(
        names::tool::INTERRUPTED,
        "its process ended before it had an answer",
    ))
}

fn usage_of(events: &[Event]) -> Usage {
    let mut total = Usage::default();
    for event in events {
        let own = event.get::<UsageRecorded>().map(|it| it.usage);
        let of_child = || Some(event.get::<SubagentFinished>()?.usage);
        total += own.or_else(of_child).unwrap_or_default();
    }
    total
}

impl SubagentFinished {
    pub(crate) fn was_interrupted(&self) -> bool {
        let error = self.error.as_ref();
        error.is_some_and(|error| error.name() == names::tool::INTERRUPTED)
    }

    pub(crate) fn was_cancelled(&self) -> bool {
        let error = self.error.as_ref();
        error.is_some_and(|error| error.name() == names::session::CANCELLED)
    }

    pub(crate) fn into_outcome(self) -> Result<Answer> {
        let answer = Answer {
            text: self.answer.unwrap_or_default(),
            value: None,
            usage: self.usage,
        };
        self.error.map_or(Ok(answer), Err)
    }
}
