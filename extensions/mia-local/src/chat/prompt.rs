//! A request as the conversation that the model reads.

use std::path::Path;

use mia_agents::{Attachment, Message, ModelRequest, Reply, ToolCall, ToolResult, ToolSpec};
use serde_json::{Map, Value, json};

use super::grammar::{CALLS_END, CALLS_START};
use super::primer;
use super::schema::{joined, properties_of, required_of, sketch, spaced};
use super::task::Stage;
use crate::model::{Token, Vocabulary};

/// Every token of a result costs time, and a long one makes the model lose the thread.
const MAX_RESULT_BYTES: usize = 4000;
const MAX_DESCRIPTION_BYTES: usize = 160;
const MAX_REMINDER_BYTES: usize = 400;

#[derive(Debug, PartialEq)]
pub(super) struct Turn {
    pub(super) role: &'static str,
    pub(super) text: String,
}

pub(super) fn turns(request: &ModelRequest, cwd: &Path) -> Vec<Turn> {
    let turn = |role, text| Turn { role, text };
    let mut turns = vec![turn("system", system_text(request, cwd))];
    for (asked, call) in primer::examples(&request.tools) {
        turns.extend([
            turn("user", asked.into()),
            turn("assistant", calls_text(&[call])),
        ]);
    }
    let messages: Vec<_> = request.messages.iter().collect();
    let mut asked = "";
    for group in messages
        .chunk_by(|left, right| matches!((left, right), (Message::Tool(_), Message::Tool(_))))
    {
        turns.push(match group[0] {
            Message::User(message) => {
                asked = &message.text;
                turn(
                    "user",
                    with_note_on(&message.attachments, message.text.clone()),
                )
            }
            Message::Assistant(reply) => turn("assistant", reply_text(reply, request)),
            Message::Tool(_) => turn("user", results_text(group, &request.tools, asked)),
        });
    }
    turns
}

/// The turns in ChatML, up to where the reply begins. Only this function writes special tokens.
pub(super) fn encode(turns: &[Turn], vocabulary: &Vocabulary) -> Vec<Token> {
    let newline = vocabulary.encode("\n");
    let mut tokens = Vec::new();
    for Turn { role, text } in turns {
        tokens.push(vocabulary.start);
        tokens.extend(vocabulary.encode(&format!("{role}\n{text}")));
        tokens.push(vocabulary.end);
        tokens.extend(&newline);
    }
    tokens.push(vocabulary.start);
    tokens.extend(vocabulary.encode("assistant\n"));
    tokens
}

/// The tools come first, as they are the longest part and the one that most requests share.
fn system_text(request: &ModelRequest, cwd: &Path) -> String {
    let mut parts = Vec::new();
    if !request.tools.is_empty() {
        let tools = joined(request.tools.iter().map(tool_text), ", ");
        let example = calls_text(&[ToolCall::new("tool_name", json!({"parameter": "value"}))]);
        parts.push(format!(
            "You do what the user asks by calling functions. These are the tools that you can call:\n\
             <tools>[{tools}]</tools>\n\nWrite your calls in exactly this form, with no other text:\n{example}"
        ));
    }
    parts.push(made_relative(request.system.trim(), cwd));
    parts.extend(
        request
            .output_schema
            .as_ref()
            .map(|schema| format!("Answer with JSON of this shape: {}", sketch(schema, schema))),
    );
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// Told an absolute folder, the model spells it out in every call, slowly and not always right.
fn made_relative(text: &str, cwd: &Path) -> String {
    let Some(cwd) = cwd
        .to_str()
        .filter(|_| cwd.is_absolute() && cwd.parent().is_some())
    else {
        return text.to_owned();
    };
    let is_in_name = |character: char| character.is_alphanumeric() || "-_".contains(character);
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(cwd) {
        let name_goes_on = after
            .strip_prefix('.')
            .unwrap_or(after)
            .starts_with(is_in_name);
        let is_whole = !before.ends_with(is_in_name) && !name_goes_on;
        let relative = if after.starts_with('/') { "." } else { "./" };
        result.extend([before, if is_whole { relative } else { cwd }]);
        rest = after;
    }
    result + rest
}

fn tool_text(tool: &ToolSpec) -> String {
    let parameter = |(name, schema): (&String, &Value)| {
        let is_required = required_of(&tool.schema).any(|required| required == name);
        let mut text = sketch(schema, &tool.schema).replace('"', "'");
        text.push_str(if is_required { "" } else { ", optional" });
        text.extend(
            schema["description"]
                .as_str()
                .map(|description| format!(": {}", brief(description))),
        );
        (name.clone(), Value::from(text))
    };
    let parameters: Map<_, _> = properties_of(&tool.schema)
        .into_iter()
        .map(parameter)
        .collect();
    spaced(
        &json!({"name": tool.name, "description": brief(&tool.description), "parameters": parameters}),
    )
}

/// The opening sentences of a description.
fn brief(description: &str) -> &str {
    let line = description.trim().lines().next().unwrap_or_default();
    if line.len() <= MAX_DESCRIPTION_BYTES {
        return line;
    }
    let opening = &line[..line.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    opening.rfind(". ").map_or(opening, |end| &opening[..=end])
}

fn reply_text(reply: &Reply, request: &ModelRequest) -> String {
    if !reply.tool_calls.is_empty() {
        return reply.text.clone() + &calls_text(&reply.tool_calls);
    }
    // Earlier answers are examples for the next, so they get the spacing that its grammar has.
    let answer = request
        .output_schema
        .as_ref()
        .and_then(|_| serde_json::from_str(&reply.text).ok());
    answer.map_or_else(|| reply.text.clone(), |answer| spaced(&answer))
}

fn calls_text(calls: &[ToolCall]) -> String {
    let calls = calls
        .iter()
        .map(|call| json!({"name": call.name, "arguments": call.arguments}));
    format!("{CALLS_START}{}{CALLS_END}", spaced(&calls.collect()))
}

/// The model was trained on requests and never on results, so results end in a request.
fn results_text(messages: &[&Message], tools: &[ToolSpec], asked: &str) -> String {
    let results: Vec<&ToolResult> = messages
        .iter()
        .filter_map(|message| match message {
            Message::Tool(result) => Some(result),
            _ => None,
        })
        .collect();
    let tagged = |result: &&ToolResult| {
        format!(
            "<tool_response>{}</tool_response>\n",
            with_note_on(&result.attachments, clipped(result.text.trim_end()))
        )
    };
    let reminder = last_lines(asked.trim());
    let next = match Stage::after(&results, tools) {
        Stage::Fresh | Stage::Looked => format!("Use this result.\n{reminder}"),
        Stage::Failed => format!("That call failed, so try another way.\n{reminder}"),
        Stage::Changed => "If that completes the request, give the outcome in one sentence.".into(),
        Stage::Refused => "That was not allowed. Say so in one sentence.".into(),
    };
    joined(results.iter().map(tagged), "") + &next
}

/// A long message usually gives its background first and its request last.
fn last_lines(text: &str) -> &str {
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_REMINDER_BYTES))..];
    match tail.len() < text.len() {
        true => tail
            .split_once('\n')
            .map_or("Go on with the request.", |(_, lines)| lines),
        false => text,
    }
}

fn clipped(text: &str) -> String {
    if text.len() <= MAX_RESULT_BYTES {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(MAX_RESULT_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_RESULT_BYTES / 2);
    format!(
        "{}\n[{} bytes left out]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
}

fn with_note_on(attachments: &[Attachment], mut text: String) -> String {
    for attachment in attachments {
        text.push_str(&format!(
            "\n[An attachment of type {} that you cannot see]",
            attachment.media_type
        ));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::{MAX_RESULT_BYTES, clipped, made_relative};

    #[test]
    #[cfg(unix)]
    fn only_the_working_folder_itself_becomes_relative() {
        for (text, cwd, expected) in [
            ("In /a/b. See /a/b/src", "/a/b", "In ./. See ./src"),
            ("/a/bc, /a/b.old, /x/a/b", "/a/b", "/a/bc, /a/b.old, /x/a/b"),
            ("/etc and/or /", "/", "/etc and/or /"),
        ] {
            assert_eq!(made_relative(text, cwd.as_ref()), expected);
        }
    }

    #[test]
    fn a_long_result_keeps_both_ends_and_says_what_is_missing() {
        let text = clipped(&format!("first{}last", "日".repeat(10_000)));
        assert!(
            text.starts_with("first") && text.ends_with("last") && text.contains("bytes left out")
        );
        assert!(text.len() < MAX_RESULT_BYTES + 40);
    }
}
