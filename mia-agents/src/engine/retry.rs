use std::time::Duration;

use mia_errors::{NamedError, Result};

use super::{Engine, ModelRequest, ReplyWriter};
use crate::events::ModelRetrying;
use crate::{Context, StopReason};

/// A provider that asks for a longer wait is treated as down, so that the next model gets its turn.
const LONGEST_REQUESTED_WAIT: Duration = Duration::from_secs(60);

/// How often a failing model is asked again, before the next model takes over.
///
/// By default: 3 retries, after about 1, 2 and 4 seconds, or after the time that the provider
/// asks for. Only errors that say that a retry can help are retried.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    retries: u32,
    first_delay: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self::new(3, Duration::from_secs(1))
    }
}

impl RetryPolicy {
    /// Up to `retries` retries. The delay doubles each time, with a quarter of jitter either way.
    pub fn new(retries: u32, first_delay: Duration) -> Self {
        Self {
            retries,
            first_delay,
        }
    }

    /// The same delays, with another number of retries if there is one.
    pub(super) fn with_retries(self, retries: Option<u32>) -> Self {
        Self::new(retries.unwrap_or(self.retries), self.first_delay)
    }

    fn delay(&self, retries_done: u32, error: &NamedError) -> Option<Duration> {
        if retries_done >= self.retries || !error.is_retryable() {
            return None;
        }
        match error.retry_after() {
            Some(asked) => (asked <= LONGEST_REQUESTED_WAIT).then_some(asked),
            None => {
                let doubled = self.first_delay.saturating_mul(1 << retries_done.min(16));
                let jitter = 0.75 + fastrand::f64() / 2.0;
                Some(doubled.min(LONGEST_REQUESTED_WAIT).mul_f64(jitter))
            }
        }
    }

    /// Asks `engine` until it replies or the retries run out.
    pub(crate) async fn run(
        &self,
        engine: &dyn Engine,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let calls_before = cx.calls_run_by_engine();
        let price = engine.info(&request.model, cx).price;
        let mut retries_done = 0;
        loop {
            let outcome = engine.generate(request, reply, cx).await;
            reply.attribute(&request.model, price);
            let error = match outcome {
                Err(error) if cx.calls_run_by_engine() == calls_before => error,
                settled => return settled,
            };
            let Some(delay) = self.delay(retries_done, &error) else {
                return Err(error);
            };
            retries_done += 1;
            reply.withdraw();
            cx.record(&ModelRetrying {
                model: request.model.clone(),
                retry: retries_done,
                delay_ms: u64::try_from(delay.as_millis()).unwrap_or(u64::MAX),
                error,
            });
            cx.commit().await?;
            tokio::time::sleep(delay).await;
        }
    }
}
