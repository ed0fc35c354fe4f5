use mia_errors::names;
use mia_pde::{Order, Plan, PlanNotes};
use serde_json::json;

fn import(actions: &[(&str, Option<&str>)]) -> Plan {
    let actions = actions.iter().map(
        |(text, dependency)| json!({"text": text, "direction": "north", "dependency": dependency}),
    );
    let json = json!({"result": {"actionStack": actions.collect::<Vec<_>>()}});
    let plan = Plan::parse(json.to_string()).unwrap();
    plan.validate(|_| false).unwrap();
    assert_eq!(plan.order, Some(Order::Dependencies));
    plan
}

fn needs(plan: &Plan, action: usize) -> String {
    let task = plan
        .tasks()
        .find(|it| it.id == format!("action-{action}"))
        .unwrap();
    task.dependencies.join(" ").replace("action-", "")
}

#[test]
fn a_dependency_finds_its_action_or_says_that_it_did_not() {
    for (wanted, expected, is_noted) in [
        ("Design the types", "1", false),
        ("store implemented", "2", false),
        ("types + store", "1 2", false),
        ("all specs written", "3 4", false),
        ("step 2", "2", false),
        ("Publish", "6", false),
        ("none", "", false),
        ("spec", "3 4", true),
        ("the weather", "1 2 3 4", true),
        ("Implement the cache", "1 2 3 4", true),
    ] {
        let plan = import(&[
            ("Design the types", None),
            ("Implement OrderStore — uses the types", None),
            ("Write the API spec", None),
            ("Write the CLI spec", None),
            ("Review", Some(wanted)),
            ("Publish the site", None),
        ]);
        assert_eq!(needs(&plan, 5), expected, "{wanted}");
        assert_eq!(
            PlanNotes::of(&plan).assumptions.len(),
            usize::from(is_noted),
            "{wanted}"
        );
    }
}

#[test]
fn a_cycle_gives_way_to_the_written_order() {
    let plan = import(&[("Lay eggs", Some("Hatch")), ("Hatch", Some("Lay eggs"))]);
    assert_eq!([needs(&plan, 1), needs(&plan, 2)], ["", "1"]);
    assert!(PlanNotes::of(&plan).assumptions[0].contains("written order"));
}

#[test]
fn a_completed_action_is_not_done_again() {
    let json =
        json!({"actionStack": [{"text": "Send the mail", "direction": "East", "completed": true}]});
    let plan = Plan::parse(json.to_string()).unwrap();
    let task = plan.tasks().next().unwrap();
    assert_eq!((task.is_shell(), &*task.prompt), (true, "true"));
}

#[test]
fn a_bad_field_is_named() {
    let error = Plan::parse(r#"{"result": {"actionStack": [{"text": "a", "direction": "up"}]}}"#)
        .unwrap_err();
    assert_eq!(error.name(), names::plan::INVALID);
    assert_eq!(error.issues()[0].path, "result.actionStack[0].direction");
}

mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs the corpus"]
    #[allow(clippy::print_stdout)]
    fn the_six_saved_decompositions_import_and_validate() {
        let folder = std::env::var("MIA_TEST_CORPUS").unwrap();
        for (name, tasks, action, expected) in [
            ("cross-repo", 7, 7, "3"),
            ("platform-specs", 19, 12, "11"),
            ("scrivener-sync", 5, 4, "3"),
            ("session-chronicle", 13, 6, "5"),
            ("state-machine-integration", 10, 5, "4"),
            ("workspace-lifecycle", 13, 9, "8"),
        ] {
            let plan =
                Plan::parse(std::fs::read(format!("{folder}/plans/{name}.pde.json")).unwrap())
                    .unwrap();
            plan.validate(|_| false).unwrap();
            assert_eq!(
                (plan.task_count(), &*needs(&plan, action)),
                (tasks, expected),
                "{name}"
            );
            let all: Vec<_> = (1..=tasks)
                .map(|it| format!("{it}<{}", needs(&plan, it)))
                .collect();
            let notes = PlanNotes::of(&plan).assumptions;
            let unclear: Vec<_> = notes
                .iter()
                .filter(|it| it.starts_with("action-"))
                .collect();
            println!("{name}: {all:?}\n{unclear:#?}");
        }
    }
}
