//! "Always" answers, kept in one stream of each scope.

use std::time::Duration;

use mia_errors::{Result, names};
use mia_policy::Approval;
use mia_runtime::{EventSink, EventType, StreamId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Agents;

/// An approval that still holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RememberedApproval {
    /// The agent that it was given to.
    pub agent: String,
    /// What it covers.
    pub approval: Approval,
    /// The session or run that it is limited to. `None` means the whole project.
    pub session_id: Option<StreamId>,
}

impl EventType for RememberedApproval {
    const TYPE: &'static str = "approval.remembered";
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Revoked(RememberedApproval);

impl EventType for Revoked {
    const TYPE: &'static str = "approval.revoked";
}

fn stream() -> StreamId {
    StreamId::new("approvals")
}

impl Agents {
    /// The approvals that are remembered in this scope, oldest first.
    pub async fn approvals(&self) -> Result<Vec<RememberedApproval>> {
        let mut held = Vec::new();
        for event in self.log_of_approvals().read(&stream(), 0).await? {
            if event.is::<RememberedApproval>() {
                held.push(event.decode()?);
            } else if event.is::<Revoked>() {
                let Revoked(revoked) = event.decode()?;
                held.retain(|approval| *approval != revoked);
            }
        }
        Ok(held)
    }

    /// Forgets an approval, so that the next such call asks again.
    pub async fn revoke(&self, approval: &RememberedApproval) -> Result<()> {
        self.append_to_approvals(&[Revoked(approval.clone())]).await
    }

    pub(crate) async fn remember(&self, approvals: &[RememberedApproval]) -> Result<()> {
        self.append_to_approvals(approvals).await
    }

    async fn append_to_approvals(&self, changes: &[impl EventType + Sync]) -> Result<()> {
        // Every session of the scope shares this stream, and each holds it for one commit.
        let mut waits_left = 200;
        let journal = loop {
            match self
                .log_of_approvals()
                .open(&stream(), 0, EventSink::none())
                .await
            {
                Ok((journal, _)) => break journal,
                Err(error) if error.name() == names::store::LEASED && waits_left > 0 => {
                    waits_left -= 1;
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(5..45))).await;
                }
                Err(error) => return Err(error),
            }
        };
        for change in changes {
            journal.record(change);
        }
        journal.close().await
    }
}
