//! The person in the editor, as the approver of calls and plans. Anything but a choice that was
//! offered counts as no answer.

use std::sync::Mutex;

use agent_client_protocol::v1::schema::{
    self as wire, PermissionOptionKind as Kind, RequestPermissionOutcome, SessionUpdate,
    ToolCallStatus,
};
use mia_agents::events::PermissionAsked;
use mia_agents::{Approver, CancellationToken, Consent, Context, Question, async_trait};
use mia_pde::{Pause, PlanApprover, PlanReview, PlannedCommand, Verdict, render};
use mia_policy::Action;
use mia_runtime::support::lock;
use mia_runtime::{Secrets, StreamId, text};
use tokio::sync::{mpsc, oneshot};

use crate::acp::editor::Editor;
use crate::acp::markdown::fenced;
use crate::acp::view::{View, new_call_id};

const FORM_FIELD: &str = "answer";

pub(super) struct EditorApprover {
    pub(super) editor: Editor,
    pub(super) view: Mutex<View>,
    /// Unlike an event, what an approver is given still has its secrets.
    pub(super) secrets: Secrets,
    pub(super) cancellation: CancellationToken,
    pub(super) queue: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

#[async_trait]
impl Approver for EditorApprover {
    async fn approve(&self, asked: &PermissionAsked, cx: &Context) -> Consent {
        let json = serde_json::to_string(asked).unwrap_or_default();
        let Ok(asked) = serde_json::from_str::<PermissionAsked>(&self.secrets.redact(&json)) else {
            return Consent::no("It cannot be shown to the user without a secret in it.");
        };
        let mut options = vec![option("once", "Allow", Kind::AllowOnce)];
        if !asked.patterns.is_empty() {
            options.push(option(
                "session",
                "Always in this session",
                Kind::AllowAlways,
            ));
            options.push(option(
                "project",
                "Always in this project",
                Kind::AllowAlways,
            ));
        }
        options.push(option("reject", "Reject", Kind::RejectOnce));
        self.wait_for_the_view().await;
        let shown = lock(&self.view).calls.ask(cx.session_id(), &asked);
        match self.choose(shown, options).await.as_deref() {
            Some("once") => Consent::Once,
            Some("session") => Consent::AlwaysInSession,
            Some("project") => Consent::AlwaysInProject,
            Some(_) => Consent::no(""),
            None => Consent::no("The editor gave no answer."),
        }
    }

    async fn answer(&self, question: &Question, _: &Context) -> Option<String> {
        let shown = |words: &str| text::printable(&self.secrets.redact(words)).into_owned();
        if self.editor.shows_forms {
            let lines = std::iter::once(&question.text).chain(&question.choices);
            let lines: Vec<_> = lines.map(|line| shown(line)).collect();
            return self.ask_in_form(lines.join("\n- ")).await;
        }
        if question.choices.is_empty() {
            return None;
        }
        let choices = question.choices.iter().enumerate();
        let options =
            choices.map(|(n, choice)| option(&n.to_string(), &shown(choice), Kind::AllowOnce));
        let options = options.chain([option("reject", "None of these", Kind::RejectOnce)]);
        let options = options.collect();
        let chosen = self
            .put("A question", &shown(&question.text), options)
            .await?;
        question.choices.get(chosen.parse::<usize>().ok()?).cloned()
    }
}

#[async_trait]
impl PlanApprover for EditorApprover {
    async fn review(&self, review: &PlanReview) -> Verdict {
        let mut details = render::markdown(&review.plan);
        if !review.commands.is_empty() {
            let commands: Vec<_> = review.commands.iter().map(command_line).collect();
            details += &format!("\n## Commands\n\n{}", fenced("", &commands.join("\n")));
        }
        match self
            .put("Run this plan?", &details, yes_or_no())
            .await
            .as_deref()
        {
            Some("once") => Verdict::Approve,
            Some(_) => Verdict::Reject,
            None => Verdict::Defer,
        }
    }

    async fn confirm(&self, _: &StreamId, pause: &Pause) -> bool {
        let details = fenced("", &text::printable(&format!("May the run {pause}?")));
        let chosen = self.put("The run waits for approval", &details, yes_or_no());
        chosen.await.as_deref() == Some("once")
    }
}

impl EditorApprover {
    /// A question must not overtake the words that lead up to it.
    async fn wait_for_the_view(&self) {
        let (turn, drawn) = oneshot::channel();
        // Either end is dropped to say "go on".
        let _ = self.queue.send(turn);
        let _ = drawn.await;
    }

    /// The id of the option that the user chose.
    async fn choose(
        &self,
        call: wire::ToolCall,
        options: Vec<wire::PermissionOption>,
    ) -> Option<String> {
        let session = self.editor.session_id();
        let request = wire::RequestPermissionRequest::new(session, call.into(), options.clone());
        match self.editor.ask(request).await?.outcome {
            RequestPermissionOutcome::Selected(chosen) => {
                let is_offered = options.iter().any(|it| it.option_id == chosen.option_id);
                is_offered.then(|| chosen.option_id.to_string())
            }
            // That is an editor's answer when the user cancels the prompt, and it may come first.
            RequestPermissionOutcome::Cancelled => {
                self.cancellation.cancel();
                None
            }
            _ => None,
        }
    }

    /// The protocol only asks about calls, so any other question is shown as one.
    async fn put(
        &self,
        title: &str,
        details: &str,
        options: Vec<wire::PermissionOption>,
    ) -> Option<String> {
        self.wait_for_the_view().await;
        let call = wire::ToolCall::new(new_call_id(), title)
            .kind(wire::ToolKind::Think)
            .content(vec![self.secrets.redact(details).into()]);
        self.editor.update(SessionUpdate::ToolCall(call.clone()));
        let mut shown = ShownQuestion {
            editor: &self.editor,
            id: call.tool_call_id.clone(),
            status: ToolCallStatus::Failed,
        };
        let chosen = self.choose(call, options).await;
        if chosen.as_ref().is_some_and(|id| id != "reject") {
            shown.status = ToolCallStatus::Completed;
        }
        chosen
    }

    async fn ask_in_form(&self, message: String) -> Option<String> {
        self.wait_for_the_view().await;
        let scope = wire::ElicitationSessionScope::new(self.editor.session_id());
        let fields = wire::ElicitationSchema::new().string(FORM_FIELD, true);
        let form = wire::ElicitationFormMode::new(scope, fields);
        let request = wire::CreateElicitationRequest::new(form, message);
        let wire::ElicitationAction::Accept(filled) = self.editor.ask(request).await?.action else {
            return None;
        };
        match filled.content?.remove(FORM_FIELD)? {
            wire::ElicitationContentValue::String(answer) if !answer.is_empty() => Some(answer),
            _ => None,
        }
    }
}

/// Ends the question's entry in the editor, also when the question is withdrawn.
struct ShownQuestion<'a> {
    editor: &'a Editor,
    id: wire::ToolCallId,
    status: ToolCallStatus,
}

impl Drop for ShownQuestion<'_> {
    fn drop(&mut self) {
        let fields = wire::ToolCallUpdateFields::new().status(self.status);
        let update = wire::ToolCallUpdate::new(self.id.clone(), fields);
        self.editor.update(SessionUpdate::ToolCallUpdate(update));
    }
}

fn option(id: &str, name: &str, kind: Kind) -> wire::PermissionOption {
    wire::PermissionOption::new(id.to_owned(), name, kind)
}

fn yes_or_no() -> Vec<wire::PermissionOption> {
    vec![
        option("once", "Yes", Kind::AllowOnce),
        option("reject", "No", Kind::RejectOnce),
    ]
}

fn command_line(planned: &PlannedCommand) -> String {
    let command = text::printable(&planned.command).replace('\n', "\n  ");
    let fate = match planned.action() {
        Action::Allow => return format!("$ {command}"),
        Action::Ask => "will need approval",
        Action::Deny => "will be refused",
    };
    let why = planned.decision.iter().map(ToString::to_string);
    format!(
        "$ {command}\n{fate}: {}",
        text::one_line(&why.collect::<String>())
    )
}
