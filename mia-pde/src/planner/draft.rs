//! A plan taken out of its stages, so that tasks can be added, dropped and reordered.

use std::collections::{BTreeSet, HashMap, HashSet};

use mia_errors::Result;

use super::checks::signature;
use super::request::refusal;
use super::workflow::Ids;
use crate::{Direction, Graph, Order, Plan, Stage, Task, Wait};

/// Spelling out the waits of a staged plan can take an edge for each pair of tasks.
const MOST_WAITS: usize = 1_000_000;

pub(super) struct Draft {
    /// The plan's own fields. Its stages only lend their descriptions.
    pub(super) frame: Plan,
    pub(super) tasks: Vec<(Direction, Task)>,
}

impl Draft {
    /// Takes a valid plan apart. Every wait that its stages implied becomes a dependency.
    pub(super) fn of(plan: &Plan) -> Result<Self> {
        let graph = Graph::new(plan)?;
        let checkpoint = plan
            .stages
            .iter()
            .position(|it| it.checkpoint_after == Some(true));
        let (mut tasks, mut waits) = (Vec::new(), 0);
        for (index, task) in plan.tasks().enumerate() {
            let needs = graph.waits_for(index).flat_map(|wait| match wait {
                Wait::Task(other) => other..other + 1,
                Wait::Stages(stage) => 0..graph.tasks_of(stage).end,
            });
            let needs: BTreeSet<usize> = needs.collect();
            waits += needs.len();
            if waits > MOST_WAITS {
                return Err(refusal(
                    "the plan is too large to be planned again; edit it, or resume its run",
                ));
            }
            let mut task = task.clone();
            task.dependencies = needs
                .iter()
                .map(|&it| graph.task(plan, it).id.clone())
                .collect();
            task.checkpoint |= checkpoint.is_some_and(|stage| graph.stage_of(index) > stage);
            tasks.push((plan.stages[graph.stage_of(index)].direction, task));
        }
        let frame = plan.clone();
        Ok(Self { frame, tasks })
    }

    pub(super) fn ids(&self) -> Ids {
        Ids::beside(self.tasks.iter().map(|(_, task)| task))
    }

    /// Drops a task. What waited for it now waits for what it waited for.
    pub(super) fn remove(&mut self, id: &str) {
        let Some(at) = self.tasks.iter().position(|(_, task)| task.id == id) else {
            return;
        };
        let (_, gone) = self.tasks.remove(at);
        for (_, task) in &mut self.tasks {
            if task.dependencies.iter().any(|it| it == id) {
                task.dependencies.retain(|it| it != id);
                task.dependencies.extend(gone.dependencies.iter().cloned());
            }
        }
    }

    /// Makes `later` wait for `earlier`, and cuts whatever said the opposite.
    pub(super) fn put_after(&mut self, later: &str, earlier: &str) {
        let mut behind = HashSet::from([later.to_owned()]);
        let mut dependents: HashMap<&str, Vec<&str>> = HashMap::new();
        for (_, task) in &self.tasks {
            for need in &task.dependencies {
                dependents.entry(need).or_default().push(&task.id);
            }
        }
        let mut open = vec![later];
        while let Some(id) = open.pop() {
            let next = dependents.get(id).into_iter().flatten();
            open.extend(next.filter(|it| behind.insert((**it).to_owned())));
        }
        let needs_of = |id: &str| {
            let task = self.tasks.iter().find(|(_, task)| task.id == id);
            task.map(|(_, task)| task.dependencies.clone())
                .unwrap_or_default()
        };
        let (cut, mut kept): (Vec<_>, Vec<_>) = needs_of(earlier)
            .into_iter()
            .partition(|it| behind.contains(it));
        // The two change places, and all other tasks keep their order to both.
        if !cut.is_empty() {
            kept.extend(needs_of(later));
        }
        for (_, task) in self.tasks.iter_mut().filter(|_| later != earlier) {
            if task.id == earlier {
                task.dependencies.clone_from(&kept);
            } else if task.id == later {
                task.dependencies.push(earlier.to_owned());
            } else if task.dependencies.iter().any(|it| it == earlier) {
                task.dependencies.extend(cut.iter().cloned());
            }
        }
    }

    /// Of tasks that do the same work, keeps the first.
    pub(super) fn merge_repeats(&mut self) {
        let (mut first, mut renamed) = (HashMap::new(), HashMap::new());
        self.tasks.retain(|(_, task)| {
            let kept = first
                .entry(signature(task))
                .or_insert_with(|| task.id.clone());
            *kept == task.id || renamed.insert(task.id.clone(), kept.clone()).is_some()
        });
        for need in self
            .tasks
            .iter_mut()
            .flat_map(|(_, task)| &mut task.dependencies)
        {
            if let Some(kept) = renamed.get(need) {
                need.clone_from(kept);
            }
        }
    }

    /// The plan, with a stage for each direction that has work.
    pub(super) fn into_plan(self) -> Result<Plan> {
        let mut plan = self.frame.with_order(Order::Dependencies);
        let mut stages = Direction::ALL.map(|direction| {
            let stage = Stage::new(direction.as_str().to_lowercase(), direction);
            match plan.stages.iter().find(|it| it.direction == direction) {
                Some(old) => stage.with_direction_description(&old.direction_description),
                None => stage,
            }
        });
        for (direction, mut task) in self.tasks {
            let mut seen = HashSet::new();
            task.dependencies.retain(|it| seen.insert(it.clone()));
            stages[direction as usize].tasks.push(task);
        }
        plan.stages = stages
            .into_iter()
            .filter(|it| !it.tasks.is_empty())
            .collect();
        Graph::new(&plan)?;
        Ok(plan)
    }
}
