use console::style;
use mia_core::events::PermissionAsked;
use mia_core::runtime::text;
use mia_core::{Approver, Consent, Context, Question, async_trait};

use super::TerminalApprover;
use crate::terminal::is_yes;
use crate::view::calls::preview;

#[async_trait]
impl Approver for TerminalApprover {
    async fn approve(&self, asked: &PermissionAsked, _: &Context) -> Consent {
        if self.flags.approve_all {
            return Consent::Once;
        }
        let Some(answer) = self.terminal.ask(&question(asked)).await else {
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
                text::printable(&question.text)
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
fn question(asked: &PermissionAsked) -> String {
    let head = format!(
        "{} wants to use {}",
        text::one_line(&asked.agent),
        text::one_line(&asked.call.name)
    );
    let command = asked
        .call
        .arguments
        .get("command")
        .and_then(|command| command.as_str());
    let mut lines = vec![format!("\n{}", style(head).for_stderr().bold())];
    lines.push(match (&asked.preview, command) {
        (Some(diff), _) => preview(diff),
        (None, Some(command)) => format!("$ {}", text::printable(command)),
        (None, None) => text::printable(&asked.call.arguments.to_string()).into_owned(),
    });
    for decision in &asked.decisions {
        lines.push(
            style(text::printable(&decision.to_string()))
                .for_stderr()
                .dim()
                .to_string(),
        );
    }
    let patterns = asked
        .patterns
        .iter()
        .map(|approval| format!("{} {}", approval.permission, approval.pattern));
    let patterns = patterns.collect::<Vec<_>>().join(", ");
    if !patterns.is_empty() {
        lines.push(format!(
            "[a]lways in this session, or in this [p]roject, covers: {}",
            text::one_line(&patterns)
        ));
    }
    lines.push("Allow it? [y]es, [N]o, or say what to do instead: ".to_owned());
    lines.join("\n")
}
