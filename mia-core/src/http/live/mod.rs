//! What a service holds in memory, beside the store. All of it is filed by scope, so no request can
//! name what belongs to another.

mod approval;
mod approver;
mod desk;
mod follower;
mod handles;
mod hub;
mod works;

use std::sync::Arc;

use mia_agents::CancellationToken;
use mia_runtime::{Scope, StreamId};

pub(crate) use approval::ApprovalsChanged;
pub(super) use approval::{Approval, ApprovalAnswer};
pub(super) use approver::{RemoteApprover, Unasked};
pub(super) use follower::Follower;
pub(super) use works::Claim;

/// A session or a run, among those of every scope.
pub(super) type Key = (Scope, StreamId);

#[derive(Default)]
pub(super) struct Live {
    pub(super) desk: desk::Desk,
    pub(super) handles: handles::Handles,
    pub(super) hub: Arc<hub::Hub>,
    pub(super) works: Arc<works::Works>,
    /// Cancelled once the service has shut down, and no more events are to come.
    pub(super) closed: CancellationToken,
}
