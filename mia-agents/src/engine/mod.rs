//! Models: the trait that they implement, and the wrappers that work for any of them.

mod fallback;
mod request;
mod retry;
mod roster;
mod writer;

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::Result;

pub use fallback::Fallback;
pub use request::ModelRequest;
pub use retry::RetryPolicy;
pub(crate) use roster::Engines;
pub use writer::ReplyWriter;
pub(crate) use writer::new_call_id;

use crate::{Context, ModelRef, Price, StopReason};

/// A source of model replies.
///
/// ```
/// use mia_agents::{Context, Engine, ModelRequest, ReplyWriter, StopReason, async_trait};
///
/// struct Parrot;
///
/// #[async_trait]
/// impl Engine for Parrot {
///     async fn generate(
///         &self,
///         request: &ModelRequest,
///         reply: &mut ReplyWriter,
///         _: &Context,
///     ) -> mia_errors::Result<StopReason> {
///         reply.text(request.messages.last().map_or("", |message| message.text()));
///         Ok(StopReason::Complete)
///     }
/// }
/// ```
#[async_trait]
pub trait Engine: Send + Sync + 'static {
    /// Writes one reply as it arrives, and says why it ended.
    ///
    /// A stream that breaks off is an error, never a [`StopReason`]. Retries, fallback and cost
    /// are added around this call; an error only has to carry the name that fits it. When the turn
    /// is cancelled, the future is dropped.
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason>;

    /// What is known about one of this engine's models, without any I/O.
    fn info(&self, model: &ModelRef, cx: &Context) -> ModelInfo {
        let _ = (model, cx);
        ModelInfo::default()
    }
}

#[async_trait]
impl<E: Engine + ?Sized> Engine for Arc<E> {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        E::generate(self, request, reply, cx).await
    }

    fn info(&self, model: &ModelRef, cx: &Context) -> ModelInfo {
        E::info(self, model, cx)
    }
}

/// What is known about a model. Start from `ModelInfo::default()`, which knows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The most tokens in a request and its reply together.
    pub context_tokens: Option<u64>,
    /// The most tokens in a reply.
    pub output_tokens: Option<u64>,
    /// What it charges.
    pub price: Option<Price>,
    /// Whether it can look at images.
    pub sees_images: Option<bool>,
}
