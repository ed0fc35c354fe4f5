use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, Config};
use mia_errors::{NamedError, Result, names};
use mia_pde::{FailedRun, ModelPlanner, Plan, PlanNotes, PlanRequest, RulePlanner};
use serde_json::json;

use super::{bare_plan, decompose, shape};

fn steps(steps: &[(&str, &[usize])]) -> String {
    let steps: Vec<_> = steps
        .iter()
        .map(|(text, needs)| json!({"do": text, "needs": needs}))
        .collect();
    json!({"steps": steps}).to_string()
}

fn planner(engine: Option<&ScriptedEngine>) -> ModelPlanner {
    let config = Config::loader(std::env::temp_dir()).bare().load().unwrap();
    let builder = engine.into_iter().fold(Agents::builder(), |builder, it| {
        builder.engine("mock", it.clone())
    });
    ModelPlanner::new(builder.build(config).unwrap())
}

fn plan(engine: &ScriptedEngine, request: impl Into<PlanRequest>) -> Result<Plan> {
    let rules = RulePlanner::default().without_templates();
    decompose(&planner(Some(engine)).with_rules(rules), request)
}

#[test]
fn the_model_judges_and_the_users_words_stay() {
    type Steps<'a> = &'a [(&'a str, &'a [usize])];
    let cases: [(&str, Steps, &str); 6] = [
        // An order that only judgement can see.
        (
            "Add a login page and add a users table",
            &[("users table", &[]), ("login page", &[1])],
            "Add a login page < 1 | Add a users table",
        ),
        // A paraphrase, an invented step and a forgotten one.
        (
            "Create a.txt saying \"Hi\" and sort the list",
            &[("open an editor", &[]), ("create the file", &[1])],
            "Create a.txt saying \"Hi\" | Sort the list",
        ),
        // A small job stays one task.
        (
            "Fix the typo",
            &[("find the typo", &[1]), ("fix the typo", &[1])],
            "Fix the typo",
        ),
        // What the user said of the order outweighs the model.
        (
            "Add a map, then add a pin. Meanwhile add a logo.",
            &[
                ("add a map", &[2]),
                ("add a pin", &[]),
                ("add a logo", &[1]),
            ],
            "Add a map | Add a pin < 0 | Add a logo",
        ),
        (
            "Build a todo app",
            &[("Design the data model", &[]), ("Write the views", &[])],
            "Design the data model | Write the views < 0",
        ),
        (
            "Crée a.txt et puis supprime le vieux journal",
            &[("Crée a.txt", &[]), ("supprime le vieux journal", &[1])],
            "Crée a.txt | Supprime le vieux journal < 0",
        ),
    ];
    for (request, answer, expected) in cases {
        let plan = plan(&ScriptedEngine::new().says(steps(answer)), request).unwrap();
        assert_eq!(shape(&plan), expected);
        assert_eq!(PlanNotes::of(&plan).planner, "model");
    }
}

#[test]
fn a_part_knows_the_whole_and_promises_no_invented_file() {
    let engine = ScriptedEngine::new().says(steps(&[
        ("Create models.py", &[]),
        ("Run `rm -r old`", &[]),
    ]));
    let plan = plan(&engine, "Build a todo app").unwrap();
    assert_eq!(plan.task_count(), 2);
    assert!(
        plan.tasks()
            .all(|it| it.prompt.ends_with("Build a todo app")
                && it.expected_outputs.is_empty()
                && !it.is_shell())
    );
}

#[test]
fn tasks_go_to_the_configured_agents() {
    let engine = ScriptedEngine::new().says(steps(&[("find the limit", &[]), ("raise it", &[1])]));
    let plan = decompose(
        &planner(Some(&engine)),
        "Find the limit, raise it and run the tests",
    )
    .unwrap();
    assert_eq!(
        plan.tasks()
            .map(|it| it.command().unwrap())
            .collect::<Vec<_>>(),
        ["explore", "build", "build"]
    );
}

#[test]
fn a_bad_answer_is_repaired_and_then_the_rules_stand_in() {
    let good = steps(&[("add a map", &[])]);
    for (bad, complaint) in [
        (steps(&[("add a map", &[7])]), "there is no step 7"),
        (
            steps(&[("add a map", &[2]), ("test the map", &[1])]),
            "need each other",
        ),
        (
            steps(&[("bake bread", &[])]),
            "none of them is in the request",
        ),
        (steps(&[]), "give between 1"),
        ("Sure!".to_owned(), "not JSON"),
    ] {
        let engine = ScriptedEngine::new().says(&bad).says(&good);
        assert_eq!(
            PlanNotes::of(&plan(&engine, "Add a map").unwrap()).fallback,
            None
        );
        assert!(
            json!(engine.requests()[1].messages)
                .to_string()
                .contains(complaint),
            "{complaint}"
        );

        let plan = plan(&ScriptedEngine::new().says(&bad).says(&bad), "Add a map").unwrap();
        let notes = PlanNotes::of(&plan);
        assert_eq!((&*notes.planner, &*shape(&plan)), ("rules", "Add a map"));
        assert_eq!(
            notes.fallback.unwrap().name(),
            names::agent::INVALID_RESPONSE
        );
    }
}

#[test]
fn a_model_that_cannot_be_asked_is_an_error() {
    for name in [names::api::UNAUTHORIZED, names::api::UNREACHABLE] {
        let engine = ScriptedEngine::new().fails(NamedError::new(name, "no").with_retryable(false));
        assert_eq!(plan(&engine, "Add a map").unwrap_err().name(), name);
    }
    assert_eq!(
        decompose(&planner(None), "Add a map").unwrap_err().name(),
        names::agent::NO_MODEL
    );
}

#[test]
fn feedback_keeps_the_tasks_that_it_leaves_alone() {
    let mut before = bare_plan("Add a map and add a logo");
    before.stages[0].tasks[0].verify.push("make map".to_owned());
    let engine = ScriptedEngine::new().says(steps(&[("add a map", &[]), ("Add a banner", &[1])]));
    let after = plan(
        &engine,
        PlanRequest::new("").with_feedback(before, "A banner, not a logo"),
    )
    .unwrap();
    assert_eq!(shape(&after), "Add a map | Add a banner < 0");
    assert_eq!(after.stages[0].tasks[0].verify, ["make map"]);
    assert!(
        after.stages[0].tasks[1]
            .prompt
            .ends_with("A banner, not a logo")
    );
}

#[test]
fn the_models_advice_reaches_the_remedy() {
    let run = FailedRun::new(bare_plan("Run `make all`")).with_failure("run-make", "cc: not found");
    let engine = ScriptedEngine::new().says(steps(&[("Install a C compiler", &[])]));
    let plan = plan(&engine, PlanRequest::new("").with_failed_run(run)).unwrap();
    assert_eq!(
        shape(&plan),
        "Fix what made `run-make` fail | Run `make all` < 0"
    );
    assert!(
        plan.tasks()
            .next()
            .unwrap()
            .prompt
            .contains("Install a C compiler")
    );
}
