//! One `session/prompt`: a turn, a slash command or a run.

mod approver;
mod input;
mod runs;

use std::sync::{Arc, Mutex, MutexGuard};

use agent_client_protocol::v1::schema::{ContentBlock, StopReason};
use mia_agents::{CancellationToken, Turn, TurnOptions, UserMessage};
use mia_errors::{NamedError, Result, names};
use mia_pde::Run;
use mia_runtime::Event;
use mia_runtime::support::lock;
use tokio::sync::{mpsc, oneshot};

use super::Settings;
use super::conversation::Conversation;
use super::markdown::fenced;
use super::view::View;
use approver::EditorApprover;
pub(super) use runs::RunCommand;

/// Answers a prompt, after the session's earlier ones.
pub(super) async fn answer(
    conversation: &Conversation,
    blocks: Vec<ContentBlock>,
    settings: &Settings,
    withdrawn: impl Future<Output = ()>,
) -> Result<StopReason> {
    let cancellation = conversation.cancellation();
    let message = input::message(blocks)?;
    let work = async {
        let Some(_floor) = cancellation
            .run_until_cancelled(conversation.floor.lock())
            .await
        else {
            return Ok(());
        };
        conversation.settle_mode().await?;
        let mut prompt = Prompt::new(conversation, settings, cancellation.clone());
        let outcome = prompt.carry_out(message).await;
        prompt.view().finish();
        outcome.and(conversation.report_changes().await)
    };
    let withdrawal = async {
        withdrawn.await;
        cancellation.cancel();
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = withdrawal => never,
    };
    match outcome {
        // The protocol wants this answer even where the cancellation came too late, or caused an error.
        _ if cancellation.is_cancelled() => Ok(StopReason::Cancelled),
        Ok(()) => Ok(StopReason::EndTurn),
        Err(error) => limit_reached(&error).ok_or(error),
    }
}

/// Not the protocol's `refusal`, on which an editor takes the prompt out of the history.
fn limit_reached(error: &NamedError) -> Option<StopReason> {
    let detail = |key| error.metadata().get(key);
    match error.name() {
        names::session::LIMIT_REACHED => detail("steps").map(|_| StopReason::MaxTurnRequests),
        names::agent::INVALID_RESPONSE if detail("stop")? == "length" => {
            Some(StopReason::MaxTokens)
        }
        _ => None,
    }
}

struct Prompt<'a> {
    conversation: &'a Conversation,
    settings: &'a Settings,
    approver: Arc<EditorApprover>,
    /// The approver's questions, which wait here until the events before them are drawn.
    questions: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
}

enum Work<'a> {
    Turn(&'a mut Turn),
    Run(&'a mut Run),
}

impl<'a> Prompt<'a> {
    fn new(
        conversation: &'a Conversation,
        settings: &'a Settings,
        cancellation: CancellationToken,
    ) -> Self {
        let (queue, questions) = mpsc::unbounded_channel();
        let approver = EditorApprover {
            editor: conversation.editor.clone(),
            view: Mutex::new(conversation.view()),
            secrets: conversation.mia.agents().log().secrets().clone(),
            cancellation,
            queue,
        };
        Self {
            conversation,
            settings,
            approver: Arc::new(approver),
            questions,
        }
    }

    fn view(&self) -> MutexGuard<'_, View> {
        lock(&self.approver.view)
    }

    async fn carry_out(&mut self, mut message: UserMessage) -> Result<()> {
        let Conversation { session, mia, .. } = self.conversation;
        for warning in self.conversation.take_warnings() {
            self.view().warn(&warning);
        }
        if let Some(command) = RunCommand::parse(&message, &mia.agents().commands())? {
            return self.carry_out_run(command).await;
        }
        let cancellation = &self.approver.cancellation;
        let Some(output) = cancellation
            .run_until_cancelled(session.command(&message.text))
            .await
        else {
            return Ok(());
        };
        if let Some(output) = output? {
            if !output.text.is_empty() {
                self.view().say(&fenced("", &output.text));
            }
            let Some(prompt) = output.prompt else {
                return Ok(());
            };
            message.text = prompt;
        }
        let mut turn = session.prompt(message).options(self.turn_options()).start();
        self.follow(Work::Turn(&mut turn)).await;
        turn.finish().await.map(drop)
    }

    fn turn_options(&self) -> TurnOptions {
        let options = self.conversation.options.clone();
        let options = options.with_cancellation(self.approver.cancellation.clone());
        match &self.settings.approver {
            Some(of_host) => options.with_approver(Arc::clone(of_host)),
            None => options.with_approver(Arc::clone(&self.approver)),
        }
    }

    async fn follow(&mut self, mut work: Work<'_>) {
        let mut is_stopping = false;
        loop {
            tokio::select! {
                biased;
                () = self.approver.cancellation.cancelled(), if !is_stopping => {
                    is_stopping = true;
                    work.cancel();
                }
                event = work.next() => match event {
                    Some(event) => self.view().draw(&event),
                    None => return,
                },
                Some(question) = self.questions.recv() => drop(question),
            }
            // The connection shares this task, and a cancellation must get through a flood of events.
            tokio::task::yield_now().await;
        }
    }
}

impl Work<'_> {
    async fn next(&mut self) -> Option<Event> {
        match self {
            Self::Turn(turn) => turn.next().await,
            Self::Run(run) => run.next().await,
        }
    }

    fn cancel(&self) {
        match self {
            Self::Turn(turn) => turn.cancel(),
            Self::Run(run) => run.cancel(),
        }
    }
}
