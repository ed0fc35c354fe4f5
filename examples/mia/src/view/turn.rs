//! A turn as it streams: the answer on stdout, the rest on stderr.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::time::Instant;

use mia_core::events::{
    AgentSwitched, ModelReplied, PermissionAsked, ReasoningDelta, SubagentFinished,
    SubagentStarted, TextDelta, TextWithdrawn, ToolFinished, ToolProgress, ToolStarted,
};
use mia_core::governance::GateAction;
use mia_core::governance::events::{GateDecided, UnifierFailed, UnifierRead};
use mia_core::harness::events::ModeSwitched;
use mia_core::runtime::text;
use mia_core::{Event, Result, StreamId, ToolKind, Turn};

use super::calls::{activity, dim, subagent_title};
use super::details::details;
use super::prose::{Prose, wrap};
use super::{Spinner, TICK};
use crate::exit::Exit;
use crate::host::Host;
use crate::terminal::{Terminal, brief};

/// Shows a turn as it goes, or prints its events, and waits for its end. One that the gate
/// blocked has an answer, and is still not done.
pub(crate) async fn follow(mut turn: Turn, session: &StreamId, host: &Host) -> Result<Exit> {
    let mut exit = Exit::Done;
    let mut view = TurnView::new(host, session.clone());
    let mut questions = host.terminal.waiting_questions();
    let mut ticks = tokio::time::interval(TICK);
    loop {
        tokio::select! {
            biased;
            event = turn.next() => {
                let Some(event) = event else { break };
                let gated = event.get::<GateDecided>();
                if gated.is_some_and(|it| it.decision.action == GateAction::Block) {
                    exit = Exit::NotApproved;
                }
                match host.flags.json {
                    true => host.terminal.json(&event.flat()),
                    false => view.draw(&event),
                }
            }
            Some(_) = questions.recv() => {}
            _ = ticks.tick(), if !host.flags.json => view.tick(),
        }
    }
    drop(questions);
    view.end_reply();
    host.terminal.set_live(Vec::new());
    turn.finish().await.map(|_| exit)
}

struct TurnView {
    terminal: Terminal,
    session: StreamId,
    /// A pipe cannot take text back, so it only gets whole replies, as they are.
    prose: Option<Prose>,
    shown: String,
    is_thinking: bool,
    since: Instant,
    spinner: Spinner,
    /// The key of each subagent at work, by its session.
    subagents: HashMap<StreamId, String>,
    running: Vec<Running>,
    /// The calls whose diff a question has shown.
    previewed: HashSet<String>,
    /// False when a flag answers, so that no question is ever on the screen.
    shows_questions: bool,
}

/// A call, or a subagent, that has begun and not ended.
struct Running {
    stream: StreamId,
    call_id: Option<String>,
    title: String,
    since: Instant,
    last_output: String,
}

impl TurnView {
    fn new(host: &Host, session: StreamId) -> Self {
        let terminal = host.terminal.clone();
        let streams = io::stdout().is_terminal();
        Self {
            prose: streams.then(|| Prose::markdown(terminal.result_width())),
            terminal,
            session,
            shown: String::new(),
            is_thinking: false,
            since: Instant::now(),
            spinner: Spinner::default(),
            subagents: HashMap::new(),
            running: Vec::new(),
            previewed: HashSet::new(),
            shows_questions: !host.flags.approve_all,
        }
    }

    fn draw(&mut self, event: &Event) {
        if *event.stream() == self.session {
            self.draw_reply(event);
        }
        let (margin, width) = self.margin(event.stream());
        let mut lines = activity(event, width);
        if let Some(finished) = event.get::<ToolFinished>() {
            let ToolFinished { result, label, .. } = &finished;
            let was_previewed = self.previewed.remove(&result.call_id);
            if *event.stream() == self.session && !was_previewed {
                let details = details(label, result, width.saturating_sub(2));
                lines.extend(details.iter().map(|line| format!("  {line}")));
            }
        } else if let Some(switched) = event.get::<AgentSwitched>() {
            lines.push(format!("▸ {} takes over", brief(&switched.to, 60)));
        } else if let Some(switched) = event.get::<ModeSwitched>() {
            lines.push(format!("▸ mode {}", brief(&switched.to, 60)));
        }
        self.track(event);
        if !lines.is_empty() {
            let lines = lines.iter().map(|line| format!("{margin}{line}"));
            self.terminal.note(lines.collect::<Vec<_>>().join("\n"));
        }
    }

    /// What the lines of `stream` start with, and the columns that are left for them.
    fn margin(&self, stream: &StreamId) -> (String, usize) {
        let margin = match self.subagents.get(stream) {
            Some(agent) => format!("    {agent} "),
            None => "  ".to_owned(),
        };
        let taken = console::measure_text_width(&margin);
        (dim(margin), self.terminal.width().saturating_sub(taken))
    }

    fn draw_reply(&mut self, event: &Event) {
        self.is_thinking = event.is::<ReasoningDelta>();
        if let Some(delta) = event.get::<TextDelta>().filter(|_| self.prose.is_some()) {
            self.show(&delta.text);
        } else if event.is::<TextWithdrawn>() && !self.shown.is_empty() {
            self.end_reply();
            self.terminal
                .note("  (that reply broke off, and does not count)");
        } else if let Some(readings) = event.get::<UnifierRead>() {
            self.terminal
                .note(wrap(&readings.to_string(), self.terminal.width()));
        } else if let Some(UnifierFailed { error, .. }) = event.get() {
            let why = text::one_line(error.message());
            self.terminal.note(format!("  (the unifier failed: {why})"));
        } else if let Some(ModelReplied { reply, .. }) = event.get() {
            // Deltas can be dropped when the reader falls behind; the stored reply is whole.
            let rest = reply
                .text
                .strip_prefix(self.shown.as_str())
                .unwrap_or_else(|| {
                    self.end_reply();
                    &reply.text
                });
            self.show(rest);
            self.end_reply();
        }
    }

    fn track(&mut self, event: &Event) {
        let stream = event.stream();
        let begun = |stream: &StreamId, call_id, title| Running {
            stream: stream.clone(),
            call_id,
            title,
            since: Instant::now(),
            last_output: String::new(),
        };
        let is_call =
            |it: &Running, id: &str| it.stream == *stream && it.call_id.as_deref() == Some(id);
        if let Some(ToolStarted { call, label, .. }) = event.get() {
            // A subagent has a line of its own.
            if label.kind != ToolKind::Delegate {
                let title = brief(&label.title, 100);
                self.running.push(begun(stream, Some(call.id), title));
            }
        } else if let Some(ToolProgress { call_id, text, .. }) = event.get() {
            let call = self.running.iter_mut().find(|it| is_call(it, &call_id));
            if let Some((call, last)) = call.zip(text.trim_end().rsplit(['\n', '\r']).next()) {
                call.last_output = brief(last, 200);
            }
        } else if let Some(ToolFinished { result, .. }) = event.get() {
            self.running.retain(|it| !is_call(it, &result.call_id));
        } else if let Some(started) = event.get::<SubagentStarted>() {
            let agent = brief(&started.agent, 20);
            let title = brief(&subagent_title(&started), 80);
            self.running.push(begun(&started.session_id, None, title));
            self.subagents.insert(started.session_id, agent);
        } else if let Some(SubagentFinished { session_id, .. }) = event.get() {
            self.running.retain(|it| it.stream != session_id);
            self.subagents.remove(&session_id);
        } else if let Some(asked) = event.get::<PermissionAsked>() {
            let is_shown = self.shows_questions && asked.preview.is_some();
            self.previewed.extend(is_shown.then_some(asked.call.id));
        }
    }

    /// Redraws the live lines. Text that is streaming shows well enough that work goes on.
    fn tick(&mut self) {
        if !self.shown.is_empty() {
            return;
        }
        let mut busy: Vec<_> = self
            .running
            .iter()
            .map(|it| (it.title.clone(), it.since, it.last_output.as_str()))
            .collect();
        if busy.is_empty() {
            let doing = if self.is_thinking {
                "thinking"
            } else {
                "working"
            };
            busy.push((doing.to_owned(), self.since, ""));
        }
        self.spinner.show(&busy, &self.terminal);
    }

    fn show(&mut self, more: &str) {
        if self.shown.is_empty() {
            self.terminal.set_live(Vec::new());
        }
        self.shown.push_str(more);
        match &mut self.prose {
            Some(prose) => self.terminal.write(&prose.push(more)),
            None => self.terminal.write(&text::printable(more)),
        }
    }

    fn end_reply(&mut self) {
        match &mut self.prose {
            Some(prose) => self.terminal.write(&prose.finish()),
            None if self.shown.is_empty() || self.shown.ends_with('\n') => {}
            None => self.terminal.write("\n"),
        }
        self.shown.clear();
    }
}
