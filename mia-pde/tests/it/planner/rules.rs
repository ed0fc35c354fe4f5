use mia_pde::planner::{IntentKind, PlanCheck, Template};
use mia_pde::{Direction, Plan, PlanNotes, PlanRequest, Roster, RulePlanner, Stage, Task};
use mia_policy::{Policy, Rule, Workspace};

use super::{bare_plan, decompose, shape};

fn policy(rules: impl IntoIterator<Item = Rule>) -> Policy {
    Policy::builder().defaults().rules(rules).build().unwrap()
}

fn each<T>(plan: &Plan, field: impl Fn(&Task) -> T) -> Vec<T> {
    plan.tasks().map(field).collect()
}

#[test]
fn a_file_is_expected_only_where_that_proves_something() {
    let project = tempfile::tempdir().unwrap();
    std::fs::write(project.path().join("old.txt"), "").unwrap();
    let planner = RulePlanner::new(Roster::new(
        Workspace::new(project.path()),
        "build",
        policy([]),
    ));
    for (request, expected) in [
        ("Create hello.txt containing \"hi\"", "hello.txt"),
        (
            "Create a file named `src/x.rs` that holds a main function",
            "src/x.rs",
        ),
        (
            "Write a Python script called add.py that adds two numbers",
            "add.py",
        ),
        (
            "Count the lines of old.txt and write the number to n.txt",
            "n.txt",
        ),
        ("Rename old.txt to new.txt", "new.txt"),
        ("Create a.txt, then write hello into a.txt", "a.txt"),
        ("Create old.txt", ""),
        ("Write hello to old.txt", ""),
        ("Delete gone.txt", ""),
        ("Create tmp.txt, then delete it", ""),
        ("Create a.txt, then rename a.txt to b.txt", "b.txt"),
        ("Create main.rs in the src folder", ""),
        ("If the build fails, create log.txt", ""),
        ("Create a Node.js server for example.com", ""),
        ("Write a script that saves its output to out.csv", ""),
        ("Add a loader for config.toml", ""),
        ("Fix the import in missing.py", ""),
    ] {
        let plan = decompose(&planner, request).unwrap();
        assert_eq!(
            each(&plan, |it| it.expected_outputs.clone())
                .concat()
                .join(" "),
            expected,
            "{request}"
        );
    }
}

#[test]
fn a_command_that_must_pass_is_verified() {
    for (request, expected) in [
        (
            "Fix the parser so that `cargo test -p parser` passes",
            "cargo test -p parser",
        ),
        (
            "Fix the parser. `make check` must still pass.",
            "make check",
        ),
        ("Make cargo test pass", "cargo test"),
        ("Make `test_login` pass", ""),
        ("Find out whether `make check` passes", ""),
        ("Document `make check`", ""),
    ] {
        assert_eq!(
            each(&bare_plan(request), |it| it.verify.clone())
                .concat()
                .join(";"),
            expected,
            "{request}"
        );
    }
    let plan = bare_plan("Fix the parser and add a logo, then deploy. `make check` must pass.");
    assert_eq!(
        shape(&plan),
        "Fix the parser | Add a logo | Final check < 0 1 | Deploy < 0 1 2"
    );
    assert_eq!(
        each(&bare_plan("Run `ls -l`"), |it| (
            it.is_shell(),
            it.prompt.clone()
        )),
        [(true, "ls -l".to_owned())]
    );
    assert_eq!(
        each(&bare_plan("If it is Friday, run `ls -l`"), Task::is_shell),
        [false]
    );
}

#[test]
fn risky_work_waits_for_approval() {
    let plan = bare_plan(
        "Remove the unused import, drop the users table, commit the change and deploy it",
    );
    assert_eq!(each(&plan, |it| it.checkpoint), [false, true, false, true]);
}

#[test]
fn each_task_gets_the_least_agent_that_can_do_it() {
    let (no_edit, no_bash) = (Rule::deny("edit", "*"), Rule::deny("bash", "*"));
    let roster = |build| {
        Roster::new(Workspace::pure("/p"), "build", build)
            .with_agent("general", policy([]))
            .with_agent("explore", policy([no_edit.clone(), no_bash.clone()]))
            .with_agent("plan", policy([no_edit.clone(), Rule::ask("bash", "*")]))
            .with_agent(
                "writer",
                policy([
                    no_edit.clone(),
                    no_bash.clone(),
                    Rule::allow("edit", "*.md"),
                ]),
            )
    };
    let agent = |build, request| {
        let plan = decompose(&RulePlanner::new(roster(build)), request).unwrap();
        each(&plan, |it| it.command().unwrap().to_owned()).concat()
    };
    for (request, expected) in [
        ("Find where retries are set", "explore"),
        ("Create notes.md", "writer"),
        ("Summarise a.txt into b.txt", "build"),
        ("Add a flag", "build"),
        ("Run the tests", "build"),
    ] {
        assert_eq!(agent(policy([]), request), expected, "{request}");
    }
    // The user wants to be asked, and `general` is no way round that.
    assert_eq!(
        agent(policy([Rule::ask("edit", "*")]), "Add a flag"),
        "build"
    );
}

#[test]
fn the_three_checks_find_their_faults() {
    let roster = Roster::new(
        Workspace::pure("/p"),
        "build",
        policy([Rule::deny("edit", "*")]),
    );
    let planner = RulePlanner::new(roster);
    let task = |id| Task::new(id, "Create a.txt").with_description("Create a.txt");
    let plan = Plan::new("w", "")
        .with_stage(Stage::new("s", Direction::South).with_tasks([task("a"), task("b")]));
    let intents = planner
        .intents("Create a.txt and translate the guide")
        .unwrap();
    let found: Vec<_> = planner
        .check(&intents, &plan)
        .iter()
        .map(|it| it.check)
        .collect();
    use PlanCheck::{Completeness, NonRedundancy, Solvability};
    assert_eq!(
        found,
        [Completeness, Solvability, Solvability, NonRedundancy]
    );

    let own = decompose(&planner, "Create a.txt. Create a.txt.").unwrap();
    assert_eq!(own.task_count(), 1);
    assert!(
        PlanNotes::of(&own).findings[0]
            .message
            .contains("`build` is denied `edit` of `a.txt`")
    );
    assert_eq!(
        bare_plan("Run the tests, fix the bug, then run the tests").task_count(),
        3
    );
}

#[test]
fn templates_add_what_is_implied() {
    let plan = decompose(&RulePlanner::default(), "Add a --json flag and document it").unwrap();
    assert_eq!(
        shape(&plan),
        "Survey what exists | Add a --json flag < 0 | See that it all holds together < 1 | Document it < 1"
    );
    assert_eq!(
        plan.stages
            .iter()
            .map(|it| it.direction)
            .collect::<Vec<_>>(),
        Direction::ALL
    );
    assert!(
        plan.tasks()
            .last()
            .unwrap()
            .prompt
            .contains("Add a --json flag")
    );

    let own = Template::new("schema", ["migrate"]).with_opening(
        IntentKind::Run,
        "Take a snapshot",
        "Snapshot before:",
    );
    let planner = RulePlanner::default()
        .with_template(own)
        .with_direction_description(Direction::South, "Doing");
    let plan = decompose(&planner, "Migrate the orders and rename the job").unwrap();
    assert_eq!(
        shape(&plan),
        "Migrate the orders < 2 | Rename the job | Take a snapshot"
    );
    assert_eq!(PlanNotes::of(&plan).template.as_deref(), Some("schema"));
    assert_eq!(plan.stages[0].direction_description, "Doing");
}

#[test]
fn a_task_is_taken_apart_to_the_depth_limit() {
    let tasks = |depth| {
        let planner = RulePlanner::default()
            .without_templates()
            .with_max_depth(depth);
        decompose(&planner, "Write and test the parser and the lexer")
            .unwrap()
            .task_count()
    };
    assert_eq!([0, 1, 2].map(tasks), [1, 2, 4]);
}

#[test]
fn an_answer_closes_its_question_and_reaches_every_task() {
    let request = PlanRequest::new("Make the importer faster");
    let question = PlanNotes::of(&bare_plan(request.clone()))
        .questions
        .remove(0);
    let plan = bare_plan(request.with_answer(question.text, "Under a second."));
    assert!(PlanNotes::of(&plan).questions.is_empty());
    assert!(plan.constraints[0].ends_with("Under a second."));
}
