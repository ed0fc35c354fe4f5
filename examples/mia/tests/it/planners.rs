//! The planners, measured through `mia decompose --json`.

#[path = "../../../../mia-pde/tests/it/planner/score.rs"]
mod score;

use mia_core::pde::{Plan, PlanNotes};

use crate::support::Project;

fn decompose(project: &Project, planner: &str, request: &str) -> Plan {
    let arguments = ["decompose", "--json", "--planner", planner, "--", request];
    Plan::parse(project.mia(&arguments).exits(0).stdout).unwrap()
}

#[test]
fn the_rules_choose_among_the_built_in_agents() {
    let request = "Find the retry limit, then raise it";
    let plan = decompose(&Project::new(), "rules", request);
    let agents: Vec<_> = plan.tasks().map(|task| task.command()).collect();
    assert_eq!(agents, [Some("explore"), Some("build")]);
    assert!(PlanNotes::of(&plan).findings.is_empty());
}

mod slow {
    use std::time::Instant;

    use super::score::{Score, cases};
    use super::*;

    /// Plans that the rules made in the model's place are counted apart, and score nothing.
    #[test]
    #[ignore = "needs the corpus and the 1.7B model: .ci/with-llama 1.7B"]
    #[allow(clippy::print_stdout)]
    fn the_model_planner_on_a_real_model() {
        let project = Project::on_server(&std::env::var("MIA_TEST_LLAMA_URL").unwrap());
        let path = std::env::var("MIA_TEST_CORPUS").unwrap() + "/requests.jsonl";
        let cases = cases(&std::fs::read_to_string(path).unwrap());
        let (mut score, mut fallbacks, mut written) = (Score::default(), 0, 0);
        let start = Instant::now();
        for case in &cases {
            let plan = decompose(&project, "model", &case.request);
            plan.validate(|_| true).unwrap();
            let notes = PlanNotes::of(&plan);
            written += notes.usage.unwrap().output_tokens;
            match notes.fallback {
                Some(error) => {
                    fallbacks += 1;
                    println!("fell back on {:?}: {error}", case.request);
                }
                None => score.add(case, &plan),
            }
        }
        let took = start.elapsed();
        println!("{score}fallbacks {fallbacks}; {written} tokens written; {took:.0?}");
        assert!(score.reaches(70) && 4 * fallbacks <= cases.len());
    }
}
