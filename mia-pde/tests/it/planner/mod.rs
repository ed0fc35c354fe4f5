mod english;
mod model;
#[cfg(feature = "remote")]
mod remote;
mod revision;
mod rules;
mod score;

use mia_pde::{Decomposer, Plan, PlanRequest, RulePlanner};

use self::score::{Score, cases};

fn decompose(
    planner: &impl Decomposer,
    request: impl Into<PlanRequest>,
) -> mia_errors::Result<Plan> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime
        .unwrap()
        .block_on(planner.decompose(&request.into()))
}

/// The plan of the rules, with nothing implied.
fn bare_plan(request: impl Into<PlanRequest>) -> Plan {
    decompose(&RulePlanner::default().without_templates(), request).unwrap()
}

/// The tasks as "description" or "description < 0 2", where the numbers are places in this list.
fn shape(plan: &Plan) -> String {
    let place = |id: &String| plan.tasks().position(|it| it.id == *id).unwrap();
    let lines = plan.tasks().map(|task| {
        let mut needs: Vec<_> = task
            .dependencies
            .iter()
            .map(|id| format!(" {}", place(id)))
            .collect();
        needs.sort();
        let sign = if needs.is_empty() { "" } else { " <" };
        format!("{}{sign}{}", task.description, needs.concat())
    });
    lines.collect::<Vec<_>>().join(" | ")
}

#[allow(clippy::print_stdout)]
fn measure(jsonl: &str) -> Score {
    let mut score = Score::default();
    for case in cases(jsonl) {
        score.add(
            &case,
            &decompose(&RulePlanner::default(), &*case.request).unwrap(),
        );
    }
    println!("{score}");
    score
}

#[test]
fn the_rules_plan_varied_requests() {
    assert!(measure(include_str!("requests.jsonl")).reaches(95));
}

mod corpus {
    #[test]
    #[ignore = "needs the corpus"]
    fn the_rules_reach_ninety_percent() {
        let path = std::env::var("MIA_TEST_CORPUS").unwrap() + "/requests.jsonl";
        assert!(super::measure(&std::fs::read_to_string(path).unwrap()).reaches(90));
    }
}

/// Never tune the rules on these: they would no longer measure anything.
#[test]
fn the_rules_plan_unseen_requests() {
    assert!(measure(include_str!("unseen.jsonl")).reaches(80));
}
