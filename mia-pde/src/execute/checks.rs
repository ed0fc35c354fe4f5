//! What must hold before a task has succeeded.

use mia_errors::{Issue, NamedError, Result, names};
use serde_json::Value;

use super::RunContext;
use super::stopping::halts_the_run;
use crate::plan::quoted;
use crate::{Check, CheckKind, Plan, Task};

/// Words that look like paths, and are not.
const NOT_FILES: [&str; 14] = [
    "and/or",
    "ci/cd",
    "i/o",
    "n/a",
    "on/off",
    "pass/fail",
    "true/false",
    "yes/no",
    "pros/cons",
    "ui/ux",
    "before/after",
    "next.js",
    "node.js",
    "vue.js",
];
/// Files that do not look like paths.
const BARE_FILES: [&str; 5] = ["Dockerfile", "Gemfile", "Justfile", "LICENSE", "Makefile"];

pub(super) fn has_any(task: &Task) -> bool {
    !task.verify.is_empty() || task.output_schema.is_some() || expected_files(task).next().is_some()
}

/// Makes the task's checks, cheapest first, up to the first that fails.
pub(super) async fn check(
    task: &Task,
    output: &str,
    cx: &RunContext,
    made: &mut Vec<Check>,
) -> Result<()> {
    if let Some(schema) = &task.output_schema {
        let value = serde_json::from_str(output)
            .map_err(|error| failed(format!("it is not JSON: {error}")));
        let outcome = value.and_then(|value| schema_check(schema)?(&value));
        note(made, CheckKind::Schema, "", outcome.is_ok());
        outcome.map_err(|error| {
            let message = format!(
                "the output does not fit the task's schema: {}",
                error.message()
            );
            failed(message).with("step", "schema")
        })?;
    }
    for path in expected_files(task) {
        let exists = cx.directory().join(path).exists();
        note(made, CheckKind::File, path, exists);
        if !exists {
            let error = failed(format!("the expected file {} does not exist", quoted(path)));
            return Err(error.with("step", "file").with("path", path));
        }
    }
    verify(&task.verify, cx, made).await
}

pub(super) async fn verify(
    commands: &[String],
    cx: &RunContext,
    made: &mut Vec<Check>,
) -> Result<()> {
    for command in commands {
        let outcome = cx.ledger.executor.main_runner.verify(command, cx).await;
        if outcome.is_ok() || !cx.is_cancelled() {
            note(made, CheckKind::Verify, command, outcome.is_ok());
        }
        outcome.map_err(|cause| {
            let error = match cause.name() {
                // A command that never ran found nothing for another attempt to mend.
                names::tool::PERMISSION_DENIED | names::tool::NOT_FOUND => cause,
                _ if halts_the_run(&cause) => cause,
                _ => failed(format!(
                    "the check {} failed: {}",
                    quoted(command),
                    cause.message()
                ))
                .with_source(cause),
            };
            error.with("step", "verify").with("command", command)
        })?;
    }
    Ok(())
}

fn note(made: &mut Vec<Check>, kind: CheckKind, subject: &str, passed: bool) {
    let subject = subject.to_owned();
    made.push(Check {
        kind,
        subject,
        passed,
    });
}

fn failed(message: String) -> NamedError {
    NamedError::new(names::task::CHECK_FAILED, message)
}

/// The expected outputs that are a path and nothing else.
pub(crate) fn expected_files(task: &Task) -> impl Iterator<Item = &str> {
    let outputs = task.expected_outputs.iter();
    outputs
        .map(|output| output.trim().trim_matches('`'))
        .filter(|output| is_path(output))
}

fn is_path(text: &str) -> bool {
    let is_foreign = |it: char| it.is_whitespace() || "*?<>{}()|:,\"".contains(it);
    if text.contains(is_foreign) || NOT_FILES.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return false;
    }
    let has_extension = text.rsplit_once('.').is_some_and(|(_, extension)| {
        extension
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '_')
            && extension.contains(|it: char| it.is_ascii_alphabetic())
    });
    let is_nested = text.contains('/') && text.contains(char::is_alphabetic);
    has_extension || is_nested || BARE_FILES.contains(&text)
}

/// Refuses output schemas that could not be checked once the work is paid for.
pub(super) fn check_schemas(plan: &Plan) -> Result<()> {
    let mut issues = Vec::new();
    for (stage, tasks) in plan.stages.iter().map(|stage| &stage.tasks).enumerate() {
        for (place, task) in tasks.iter().enumerate() {
            if let Some(Err(error)) = task.output_schema.as_ref().map(schema_check) {
                let path = format!("stages[{stage}].tasks[{place}].outputSchema");
                issues.push(Issue::new(path, error.message()));
            }
        }
    }
    match issues.is_empty() {
        true => Ok(()),
        false => Err(NamedError::from_issues(names::plan::INVALID, &issues)),
    }
}

type SchemaCheck = Box<dyn Fn(&Value) -> Result<()> + Send + Sync>;

#[cfg(feature = "json-schema")]
pub(crate) fn schema_check(schema: &Value) -> Result<SchemaCheck> {
    const MOST_ISSUES: usize = 8;
    let validator = jsonschema::validator_for(schema).map_err(|error| {
        NamedError::new(
            names::plan::INVALID,
            format!("it is not a usable JSON Schema: {error}"),
        )
    })?;
    Ok(Box::new(move |value| {
        let errors = validator.iter_errors(value).take(MOST_ISSUES);
        let issues: Vec<_> = errors
            .map(|it| Issue::new(it.instance_path().to_string(), it.masked().to_string()))
            .collect();
        match issues.is_empty() {
            true => Ok(()),
            false => Err(NamedError::from_issues(names::task::CHECK_FAILED, &issues)),
        }
    }))
}

#[cfg(not(feature = "json-schema"))]
pub(crate) fn schema_check(_: &Value) -> Result<SchemaCheck> {
    let message = "this build cannot check JSON Schemas; turn on the `json-schema` feature";
    Err(NamedError::new(names::plan::INVALID, message))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_paths_are_taken_for_files() {
        for path in [
            "README.md",
            "src/main.rs",
            "out/",
            "bin/tool",
            ".gitignore",
            "Makefile",
            "a.7z",
            "app/[id].tsx",
        ] {
            assert!(super::is_path(path), "{path}");
        }
        for words in [
            "A list",
            "summary",
            "Done.",
            "v1.2",
            "3/4",
            "pass/fail",
            "Node.js",
            "src/*.rs",
            "https://a.b/c",
            "a.b()",
            "",
        ] {
            assert!(!super::is_path(words), "{words}");
        }
    }
}
