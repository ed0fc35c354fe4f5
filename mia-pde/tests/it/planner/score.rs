//! Scores plans against labelled requests.
//!
//! An intent is covered by the first task whose description holds its phrase, and which no earlier
//! intent took, if there is such a task. A pair counts only if two different tasks cover it.

use std::fmt;

use serde_json::Value;

use super::Plan;

pub(crate) struct Case {
    pub(crate) request: String,
    intents: Vec<String>,
    ordered: Vec<(usize, usize)>,
    parallel: Vec<(usize, usize)>,
}

pub(crate) fn cases(jsonl: &str) -> Vec<Case> {
    let case = |line: &str| {
        let mut json: Value = serde_json::from_str(line).unwrap();
        let mut pairs = |key: &str| serde_json::from_value(json[key].take()).unwrap();
        Case {
            ordered: pairs("ordered"),
            parallel: pairs("parallel"),
            request: serde_json::from_value(json["request"].take()).unwrap(),
            intents: serde_json::from_value(json["intents"].take()).unwrap(),
        }
    };
    jsonl.lines().map(case).collect()
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Share {
    met: usize,
    all: usize,
}

impl Share {
    fn count(&mut self, is_met: bool) -> bool {
        self.met += usize::from(is_met);
        self.all += 1;
        is_met
    }

    pub(crate) fn reaches(self, percent: usize) -> bool {
        self.all > 0 && 100 * self.met >= percent * self.all
    }
}

#[derive(Default)]
pub(crate) struct Score {
    pub(crate) valid: Share,
    pub(crate) covered: Share,
    pub(crate) ordered: Share,
    pub(crate) parallel: Share,
    misses: Vec<String>,
}

impl Score {
    pub(crate) fn add(&mut self, case: &Case, plan: &Plan) {
        let tasks: Vec<_> = plan.tasks().collect();
        let mut covering: Vec<Option<&str>> = Vec::new();
        for phrase in &case.intents {
            let holds =
                |description: &str| description.to_lowercase().contains(&phrase.to_lowercase());
            let ids = tasks
                .iter()
                .filter(|task| holds(&task.description))
                .map(|task| &*task.id);
            covering.push(ids.min_by_key(|id| covering.contains(&Some(id))));
        }
        let pair = |&(a, b): &(usize, usize)| covering[a].zip(covering[b]).filter(|(a, b)| a != b);
        let mut is_right = self.valid.count(plan.validate(|_| true).is_ok());
        for task in &covering {
            is_right &= self.covered.count(task.is_some());
        }
        for pair in case.ordered.iter().map(pair) {
            is_right &= self
                .ordered
                .count(pair.is_some_and(|(a, b)| waits(plan, b, a)));
        }
        for pair in case.parallel.iter().map(pair) {
            let is_free = |(a, b)| !waits(plan, a, b) && !waits(plan, b, a);
            is_right &= self.parallel.count(pair.is_some_and(is_free));
        }
        if !is_right {
            let lines = tasks
                .iter()
                .map(|it| format!("\n    {}: {} {:?}", it.id, it.description, it.dependencies));
            self.misses.push(format!(
                "{:?}{}",
                case.request,
                lines.collect::<Vec<_>>().concat()
            ));
        }
    }

    pub(crate) fn reaches(&self, percent: usize) -> bool {
        let measures = [self.covered, self.ordered, self.parallel];
        self.valid.reaches(100) && measures.iter().all(|it| it.reaches(percent))
    }
}

/// Whether `task` waits for `other`, directly or not, in a plan ordered by its dependencies.
pub(crate) fn waits(plan: &Plan, task: &str, other: &str) -> bool {
    let needs = &plan.tasks().find(|it| it.id == task).unwrap().dependencies;
    needs
        .iter()
        .any(|need| need == other || waits(plan, need, other))
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for miss in &self.misses {
            writeln!(f, "missed {miss}")?;
        }
        let names = ["valid", "intents covered", "orders kept", "left parallel"];
        for (name, share) in
            names
                .iter()
                .zip([self.valid, self.covered, self.ordered, self.parallel])
        {
            write!(f, "{name} {}/{}; ", share.met, share.all)?;
        }
        Ok(())
    }
}
