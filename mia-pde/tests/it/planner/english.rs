use mia_errors::names;
use mia_pde::{PlanRequest, RulePlanner};
use proptest::prelude::*;

use super::{bare_plan, decompose, shape};

fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(request, expected)| {
        let actual = shape(&bare_plan(*request));
        (actual != *expected)
            .then(|| format!("{request:?}\n  is     {actual}\n  is not {expected}\n"))
    });
    let wrong = wrong.collect::<String>();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn one_step_stays_one_task() {
    for request in [
        "Add import and export to the toolbar",
        "Add create, update and delete endpoints",
        "Search and replace foo with bar",
        "Fix the crash after saving",
        "Show a toast when the user clicks save",
        "Create a.txt containing 'one, then two and add three'",
        "Write a function that reads a file and then prints its length",
        "Add a button that lets users pick a photo and upload it",
        "Compare the old parser and the new parser",
        "Create app.py. It should print hello and exit.",
        "Create todo.txt with these lines:\n- buy milk\n- call the bank",
        "Create run.sh containing:\n```\nbuild the app\n\n- then test it\n```",
        "Create notes.txt with a title and a date in it",
        "Écris un poème sur la mer",
        "the logo is blurry",
        "Create a.txt and write \"hi\" in it",
    ] {
        let plan = decompose(&RulePlanner::default(), request).unwrap();
        let prompts: Vec<_> = plan.tasks().map(|task| &*task.prompt).collect();
        assert_eq!(prompts, [request], "{}", shape(&plan));
    }
}

#[test]
fn words_of_time_give_the_order() {
    check(&[
        (
            "Fix the parser, then the lexer",
            "Fix the parser | Fix the lexer < 0",
        ),
        (
            "Add A and add B, then add C and add D",
            "Add A | Add B | Add C < 0 1 | Add D < 0 1",
        ),
        (
            "Add a map first, then add a pin",
            "Add a map first | Add a pin < 0",
        ),
        (
            "Add a map first and then add a pin",
            "Add a map first | Add a pin < 0",
        ),
        (
            "Add a pin, but add a map first",
            "Add a pin < 1 | Add a map first",
        ),
        (
            "Add the index. Before that, add the table.",
            "Add the index < 1 | Add the table",
        ),
        (
            "After fixing the bug update the lockfile",
            "Fixing the bug | Update the lockfile < 0",
        ),
        (
            "Add a cache -> add a metric -> add an alert",
            "Add a cache | Add a metric < 0 | Add an alert < 1",
        ),
        (
            "Add a logo; separately, add a map and then add a pin",
            "Add a logo | Add a map | Add a pin < 1",
        ),
        (
            "Add a schema. Add a logo. Once the schema exists, add a view.",
            "Add a schema | Add a logo | Add a view < 0",
        ),
        (
            "Add a probe. If it fails, add a retry.",
            "Add a probe | If it fails: Add a retry < 0",
        ),
        (
            "Once the branch is merged, bump the version",
            "Bump the version < 1 | Confirm that the branch is merged",
        ),
    ]);
}

#[test]
fn a_condition_holds_for_every_action_after_it() {
    check(&[
        (
            "Add a form. Once approved, add a view and draw a logo",
            "Add a form | Once approved: Add a view < 0 | Once approved: Draw a logo < 0",
        ),
        (
            "Add a probe. If it fails, add a retry and draw a logo",
            "Add a probe | If it fails: Add a retry < 0 | If it fails: Draw a logo < 0",
        ),
        (
            "Add a probe. If it fails, add a retry, and also draw a logo",
            "Add a probe | If it fails: Add a retry < 0 | Draw a logo",
        ),
        (
            "Add a map, add a pin, and when both are done draw a logo",
            "Add a map | Add a pin | Draw a logo < 0 1",
        ),
    ]);
}

#[test]
fn until_holds_work_back_and_asks_for_no_more() {
    check(&[
        (
            "Don't merge the branch until you have run the tests",
            "Run the tests | Merge the branch < 0",
        ),
        (
            "Draw a logo and add a map. Don't draw the logo until the map is done.",
            "Draw a logo < 1 | Add a map",
        ),
        (
            "Add a map. Don't push until you have run the tests.",
            "Add a map | Run the tests < 0",
        ),
        (
            "Add a map. Don't push until I have reviewed it.",
            "Add a map",
        ),
    ]);
}

#[test]
fn lists_keep_their_meaning() {
    check(&[
        ("1) add a map 2) add a pin", "Add a map | Add a pin < 0"),
        (
            "\u{feff}1. add a map\r\n2. raise the zoom to 3. Add a pin.\r\n",
            "Add a map | Raise the zoom to 3 < 0 | Add a pin < 0",
        ),
        (
            "Fix these bugs:\n- blank page\n- slow search",
            "Fix these bugs: blank page | Fix these bugs: slow search",
        ),
        (
            "Add a schema. Then:\n- add a view\n- add a seed",
            "Add a schema | Add a view < 0 | Add a seed < 0",
        ),
        (
            "# Today\n- [ ] add a map, then add a pin\n- [ ] add a logo",
            "Add a map | Add a pin < 0 | Add a logo",
        ),
        (
            "Do these in order:\n- add a map\n- add a logo",
            "Add a map | Add a logo < 0",
        ),
        ("add a map\nadd a logo", "Add a map | Add a logo"),
    ]);
}

#[test]
fn shared_verbs_and_objects_are_taken_apart() {
    check(&[
        (
            "Add a header and a footer to the page",
            "Add a header to the page | Add a footer to the page",
        ),
        (
            "Add a flag to the CLI and a tab to the app",
            "Add a flag to the CLI | Add a tab to the app",
        ),
        ("Create a.txt and b.txt", "Create a.txt | Create b.txt"),
        ("Find and fix the leak", "Find the leak | Fix the leak < 0"),
        (
            "Frobnicate the cache and defenestrate the queue",
            "Frobnicate the cache | Defenestrate the queue",
        ),
    ]);
}

#[test]
fn what_is_forbidden_is_no_task() {
    let plan = bare_plan(
        "Add a flag without changing the API, and don't commit or push. Keep it short. Use tabs.",
    );
    assert_eq!(plan.task_count(), 1);
    assert_eq!(
        plan.constraints,
        [
            "Without changing the API",
            "Don't commit or push",
            "Keep it short",
            "Use tabs"
        ]
    );
}

#[test]
fn nothing_and_too_much_are_refused() {
    let many = (0..501)
        .map(|n| format!("Add item{n}. "))
        .collect::<String>();
    for request in [
        String::new(),
        " ?! ".to_owned(),
        "a ".repeat(PlanRequest::MAX_BYTES),
        many,
    ] {
        let error = decompose(&RulePlanner::default(), request).unwrap_err();
        assert_eq!(error.name(), names::plan::INVALID);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_words_give_a_valid_plan(request in words(), feedback in words()) {
        let planner = RulePlanner::default();
        let request = PlanRequest::new(format!("{request} x"));
        let plan = decompose(&planner, request.clone()).unwrap();
        plan.validate(|_| true).unwrap();
        match decompose(&planner, request.with_feedback(plan, feedback)) {
            Ok(plan) => plan.validate(|_| true).unwrap(),
            Err(error) => prop_assert!(error.message().contains("the plan is empty"), "{error}"),
        }
    }
}

fn words() -> impl Strategy<Value = String> {
    let words = "add|fix|test|deploy|fixing|research|run|skip|and|and|,|,|.|;|:|then|before|after|once|when|you|first|\
        finally|also|but|don't|it|them|that|is|done|the|a|to|with|if|cache|a.txt|`ls -l`|passes|\"|'|(|)|é|“|\n|\n-|\n1.|\n  -|2)|1)|#";
    let word = prop::sample::select(words.split('|').collect::<Vec<_>>());
    prop::collection::vec(word, 0..24).prop_map(|words| words.join(" "))
}
