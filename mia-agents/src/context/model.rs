//! Calling the model: hooks, fallback, a second try after an overflow, and usage.

use mia_errors::{Result, names};
use mia_runtime::support::lock;
use tracing::Instrument;

use super::Context;
use crate::events::{ModelReplied, UsageRecorded};
use crate::pruning::estimate_tokens;
use crate::typed::Repairs;
use crate::{
    Engine, Fallback, Message, ModelInfo, ModelRef, ModelRequest, OutputSchema, Reply, ReplyWriter,
    StopReason, Usage, telemetry,
};

impl Context {
    /// The models that this work uses, in fallback order.
    pub fn models(&self) -> &[ModelRef] {
        &self.models
    }

    /// The same context, with other models for [`generate`](Self::generate).
    #[must_use]
    pub fn with_models(&self, models: &[ModelRef]) -> Self {
        Self {
            models: models.into(),
            ..self.clone()
        }
    }

    /// What is known about `model`: its limits and price.
    pub fn model_info(&self, model: &ModelRef) -> ModelInfo {
        self.agents().engines().serving(model).info(model, self)
    }

    /// Gets one reply, outside the session's history and unseen by the user. Retries, fallback,
    /// hooks and usage apply as in a turn.
    pub async fn generate(&self, request: ModelRequest) -> Result<Reply> {
        let reply = self.call_model(request, ReplyWriter::new()).await?;
        self.after_model(&reply).await?;
        Ok(reply)
    }

    /// Like [`generate`](Self::generate), for a JSON answer. One that does not pass the schema's
    /// check goes back to the model with the reason, a bounded number of times.
    pub async fn generate_json(
        &self,
        mut request: ModelRequest,
        schema: &OutputSchema,
    ) -> Result<serde_json::Value> {
        request.output_schema = Some(schema.schema().clone());
        let mut repairs = Repairs::of(schema);
        loop {
            let reply = self.generate(request.clone()).await?;
            match repairs.judge(&reply)? {
                Ok(value) => return Ok(value),
                Err(complaint) => {
                    request
                        .messages
                        .push(Message::Assistant(Reply::new(reply.text)));
                    request.messages.push(Message::user(complaint));
                }
            }
        }
    }

    /// Gets the next reply of the session, streamed to the user and added to the history.
    pub(crate) async fn take_step(&self, mut request: ModelRequest) -> Result<Reply> {
        for hook in self.hooks() {
            if let Some(message) = hook.before_step(self).await? {
                self.add_message(message);
                self.commit().await?;
            }
        }
        request.messages = self.history();
        request.is_step = true;
        let reply = self
            .call_model(request, ReplyWriter::shown_to(self))
            .await?;
        self.advance(ModelReplied {
            reply: reply.clone(),
        });
        self.after_model(&reply).await?;
        Ok(reply)
    }

    async fn after_model(&self, reply: &Reply) -> Result<()> {
        self.commit().await?;
        for hook in self.hooks() {
            hook.after_model(reply, self).await?;
        }
        Ok(())
    }

    async fn call_model(
        &self,
        mut request: ModelRequest,
        mut writer: ReplyWriter,
    ) -> Result<Reply> {
        let chain = self
            .agents()
            .engines()
            .chain(&self.models, self.agent().retries)?;
        request.model.clone_from(&self.models[0]);
        let info = chain.info(&request.model, self);
        request.max_input_tokens = request.max_input_tokens.or(input_allowance(&info));

        let span = telemetry::model_span(&request);
        let asking = self.ask_twice_on_overflow(&chain, request, &mut writer);
        let outcome = self
            .until_cancelled(asking.instrument(span.clone()))
            .await
            .flatten();
        if outcome.is_err() {
            writer.withdraw();
        }
        let reply = writer.finish(*outcome.as_ref().unwrap_or(&StopReason::Complete));
        telemetry::record_reply(&span, &reply, outcome.as_ref().err());
        self.count_usage(&reply);
        outcome.map(|_| reply)
    }

    async fn ask_twice_on_overflow(
        &self,
        chain: &Fallback,
        mut request: ModelRequest,
        writer: &mut ReplyWriter,
    ) -> Result<StopReason> {
        let calls_before = self.calls_run_by_engine();
        let first = self.prepared(request.clone()).await?;
        let overflow = match chain.generate(&first, writer, self).await {
            Err(error)
                if error.name() == names::api::CONTEXT_OVERFLOW
                    && self.calls_run_by_engine() == calls_before =>
            {
                error
            }
            settled => return settled,
        };
        request.max_input_tokens = Some(estimate_tokens(&first) / 2);
        let second = self.prepared(request).await?;
        if second.messages == first.messages {
            return Err(overflow);
        }
        writer.withdraw();
        chain.generate(&second, writer, self).await
    }

    async fn prepared(&self, mut request: ModelRequest) -> Result<ModelRequest> {
        for hook in self.hooks() {
            hook.before_model(&mut request, self).await?;
        }
        Ok(request)
    }

    fn count_usage(&self, reply: &Reply) {
        if reply.usage == Usage::default() {
            return;
        }
        *lock(&self.frame.usage) += reply.usage;
        self.advance(UsageRecorded {
            agent: self.agent().key().to_owned(),
            model: reply.model.clone(),
            usage: reply.usage,
        });
    }
}

/// The part of the context that is left for the request once the reply has room.
fn input_allowance(info: &ModelInfo) -> Option<u64> {
    let context = info.context_tokens?;
    Some(context - info.output_tokens.unwrap_or(u64::MAX).min(context / 4))
}
