//! What the model is told. The fixed part is short and comes first, so that a server can cache it.

use mia_agents::{Message, ModelRequest, Reply};
use mia_errors::Result;
use serde_json::json;

use crate::planner::draft::Draft;
use crate::planner::{FailedRun, Feedback, PlanRequest};
use crate::render::cut;

const SYSTEM: &str = "Split the request into steps, in its own words, as JSON. One step for each \
    thing asked; split only a large job further. \"needs\" lists the steps whose result a step uses: \
    usually none.";

/// A small model copies the shape of its examples, so most of their steps need nothing.
const EXAMPLES: [(&str, &str); 2] = [
    (
        "Draw a chart from the totals in sales.csv, which you must download. Rename the theme.",
        r#"{"steps":[{"do":"download sales.csv","needs":[]},{"do":"Draw a chart from the totals","needs":[1]},{"do":"Rename the theme","needs":[]}]}"#,
    ),
    (
        "Add a logo, update the copyright and sort the glossary",
        r#"{"steps":[{"do":"Add a logo","needs":[]},{"do":"update the copyright","needs":[]},{"do":"sort the glossary","needs":[]}]}"#,
    ),
];

pub(super) fn conversation(message: String) -> ModelRequest {
    // Room for a reasoning model to think, and an end for a small one that repeats itself.
    let most_tokens = (2048 + message.len() / 2).min(8192) as u64;
    let examples = EXAMPLES.iter().flat_map(|(asked, answer)| {
        [
            Message::user(*asked),
            Message::Assistant(Reply::new(*answer)),
        ]
    });
    let mut request =
        ModelRequest::continuing(SYSTEM, examples.chain([Message::user(message)]).collect());
    request.temperature = Some(0.0);
    request.max_output_tokens = Some(most_tokens);
    request
}

pub(super) fn request(request: &PlanRequest) -> String {
    let answers = request
        .answers
        .iter()
        .map(|it| format!("\n({} {})", it.question, it.answer));
    request.request.trim().to_owned() + &answers.collect::<Vec<_>>().concat()
}

/// The plan that was sent back, and the message that shows it to the model.
pub(super) fn revision(feedback: &Feedback) -> Result<(Draft, String)> {
    let draft = Draft::of(&feedback.plan)?;
    let number = |id: &String| Some(1 + draft.tasks.iter().position(|(_, task)| task.id == *id)?);
    let steps = draft.tasks.iter().map(|(_, task)| {
        let needs: Vec<_> = task.dependencies.iter().filter_map(number).collect();
        json!({"do": cut(super::grounding::name(task), 300), "needs": needs})
    });
    let steps = json!({"steps": steps.collect::<Vec<_>>()});
    let message = format!(
        "{steps}\nWrite these steps again, with this change and no other: {}",
        feedback.text
    );
    Ok((draft, message))
}

/// Asks what to do about the first failure.
pub(super) fn failure(run: &FailedRun) -> Option<String> {
    let failure = run.failed.first()?;
    let task = run.plan.tasks().find(|task| task.id == failure.task_id)?;
    let (task, error) = (
        json!(cut(&task.prompt, 400)),
        json!(cut(&failure.text, 600)),
    );
    Some(format!(
        "The task {task} failed with the error {error}. Remove the cause."
    ))
}
