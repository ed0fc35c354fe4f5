//! Listing and answering what waits for a person.

use std::sync::Arc;

use mia_errors::Result;
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Nothing;
use crate::http::call::Call;
use crate::http::live::{Approval, ApprovalAnswer};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Filter {
    /// Only those of this session or run.
    stream: Option<StreamId>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ApprovalList {
    approvals: Vec<Arc<Approval>>,
}

pub(super) async fn list(call: Call, filter: Filter) -> Result<ApprovalList> {
    let mut approvals = call.live().desk.of_scope(call.log().scope());
    if let Some(stream) = filter.stream {
        approvals.retain(|approval| approval.stream == stream);
    }
    Ok(ApprovalList { approvals })
}

pub(super) async fn answer(call: Call, answer: ApprovalAnswer) -> Result<Nothing> {
    let desk = &call.live().desk;
    desk.answer(call.log().scope(), &call.id, answer)?;
    Ok(Nothing {})
}
