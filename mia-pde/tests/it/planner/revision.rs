use mia_pde::{FailedRun, PlanRequest};

use super::{bare_plan, shape};
use crate::plan::sketch;

#[test]
fn feedback_drops_orders_and_adds_tasks() {
    let request = "Add a map, then add a logo, then deploy the site";
    for (feedback, expected) in [
        ("Skip the logo", "Add a map | Deploy the site < 0"),
        ("Don't deploy", "Add a map | Add a logo < 0"),
        (
            "Don't touch the map",
            "Add a map | Add a logo < 0 | Deploy the site < 1",
        ),
        (
            "Add the logo before you add the map",
            "Add a map < 1 | Add a logo | Deploy the site < 0 1",
        ),
        (
            "Run the tests before you deploy",
            "Add a map | Add a logo < 0 | Run the tests < 0 1 | Deploy the site < 1 2",
        ),
        (
            "Don't deploy until you have run the tests",
            "Add a map | Add a logo < 0 | Run the tests < 0 1 | Deploy the site < 1 2",
        ),
        (
            "Don't push until you have run the tests",
            "Add a map | Add a logo < 0 | Run the tests < 0 1 | Deploy the site < 1",
        ),
        (
            "Also add a footer",
            "Add a map | Add a logo < 0 | Add a footer | Deploy the site < 1",
        ),
    ] {
        let plan = bare_plan(PlanRequest::new(request).with_feedback(bare_plan(request), feedback));
        assert_eq!(shape(&plan), expected, "{feedback}");
    }
    let plan =
        bare_plan(PlanRequest::new(request).with_feedback(bare_plan(request), "The logo is blue"));
    assert_eq!(plan.constraints, ["The logo is blue"]);
}

#[test]
fn the_remainder_of_a_run_repeats_nothing_and_knows_the_evidence() {
    // `c` declares nothing, and waits for the whole first stage.
    let run = FailedRun::new(sketch("a b:a | c"))
        .with_success("a", "42")
        .with_failure("b", "boom\nbang");
    let plan = bare_plan(PlanRequest::new("").with_failed_run(run));
    let task = |id| plan.tasks().find(|it| it.id == id).unwrap();
    assert_eq!(plan.task_count(), 3);
    assert_eq!(task("b").dependencies, ["mend-b"]);
    assert_eq!(task("c").dependencies, ["b"]);
    assert!(task("mend-b").prompt.ends_with("> boom\n> bang"));
}
