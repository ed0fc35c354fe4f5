use std::io::Write;

use console::style;
use mia_core::pde::{Pause, Plan, PlanApprover, PlanReview, PlannedCommand, Verdict, render};
use mia_core::policy::Action;
use mia_core::runtime::text;
use mia_core::{Result, ResultExt, StreamId, async_trait, names};

use super::TerminalApprover;
use crate::terminal::{editor_command, is_yes};
use crate::view;

const MOST_ALLOWED_COMMANDS_LISTED: usize = 200;

#[async_trait]
impl PlanApprover for TerminalApprover {
    async fn review(&self, review: &PlanReview) -> Verdict {
        let will_ask = !self.flags.says_yes() && self.terminal.is_interactive();
        self.terminal.catch_up().await;
        if will_ask {
            self.terminal.note(describe(
                review,
                view::stderr_color(),
                self.terminal.width(),
            ));
        } else if !self.flags.json {
            self.terminal.set_live(Vec::new());
            self.terminal.line(describe(
                review,
                view::stdout_color(),
                self.terminal.result_width(),
            ));
        }
        if self.flags.says_yes() {
            return Verdict::Approve;
        }
        loop {
            let Some(answer) = self
                .terminal
                .ask("Run this plan? [y]es, [N]o, [e]dit, or what to change: ")
                .await
            else {
                return Verdict::Defer;
            };
            return match answer.to_lowercase().as_str() {
                yes if is_yes(yes) => Verdict::Approve,
                "" | "n" | "no" => Verdict::Reject,
                "e" | "edit" => match tokio::task::block_in_place(|| {
                    self.terminal.hand_over(|| edit(&review.plan))
                }) {
                    // Leaving the editor without saving is no yes.
                    Ok(plan) if plan == *review.plan => continue,
                    Ok(plan) => Verdict::Edit(plan),
                    Err(error) => {
                        self.terminal.note(text::printable(error.message()));
                        continue;
                    }
                },
                _ => Verdict::Revise(answer),
            };
        }
    }

    async fn confirm(&self, _: &StreamId, pause: &Pause) -> bool {
        self.flags.says_yes()
            || self
                .terminal
                .confirm(&format!(
                    "May the run {}?",
                    text::one_line(&pause.to_string())
                ))
                .await
    }
}

fn describe(review: &PlanReview, color: render::Color, width: usize) -> String {
    let mut lines = vec![
        String::new(),
        view::prose::fold(&render::terminal(&review.plan, color), width),
    ];
    if !review.commands.is_empty() {
        lines.push("Commands that will run:".to_owned());
    }
    let (allowed, held): (Vec<_>, Vec<_>) = review
        .commands
        .iter()
        .partition(|command| command.action() == Action::Allow);
    lines.extend(
        allowed
            .iter()
            .take(MOST_ALLOWED_COMMANDS_LISTED)
            .map(|command| command_line(command)),
    );
    if let Some(more @ 1..) = allowed.len().checked_sub(MOST_ALLOWED_COMMANDS_LISTED) {
        lines.push(format!("  … and {more} more that the policy allows"));
    }
    lines.extend(held.into_iter().map(command_line));
    if let Some(problem) = &review.problem {
        lines.push(format!(
            "Your change was not made: {}",
            text::printable(problem.message())
        ));
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn command_line(planned: &PlannedCommand) -> String {
    let command = format!(
        "  $ {}",
        text::printable(&planned.command).replace('\n', "\n    ")
    );
    let warning = match planned.action() {
        Action::Allow => return command,
        Action::Ask => "will need approval",
        Action::Deny => "will be refused",
    };
    let why = planned
        .decision
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    format!(
        "{command}\n    {}: {}",
        style(warning).yellow(),
        text::one_line(&why)
    )
}

/// Opens the plan in the user's editor.
fn edit(plan: &Plan) -> Result<Plan> {
    let mut editor = editor_command();
    let name = editor.get_program().display().to_string();
    let mut editing = || {
        let mut file = tempfile::Builder::new()
            .prefix("mia-plan-")
            .suffix(".json")
            .tempfile()?;
        file.write_all(&serde_json::to_vec_pretty(plan)?)?;
        let status = editor.arg(file.path()).status()?;
        if !status.success() {
            return Err(std::io::Error::other(status.to_string()));
        }
        std::fs::read(file.path())
    };
    Plan::parse(editing().or_named_with(names::fs::WRITE_FAILED, || {
        format!("cannot edit the plan with `{name}`")
    })?)
}
