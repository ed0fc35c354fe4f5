use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};

use super::{Engine, ModelInfo, ModelRequest, ReplyWriter, RetryPolicy};
use crate::events::ModelFellBack;
use crate::{Context, ModelRef, StopReason};

/// An engine that retries each of a list of models, and then moves on to the next.
///
/// Every agent's model list runs through one. Build your own to put several engines behind one
/// provider name. Once an engine has run a tool of its own, neither happens, since the tool would
/// run twice.
#[derive(Clone, Default)]
pub struct Fallback {
    models: Vec<(ModelRef, Arc<dyn Engine>)>,
    retry: RetryPolicy,
}

impl Fallback {
    /// An empty list, whose models are each retried under `retry`.
    pub fn new(retry: RetryPolicy) -> Self {
        Self {
            models: Vec::new(),
            retry,
        }
    }

    /// Adds a model, to be tried after those before it.
    #[must_use]
    pub fn with_model(mut self, model: ModelRef, engine: Arc<dyn Engine>) -> Self {
        self.models.push((model, engine));
        self
    }
}

#[async_trait]
impl Engine for Fallback {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let calls_before = cx.calls_run_by_engine();
        let mut models = self.models.iter().peekable();
        while let Some((model, engine)) = models.next() {
            let request = request.clone().with_model(model.clone());
            let error = match self.retry.run(engine, &request, reply, cx).await {
                Ok(stop) => return Ok(stop),
                Err(error) => error,
            };
            let may_go_on = cx.calls_run_by_engine() == calls_before && another_may_help(&error);
            let Some((next, _)) = models.peek().filter(|_| may_go_on) else {
                return Err(error);
            };
            reply.withdraw();
            cx.record(&ModelFellBack {
                from: model.clone(),
                to: next.clone(),
                error,
            });
            cx.commit().await?;
        }
        Err(NamedError::new(
            names::agent::NO_MODEL,
            "the list of models is empty; add one with `Fallback::with_model`",
        ))
    }

    fn info(&self, _: &ModelRef, cx: &Context) -> ModelInfo {
        let first = self.models.first();
        first.map_or_else(ModelInfo::default, |(model, engine)| engine.info(model, cx))
    }
}

fn another_may_help(error: &NamedError) -> bool {
    let name = error.name();
    name != names::session::CANCELLED && !matches!(name.module(), "store" | "budget")
}

impl fmt::Debug for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let models = self.models.iter().map(|(model, _)| model);
        f.debug_list().entries(models).finish()
    }
}
