//! Tool calls, from the question of approval to the result.

use std::collections::HashMap;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    self as wire, SessionUpdate, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdateFields,
};
use mia_agents::events::{
    PermissionAsked, SubagentStarted, ToolFinished, ToolProgress, ToolStarted,
};
use mia_agents::{CallLabel, Diff, ToolKind, ToolResult};
use mia_pde::events::{CommandOpened, RunStarted, TaskAssigned};
use mia_runtime::{Event, StreamId, text};
use serde_json::Value;

use crate::acp::editor::Editor;
use crate::acp::markdown::fenced;

/// Each update repeats what is shown of a running tool's output, so only its end is, in bytes.
const PROGRESS_SHOWN: usize = 4096;

/// A call's own id is only unique among its stream's open calls.
type Key = (StreamId, String);

pub(in crate::acp) struct Calls {
    editor: Editor,
    cwd: PathBuf,
    open: HashMap<Key, Open>,
    /// Whose calls a stream has, if they are not the session's own: `@explore`, or a task's id.
    owners: HashMap<StreamId, String>,
}

struct Open {
    shown: wire::ToolCall,
    output: String,
}

impl Calls {
    pub(super) fn new(editor: Editor, cwd: PathBuf) -> Self {
        Self {
            editor,
            cwd,
            open: HashMap::new(),
            owners: HashMap::new(),
        }
    }

    /// Whether `event` began a call.
    pub(super) fn draw(&mut self, event: &Event) -> bool {
        let key = |call_id: &str| (event.stream().clone(), call_id.to_owned());
        if let Some(ToolStarted { call, label, .. }) = event.get() {
            let (key, status) = (key(&call.id), ToolCallStatus::InProgress);
            if let Some(open) = self.open.get(&key) {
                self.change(&open.shown, ToolCallUpdateFields::new().status(status));
            } else {
                let shown = self.describe(&key.0, &label).raw_input(call.arguments);
                self.begin(key, shown.status(status));
            }
            return true;
        } else if let Some(ToolProgress { call_id, text, .. }) = event.get() {
            self.progress(&key(&call_id), &text);
        } else if let Some(ToolFinished { result, label, .. }) = event.get() {
            return self.end(&key(&result.call_id), &label, &result);
        } else if let Some((stream, owner)) = owner(event) {
            self.owners.insert(stream, owner);
        } else if let Some(RunStarted { directory, .. }) = event.get()
            && self.cwd.canonicalize().ok().as_ref() != Some(&directory)
        {
            self.cwd = directory;
        }
        false
    }

    /// Shows a call that waits for approval, and returns it. The call is shown whole: what is cut
    /// from a question gets approved unseen.
    pub(in crate::acp) fn ask(
        &mut self,
        stream: &StreamId,
        asked: &PermissionAsked,
    ) -> wire::ToolCall {
        let block = |language, text: &str| fenced(language, &text::printable(text)).into();
        // Any other preview may be a model's own words, of which hunks would show only a part.
        let diff = asked.diff().filter(|_| asked.label.kind == ToolKind::Edit);
        let arguments = &asked.call.arguments;
        let command = arguments["command"].as_str();
        let mut content = match (&diff, &asked.preview, command) {
            (Some(diff), ..) if !diff.hunks().is_empty() => self.hunks(diff),
            (_, Some(preview), _) => vec![block("", preview)],
            (.., Some(command)) if asked.label.kind == ToolKind::Execute => {
                vec![block("sh", command)]
            }
            _ => vec![block("json", &format!("{arguments:#}"))],
        };
        content.push(block("", &reasons(asked)));
        let shown = self.describe(stream, &asked.label);
        let shown = shown.raw_input(arguments.clone()).content(content);
        self.begin((stream.clone(), asked.call.id.clone()), shown.clone());
        shown
    }

    /// Ends the calls that a crash or a cancellation left open.
    pub(super) fn abandon(&mut self) {
        for open in std::mem::take(&mut self.open).into_values() {
            let failed = ToolCallUpdateFields::new().status(ToolCallStatus::Failed);
            self.change(&open.shown, failed);
        }
    }

    fn describe(&self, stream: &StreamId, label: &CallLabel) -> wire::ToolCall {
        let title = match self.owners.get(stream) {
            Some(owner) => format!("{}: {}", text::one_line(owner), label.title),
            None => label.title.clone(),
        };
        let paths = label.path.iter().map(|path| self.cwd.join(path));
        wire::ToolCall::new(new_id(), title)
            .kind(kind(label.kind))
            .locations(paths.map(wire::ToolCallLocation::new).collect())
    }

    fn begin(&mut self, key: Key, shown: wire::ToolCall) {
        self.editor.update(SessionUpdate::ToolCall(shown.clone()));
        let output = String::new();
        self.open.insert(key, Open { shown, output });
    }

    fn change(&self, shown: &wire::ToolCall, fields: ToolCallUpdateFields) {
        let update = wire::ToolCallUpdate::new(shown.tool_call_id.clone(), fields);
        self.editor.update(SessionUpdate::ToolCallUpdate(update));
    }

    fn progress(&mut self, key: &Key, more: &str) {
        let Some(Open { output, .. }) = self.open.get_mut(key) else {
            return;
        };
        output.push_str(more);
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(PROGRESS_SHOWN)));
        let fields = ToolCallUpdateFields::new().content(vec![fenced("", output).into()]);
        if let Some(open) = self.open.get(key) {
            self.change(&open.shown, fields);
        }
    }

    /// Whether that is the first that the editor hears of the call, as it is of a refused one.
    fn end(&mut self, key: &Key, label: &CallLabel, result: &ToolResult) -> bool {
        let diff = result.diff();
        let mut content = diff.as_ref().map_or_else(Vec::new, |diff| self.hunks(diff));
        if content.is_empty() && !result.text.is_empty() {
            content.push(fenced("", &result.text).into());
        }
        let images = result.attachments.iter().filter(|it| it.is_image());
        content.extend(images.map(|image| {
            let image = wire::ImageContent::new(&image.base64, &image.media_type);
            ToolCallContent::from(wire::ContentBlock::Image(image))
        }));
        let status = match result.error {
            Some(_) => ToolCallStatus::Failed,
            None => ToolCallStatus::Completed,
        };
        let Some(open) = self.open.remove(key) else {
            let shown = self.describe(&key.0, label).status(status).content(content);
            self.editor.update(SessionUpdate::ToolCall(shown));
            return true;
        };
        let details = Some(&result.metadata).filter(|it| !it.is_empty());
        let fields = ToolCallUpdateFields::new().status(status).content(content);
        self.change(
            &open.shown,
            fields.raw_output(details.cloned().map(Value::Object)),
        );
        false
    }

    fn hunks(&self, diff: &Diff) -> Vec<ToolCallContent> {
        let hunks = diff.hunks().into_iter().map(|hunk| {
            let before = Some(hunk.before).filter(|_| !diff.is_new);
            wire::Diff::new(self.cwd.join(&diff.path), hunk.after).old_text(before)
        });
        hunks.map(Into::into).collect()
    }
}

/// An id that no other call of the session has, in this process or an earlier one.
pub(in crate::acp) fn new_id() -> ToolCallId {
    StreamId::random("call").to_string().into()
}

fn owner(event: &Event) -> Option<(StreamId, String)> {
    if let Some(started) = event.get::<SubagentStarted>() {
        Some((started.session_id, format!("@{}", started.agent)))
    } else if let Some(assigned) = event.get::<TaskAssigned>() {
        Some((assigned.assignment.session_id, assigned.task_id.to_string()))
    } else {
        let opened = event.get::<CommandOpened>()?;
        Some((opened.stream_id, opened.task_id?.to_string()))
    }
}

fn reasons(asked: &PermissionAsked) -> String {
    let decisions = asked.decisions.iter().map(ToString::to_string);
    let patterns = asked.patterns.iter();
    let patterns =
        patterns.map(|it| format!("\"Always\" covers: {} {}", it.permission, it.pattern));
    decisions.chain(patterns).collect::<Vec<_>>().join("\n")
}

fn kind(kind: ToolKind) -> wire::ToolKind {
    match kind {
        ToolKind::Read => wire::ToolKind::Read,
        ToolKind::Edit => wire::ToolKind::Edit,
        ToolKind::Search => wire::ToolKind::Search,
        ToolKind::Execute => wire::ToolKind::Execute,
        ToolKind::Fetch => wire::ToolKind::Fetch,
        ToolKind::Delegate | ToolKind::Think => wire::ToolKind::Think,
        _ => wire::ToolKind::Other,
    }
}
