//! Which harness and mode a session is in, folded from its events.

use mia_agents::Context;
use mia_errors::Result;
use mia_runtime::{Event, EventLog, StreamId};
use tokio::sync::Mutex;

use super::state::stream_of;
use crate::events::{HarnessStarted, ModeSwitched, PlanApproved};
use crate::harness::Mode;
use crate::manifest::format::Planning;

#[derive(Clone, Debug)]
pub(crate) struct Standing {
    pub harness: String,
    pub mode: String,
    /// Since the mode was last entered.
    pub has_approved_plan: bool,
}

impl Standing {
    /// That of the session at the top of this work's chain of delegation.
    pub(crate) async fn in_turn(cx: &Context) -> Result<Option<Self>> {
        let reader = cx.session_state::<StandingReader>();
        reader.read(cx.agents().log(), cx.root_id()).await
    }

    pub(crate) fn awaits_plan(&self, mode: &Mode) -> bool {
        mode.planning == Planning::Required && !self.has_approved_plan
    }
}

/// Reads each event of one session once.
#[derive(Default)]
pub(crate) struct StandingReader(Mutex<(u64, Option<Standing>)>);

impl StandingReader {
    pub(crate) async fn read(
        &self,
        log: &EventLog,
        session: &StreamId,
    ) -> Result<Option<Standing>> {
        let (last_seq, standing) = &mut *self.0.lock().await;
        // Only a harness's session has a state, which spares any other the reading of its events.
        if standing.is_none() {
            let state = stream_of(session);
            if log
                .store()
                .read(log.scope(), &state, 0, 1)
                .await?
                .is_empty()
            {
                return Ok(None);
            }
        }
        for event in log.read(session, *last_seq).await? {
            apply(standing, &event)?;
            *last_seq = event.seq().unwrap_or(*last_seq);
        }
        Ok(standing.clone())
    }
}

fn apply(standing: &mut Option<Standing>, event: &Event) -> Result<()> {
    match standing {
        None if event.is::<HarnessStarted>() => {
            let HarnessStarted { harness, mode, .. } = event.decode()?;
            *standing = Some(Standing {
                harness,
                mode,
                has_approved_plan: false,
            });
        }
        Some(standing) if event.is::<ModeSwitched>() => {
            standing.mode = event.decode::<ModeSwitched>()?.to;
            standing.has_approved_plan = false;
        }
        Some(standing) if event.is::<PlanApproved>() => {
            standing.has_approved_plan |= event.decode::<PlanApproved>()?.mode == standing.mode;
        }
        _ => {}
    }
    Ok(())
}
