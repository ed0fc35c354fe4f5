use mia_core::pde::{
    ApproveAll, Decomposer, Direction, Plan, PlanRequest, Stage, Task, TaskContext, TaskOutput,
    TaskRunner,
};
use mia_core::{NamedError, async_trait, names};

use super::*;

struct Fixed(Vec<Task>);

#[async_trait]
impl Decomposer for Fixed {
    async fn decompose(&self, _: &PlanRequest) -> Result<Plan> {
        let stage = Stage::new("all", Direction::South).with_tasks(self.0.clone());
        Ok(Plan::new("w", "Do it").with_stage(stage))
    }
}

struct Echo;

#[async_trait]
impl TaskRunner for Echo {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        match cx.task().prompt.as_str() {
            "fail" => Err(NamedError::new(names::tool::EXECUTION_FAILED, "it broke")),
            "hang" => std::future::pending().await,
            prompt => Ok(format!("did {prompt}").into()),
        }
    }
}

fn echo(id: &str, prompt: &str) -> Task {
    Task::new(id, prompt).with_agent_command("echo")
}

fn planning(folder: &TempDir, engine: &ScriptedEngine, tasks: Vec<Task>) -> Mia {
    let builder = host(folder, engine).planner(Fixed(tasks));
    builder.runner("echo", Echo).build().unwrap()
}

/// Each plan that was sent, with each entry's status.
pub(super) fn plans(editor: &Editor) -> Vec<Vec<String>> {
    let entry = |it: &Value| format!("{} = {}", it["content"], it["status"]).replace('"', "");
    let plans = editor.of_kind("plan").into_iter();
    plans
        .map(|it| {
            it["entries"]
                .as_array()
                .unwrap()
                .iter()
                .map(entry)
                .collect()
        })
        .collect()
}

#[tokio::test]
async fn a_run_is_approved_paused_resumed_and_then_known_to_the_session() {
    let engine = ScriptedEngine::new()
        .calls("ping", json!({}))
        .says("Pinged.")
        .says("Yes.");
    let tasks = vec![
        Task::new("a", "ping it"),
        echo("b", "two").with_dependency("a").with_checkpoint(),
    ];
    let folder = TempDir::new().unwrap();
    let mia = planning(&folder, &engine, tasks);
    let mut editor = Editor::on(&mia).await;
    let review = editor.prompt("/run do both").await;
    assert_eq!(
        plans(&editor),
        [["a: ping it = pending", "b: two = pending"]]
    );
    let checkpoint = editor.choose(&review, "once").await;
    assert_eq!(
        stop_reason(&editor.choose(&checkpoint, "reject").await),
        "end_turn"
    );
    assert_eq!(
        plans(&editor)[1],
        ["a: ping it = in_progress", "b: two = pending"]
    );
    let calls = [
        "Run this plan? = completed",
        "a: ping = completed",
        "The run waits for approval = failed",
    ];
    assert_eq!(editor.calls(), calls);

    let resume = format!("/resume {}", mia.executor().runs().await.unwrap()[0].run_id);
    assert!(editor.said().contains(&resume), "{}", editor.said());
    editor.updates.clear();
    let checkpoint = editor.prompt(&resume).await;
    editor.choose(&checkpoint, "once").await;
    assert_eq!(
        plans(&editor).pop().unwrap(),
        ["a: ping it = completed", "b: two = completed"]
    );
    assert!(
        editor.said().contains("succeeded. 2 of 2"),
        "{}",
        editor.said()
    );

    editor.prompt("Did it work?").await;
    let sent = engine.requests().pop().unwrap().messages;
    assert!(
        sent.iter().any(|it| it.text().contains("did two")),
        "{sent:?}"
    );
}

#[tokio::test]
async fn a_run_that_is_rejected_fails_or_is_cancelled_says_so() {
    for (prompt, choice, entries, ending) in [
        ("fail", "reject", vec![], "rejected"),
        (
            "fail",
            "once",
            vec!["a: fail (failed) = pending"],
            "it broke",
        ),
        (
            "hang",
            "once",
            vec!["a: hang (cancelled) = pending"],
            "cancelled",
        ),
    ] {
        let folder = TempDir::new().unwrap();
        let mia = planning(&folder, &ScriptedEngine::new(), vec![echo("a", prompt)]);
        let mut editor = Editor::on(&mia).await;
        let review = editor.prompt("/run it").await;
        let outcome = json!({"outcome": {"outcome": "selected", "optionId": choice}});
        editor
            .write(json!({"id": review["id"], "result": outcome}))
            .await;
        if prompt == "hang" {
            while plans(&editor).len() < 2 {
                editor.read().await;
            }
            editor.cancel().await;
        }
        assert_eq!(
            stop_reason(&editor.next().await) == "cancelled",
            prompt == "hang"
        );
        assert_eq!(plans(&editor).pop().unwrap(), entries);
        assert!(editor.said().contains(ending), "{}", editor.said());
    }
}

#[tokio::test]
async fn a_large_plan_is_not_sent_again_for_every_task() {
    let tasks = (0..500).map(|n| echo(&n.to_string(), "x")).collect();
    let folder = TempDir::new().unwrap();
    let mia = planning(&folder, &ScriptedEngine::new(), tasks);
    let editor = Editor::connect(&mia, |acp| acp.plan_approver(ApproveAll));
    let mut editor = editor.begin(&mia, json!({})).await;
    assert_eq!(stop_reason(&editor.prompt("/run all").await), "end_turn");
    let plans = plans(&editor);
    assert_eq!(plans.len(), 201);
    assert!(plans[200].iter().all(|entry| entry.ends_with("completed")));
}
