//! Recording an engine's exchanges in a file.

mod file;
mod masks;
mod outline;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{Result, ResultExt, names};
use tokio::sync::Mutex;

pub(super) use file::{Exchange, Limits, Outcome, Tape};
pub(super) use masks::Masks;

use super::ReplayEngine;
use crate::{Context, Engine, Message, ModelInfo, ModelRef, ModelRequest, ReplyWriter, StopReason};

type Mask = dyn Fn(&str) -> String + Send + Sync;

/// A file of requests and replies: written once against a real model, and replayed in tests.
///
/// Requests are compared without what changes from run to run: dates and times, the platform, the
/// project's root, the home and temporary folders, and generated ids. The secrets that the event
/// log knows never reach the file.
///
/// ```
/// use mia_agents::testing::{Recording, ScriptedEngine};
/// use mia_agents::{Agents, Config, Engine};
///
/// async fn greet(engine: impl Engine) -> mia_errors::Result<String> {
///     let agents = Agents::builder().engine("model", engine).build(Config::loader(".").bare().load()?)?;
///     Ok(agents.new_session().await?.prompt("Say hello.").await?.text)
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// # let (path, real_engine) = (folder.path().join("hello.json"), ScriptedEngine::new().says("Hello."));
/// let recording = Recording::at(path);
/// let said = greet(recording.record(real_engine)).await?;
/// assert_eq!(greet(recording.replay()?).await?, said);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Recording {
    pub(super) path: PathBuf,
    masks: Vec<Arc<Mask>>,
}

impl Recording {
    /// The recording in this file, which need not exist yet.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            masks: Vec::new(),
        }
    }

    /// Rewrites each text of a request before it is stored or compared: for what else varies, such
    /// as a duration in a tool's output.
    #[must_use]
    pub fn with_mask(mut self, mask: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        self.masks.push(Arc::new(mask));
        self
    }

    /// Wraps `engine`. Its first exchange replaces the file, and each later one is added.
    pub fn record<E: Engine>(&self, engine: E) -> RecordingEngine<E> {
        RecordingEngine {
            engine,
            recording: self.clone(),
            tape: Mutex::default(),
        }
    }

    /// Reads the file, and gives an engine that plays it back.
    pub fn replay(&self) -> Result<ReplayEngine> {
        Ok(ReplayEngine::new(self.clone(), Tape::read(&self.path)?))
    }

    /// The lines that stand for `request`, and the masks that were found in it.
    pub(super) fn outline(&self, request: &ModelRequest, cx: &Context) -> (Vec<String>, Masks) {
        let mut masks = Masks::of(cx);
        let lines = outline::of(request, &mut |text| {
            let text = self
                .masks
                .iter()
                .fold(text.to_owned(), |text, mask| mask(&text));
            masks.hide_in_request(&text)
        });
        (lines, masks)
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recording").field(&self.path).finish()
    }
}

/// An engine that passes requests on to another, and writes each exchange to a [`Recording`].
pub struct RecordingEngine<E> {
    engine: E,
    recording: Recording,
    tape: Mutex<Tape>,
}

#[async_trait]
impl<E: Engine> Engine for RecordingEngine<E> {
    async fn generate(
        &self,
        request: &ModelRequest,
        writer: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let known_messages = cx.history().len();
        let ending = self.engine.generate(request, writer, cx).await;

        let info = self.engine.info(&request.model, cx);
        let mut outcome = Outcome::of(writer.written(), &ending, info.price);
        outcome.own_calls = own_calls(cx, known_messages);
        // Only now, since an engine may make its key known as a secret when it first uses it.
        let (lines, masks) = self.recording.outline(request, cx);
        let mut outcome = serde_json::to_value(outcome).or_named(names::fs::WRITE_FAILED)?;
        masks::rewrite_strings(&mut outcome, &mut |text| masks.hide_in_reply(text));

        let mut tape = self.tape.lock().await;
        tape.limits
            .insert(request.model.model().to_owned(), Limits::of(&info));
        tape.exchanges.push(Exchange {
            request: lines,
            outcome,
        });
        tape.write(&self.recording.path)?;
        ending
    }

    fn info(&self, model: &ModelRef, cx: &Context) -> ModelInfo {
        self.engine.info(model, cx)
    }
}

/// The calls that an engine with its own tool loop has added to the history.
fn own_calls(cx: &Context, known_messages: usize) -> Vec<(crate::ToolCall, crate::ToolResult)> {
    let history = cx.history();
    let added = history.iter().skip(known_messages);
    let pairs = added
        .clone()
        .zip(added.skip(1))
        .filter_map(|pair| match pair {
            (Message::Assistant(reply), Message::Tool(result)) => {
                Some((reply.tool_calls.first()?.clone(), result.clone()))
            }
            _ => None,
        });
    pairs.collect()
}

impl<E> fmt::Debug for RecordingEngine<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RecordingEngine")
            .field(&self.recording.path)
            .finish()
    }
}
