use std::collections::BTreeSet;

use fastrand::Rng;
use mia_pde::{
    Checkpoint, Direction, ExecutionType, Graph, Order, Outcome, Plan, Scheduler, Stage, Step,
    Task, Writes,
};

use crate::plan::sketch;

const FILES: [&str; 4] = ["a.rs", "b.rs", "c.rs", "d.rs"];

/// Dependencies point backwards, so the plan is valid under every order.
pub(crate) fn random_plan(rng: &mut Rng) -> Plan {
    let mut plan = Plan::new("wf", "Test");
    let orders = [
        None,
        None,
        Some(Order::Dependencies),
        Some(Order::Stages),
        Some(Order::Sequential),
    ];
    plan.order = rng.choice(orders).unwrap();
    let mut count = 0;
    for index in 0..rng.usize(1..5) {
        let mut stage = Stage::new(format!("s{index}"), Direction::South);
        stage.execution_type = (rng.u8(..6) == 0).then_some(ExecutionType::Sequential);
        for _ in 0..rng.usize(usize::from(index == 0)..9) {
            let mut task = Task::new(count.to_string(), "go");
            for _ in 0..rng.usize(..3).min(count) {
                task = task.with_dependency(rng.usize(..count).to_string());
            }
            stage.tasks.push(task);
            count += 1;
        }
        plan.stages.push(stage);
    }
    plan
}

/// The slow, plain reading of the rules: for each task, every task that must succeed before it.
pub(crate) fn ancestors(plan: &Plan) -> Vec<BTreeSet<usize>> {
    let mut all: Vec<BTreeSet<usize>> = Vec::new();
    let mut before_checkpoint = 0;
    for stage in &plan.stages {
        let first = all.len();
        for task in &stage.tasks {
            let index = all.len();
            let mut direct: Vec<usize> = task
                .dependencies
                .iter()
                .map(|id| id.parse().unwrap())
                .collect();
            match plan.order {
                Some(Order::Sequential) => direct.extend(0..index),
                Some(Order::Stages) => direct.extend(0..first),
                None if direct.is_empty() => direct.extend(0..first),
                _ => {}
            }
            if stage.execution_type == Some(ExecutionType::Sequential) {
                direct.extend(first..index);
            }
            direct.extend(0..before_checkpoint);
            let indirect: Vec<_> = direct.iter().flat_map(|&it| all[it].clone()).collect();
            all.push(direct.into_iter().chain(indirect).collect());
        }
        if stage.checkpoint_after == Some(true) {
            before_checkpoint = all.len();
        }
    }
    all
}

/// Drives one random run, and holds every step against the plain reading.
fn check_random_run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let mut plan = random_plan(rng);
    for stage in &mut plan.stages {
        stage.checkpoint_after = Some(rng.u8(..8) == 0);
        stage
            .tasks
            .iter_mut()
            .for_each(|task| task.checkpoint = rng.u8(..12) == 0);
    }
    let needs = ancestors(&plan);
    let count = needs.len();
    let mut chain = vec![1; count];
    for task in (0..count).rev() {
        needs[task]
            .iter()
            .for_each(|&need| chain[need] = chain[need].max(chain[task] + 1));
    }
    let (slots, fail_fast) = (rng.usize(1..6), rng.u8(..4) == 0);
    let graph = Graph::new(&plan).unwrap();
    let mut scheduler = Scheduler::new(&plan, graph)
        .with_max_parallel(slots)
        .with_fail_fast(fail_fast);

    let mut writes = vec![None; count];
    let (mut succeeded, mut failed) = (BTreeSet::new(), BTreeSet::new());
    for task in 0..count {
        if rng.bool() {
            let files: Vec<_> = (0..rng.u8(..3))
                .map(|_| rng.choice(FILES).unwrap().to_owned())
                .collect();
            scheduler.set_writes(task, Writes::new(&files));
            writes[task] = Some(files);
        }
        if needs[task].is_subset(&succeeded) && rng.u8(..6) == 0 {
            scheduler.set_succeeded(task);
            succeeded.insert(task);
        }
    }
    let clash = |one: usize, other: usize| match (&writes[one], &writes[other]) {
        (Some(one), Some(other)) => {
            one.is_empty() || other.is_empty() || one.iter().any(|it| other.contains(it))
        }
        _ => false,
    };

    let mut named = succeeded.clone();
    let (mut running, mut asked, mut approved) = (Vec::new(), Vec::new(), Vec::new());
    let tasks: Vec<_> = plan.tasks().collect();
    let graph = Graph::new(&plan).unwrap();
    let mut refused = false;
    loop {
        let stopped = fail_fast && !failed.is_empty();
        let is_cleared = |task: usize| {
            let mut pauses = (0..graph.stage_of(task))
                .filter(|&it| plan.stages[it].checkpoint_after == Some(true));
            pauses.all(|stage| approved.contains(&Checkpoint::AfterStage(stage)))
                && (!tasks[task].checkpoint || approved.contains(&Checkpoint::BeforeTask(task)))
        };
        let best = (0..count)
            .filter(|task| {
                !named.contains(task) && needs[*task].is_subset(&succeeded) && is_cleared(*task)
            })
            .filter(|&task| {
                !stopped && running.len() < slots && !running.iter().any(|&it| clash(it, task))
            })
            .min_by_key(|&task| (std::cmp::Reverse(chain[task]), task));
        match scheduler.step() {
            Some(Step::Start(task)) => {
                assert_eq!(Some(task), best, "seed {seed}");
                named.insert(task);
                running.push(task);
            }
            Some(Step::Skip {
                task,
                failed: cause,
            }) => {
                assert!(
                    failed.contains(&cause) && needs[task].contains(&cause),
                    "seed {seed}"
                );
                assert!(named.insert(task), "seed {seed}");
            }
            Some(Step::Cancel(task)) => {
                assert!((stopped || refused) && best.is_none(), "seed {seed}");
                assert!(
                    needs[task].is_disjoint(&failed) && named.insert(task),
                    "seed {seed}"
                );
            }
            Some(Step::Ask(checkpoint)) => asked.push(checkpoint),
            None if scheduler.is_done() => break,
            None => {
                assert_eq!(best, None, "seed {seed}: a slot is left idle");
                if !asked.is_empty() && (running.is_empty() || rng.bool()) {
                    let (checkpoint, yes) =
                        (asked.swap_remove(rng.usize(..asked.len())), rng.u8(..5) > 0);
                    scheduler.answer(checkpoint, yes);
                    approved.extend(yes.then_some(checkpoint));
                    refused |= !yes;
                    continue;
                }
                let task = running.swap_remove(rng.usize(..running.len()));
                let (outcome, set) = match rng.u8(..10) {
                    0 => (Outcome::Failed, &mut failed),
                    _ => (Outcome::Succeeded, &mut succeeded),
                };
                set.insert(task);
                scheduler.finish(task, outcome);
            }
        }
    }
    assert!(named.len() == count && running.is_empty(), "seed {seed}");
}

#[test]
fn order_priority_skipping_slots_and_writers_hold_on_random_graphs() {
    (0..3000).for_each(check_random_run);
}

#[test]
fn a_wide_graph_starts_in_written_order() {
    let ids: Vec<_> = (0..5000).map(|it| it.to_string()).collect();
    let plan = sketch(&ids.join(" "));
    let mut scheduler =
        Scheduler::new(&plan, Graph::new(&plan).unwrap()).with_max_parallel(usize::MAX);
    assert!(std::iter::from_fn(|| scheduler.step()).eq((0..5000).map(Step::Start)));
}

#[test]
fn writes_overlap_unless_they_clearly_do_not() {
    let cases = [
        ("src/a.rs", "src/b.rs", false),
        ("src/a.rs", "./SRC//a.rs", true),
        ("src", "src/deep/a.rs", true),
        ("src", "src2/a.rs", false),
        ("docs/v1.2/", "docs/v1.2/a.md", true),
        ("src/**/*.rs", "src/a.rs", true),
        ("src/**", "docs/**", false),
        ("*.md", "src/*.rs", false),
        ("*.md", "docs/*", true),
        ("*.rs", "README.md", false),
        ("a?.rs", "ab.rs", true),
        (".", "a.rs", true),
        ("src\\a.rs", "src/a.rs", true),
        ("docs/../src/a.rs", "src/a.rs", true),
        ("/project/src/a.rs", "src/a.rs", true),
        ("caf\u{e9}.md", "cafe\u{301}.md", true),
    ];
    for (one, other, expected) in cases {
        let [a, b] = [one, other].map(|it| Writes::new(&[it.to_owned()]));
        assert_eq!(
            (a.overlaps(&b), b.overlaps(&a)),
            (expected, expected),
            "{one} {other}"
        );
    }
}
