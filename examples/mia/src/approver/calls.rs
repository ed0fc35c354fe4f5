use console::style;
use mia_core::events::PermissionAsked;
use mia_core::harness::SUBMIT_PLAN;
use mia_core::runtime::text;
use mia_core::{Approver, Consent, Context, Question, async_trait};
use serde_json::Value;

use super::TerminalApprover;
use crate::terminal::is_yes;
use crate::view::calls::{diff_line, dim};
use crate::view::prose::wrap;

#[async_trait]
impl Approver for TerminalApprover {
    async fn approve(&self, asked: &PermissionAsked, _: &Context) -> Consent {
        if self.flags.approve_all || (self.flags.yes && asked.call.name == SUBMIT_PLAN) {
            return Consent::Once;
        }
        let question = question(asked, self.terminal.width());
        let Some(answer) = self.terminal.ask(&question).await else {
            return Consent::no(
                "Nobody is at a terminal to ask; a rule that allows it, or --approve-all, would let it run.",
            );
        };
        match answer.to_lowercase().as_str() {
            yes if is_yes(yes) => Consent::Once,
            "a" | "always" => Consent::AlwaysInSession,
            "p" | "project" => Consent::AlwaysInProject,
            "" | "n" | "no" => Consent::no(""),
            _ => Consent::no(answer),
        }
    }

    async fn answer(&self, question: &Question, _: &Context) -> Option<String> {
        let numbered = question.choices.iter().zip(1..);
        let choices: String = numbered
            .map(|(choice, number)| format!("  {number}. {}\n", text::one_line(choice)))
            .collect();
        let answer = self
            .terminal
            .ask(&format!(
                "\n{}\n{choices}> ",
                wrap(&question.text, self.terminal.width())
            ))
            .await?;
        let chosen = answer
            .parse::<usize>()
            .ok()
            .and_then(|number| question.choices.get(number.checked_sub(1)?));
        Some(chosen.cloned().unwrap_or(answer)).filter(|answer| !answer.is_empty())
    }
}

/// The call is shown whole: what is cut from a question gets approved unseen.
fn question(asked: &PermissionAsked, width: usize) -> String {
    let head = format!(
        "{} wants to use {}",
        text::one_line(&asked.agent),
        text::one_line(&asked.call.name)
    );
    let mut lines = vec![format!("\n{}", style(head).for_stderr().bold())];
    match (asked.diff(), &asked.preview) {
        (Some(diff), _) => lines.extend(diff.text.lines().map(diff_line)),
        (None, Some(preview)) => lines.push(wrap(preview, width)),
        (None, None) => lines.extend(arguments(&asked.call.arguments)),
    }
    for decision in &asked.decisions {
        lines.push(dim(wrap(&decision.to_string(), width)));
    }
    let patterns = asked
        .patterns
        .iter()
        .map(|approval| format!("{} {}", approval.permission, approval.pattern));
    let patterns = text::one_line(&patterns.collect::<Vec<_>>().join(", ")).into_owned();
    lines.push("  y  yes, once".to_owned());
    if !patterns.is_empty() {
        lines.push(format!("  a  always in this session: {patterns}"));
        lines.push("  p  always in this project".to_owned());
    }
    lines.push("  n  no; or type what to do instead".to_owned());
    let keys = if patterns.is_empty() {
        "y/N"
    } else {
        "y/a/p/N"
    };
    lines.push(format!("Allow it? [{keys}] "));
    lines.join("\n")
}

/// Each argument, with the lines of a text as lines.
fn arguments(arguments: &Value) -> Vec<String> {
    let Some(fields) = arguments.as_object() else {
        return vec![text::printable(&arguments.to_string()).into_owned()];
    };
    let field = |(name, value): (&String, &Value)| {
        let whole = value.as_str().map_or_else(|| value.to_string(), Into::into);
        let value = text::printable(&whole).replace('\n', "\n  ");
        match name.as_str() {
            "command" => format!("$ {value}"),
            name => format!("{} {value}", dim(format!("{}:", text::one_line(name)))),
        }
    };
    fields.iter().map(field).collect()
}
