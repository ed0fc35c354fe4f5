use async_trait::async_trait;
use mia_errors::Result;

use super::RunOptions;
use crate::PlanRequest;

/// Judges a request before a run plans it. A plan that the host hands in does not pass here.
#[async_trait]
pub trait RunGate: Send + Sync + 'static {
    /// The options to run with. After an error the run does not begin, and nothing is recorded.
    async fn admit(&self, request: &PlanRequest, options: RunOptions) -> Result<RunOptions>;
}
