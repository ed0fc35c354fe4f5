//! The plan: its exchange format, its validation, and the graph of what waits for what.

mod direction;
mod graph;
mod lenient;
mod links;
mod parse;
mod task;
mod validate;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use direction::Direction;
pub use graph::{Graph, Wait};
pub use task::Task;
pub(crate) use validate::quoted;

/// Tasks in stages, with what each waits for.
///
/// [`Plan::parse`] reads one, and [`Plan::validate`] checks it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// The plan's own name.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub workflow_id: String,
    /// What the whole plan is for. Every agent task is told.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub overall_intention: String,
    /// What tasks wait for. Without it, a task with no dependencies waits for all earlier stages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    /// What must hold throughout, such as "do not touch the API". Every agent task is told.
    #[serde(default, deserialize_with = "lenient::list")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<String>,
    /// The stages, as written.
    pub stages: Vec<Stage>,
    /// Fields that this version does not know. They survive a round trip.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// The tasks of one direction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stage {
    /// Unique among the plan's stages.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub stage_id: String,
    /// The kind of work.
    pub direction: Direction,
    /// The words shown beside the direction.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub direction_description: String,
    /// `sequential` makes each task of the stage wait for the one before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution_type: Option<ExecutionType>,
    /// Later stages wait for this one, and then for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint_after: Option<bool>,
    /// The tasks, as written.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub tasks: Vec<Task>,
    /// Fields that this version does not know. They survive a round trip.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a task waits for, besides its declared dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// Nothing else.
    Dependencies,
    /// All earlier stages.
    Stages,
    /// The task written before it.
    Sequential,
}

/// How the tasks of one stage relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExecutionType {
    /// Each waits for the one before it.
    Sequential,
    /// The stage adds no order.
    Parallel,
    /// Written by `mcp-pde`, which gives no condition to go with it. It runs as `parallel`.
    Conditional,
}

lenient::in_any_case!(Order: "dependencies" => Dependencies, "stages" => Stages, "sequential" => Sequential);
lenient::in_any_case!(ExecutionType: "sequential" => Sequential, "parallel" => Parallel, "conditional" => Conditional);

impl Plan {
    /// The most tasks in a plan.
    pub const MAX_TASKS: usize = 1_000_000;
    /// The largest plan file, in bytes.
    pub const MAX_BYTES: usize = 512 << 20;

    /// A plan with no stages yet.
    pub fn new(workflow_id: impl Into<String>, overall_intention: impl Into<String>) -> Self {
        Self {
            workflow_id: workflow_id.into(),
            overall_intention: overall_intention.into(),
            ..Self::default()
        }
    }

    /// Appends a stage.
    #[must_use]
    pub fn with_stage(mut self, stage: Stage) -> Self {
        self.stages.push(stage);
        self
    }

    /// Sets the order.
    #[must_use]
    pub fn with_order(mut self, order: Order) -> Self {
        self.order = Some(order);
        self
    }

    /// Appends a constraint.
    #[must_use]
    pub fn with_constraint(mut self, constraint: impl Into<String>) -> Self {
        self.constraints.push(constraint.into());
        self
    }

    /// Every task, as written. A task's place in this sequence is its index in the [`Graph`].
    pub fn tasks(&self) -> impl DoubleEndedIterator<Item = &Task> + Clone {
        self.stages.iter().flat_map(|stage| &stage.tasks)
    }

    /// How many tasks there are.
    pub fn task_count(&self) -> usize {
        self.stages.iter().map(|stage| stage.tasks.len()).sum()
    }
}

impl Stage {
    /// A stage with no tasks yet, and the direction's usual description.
    pub fn new(stage_id: impl Into<String>, direction: Direction) -> Self {
        Self {
            stage_id: stage_id.into(),
            direction,
            direction_description: direction.description().to_owned(),
            execution_type: None,
            checkpoint_after: None,
            tasks: Vec::new(),
            extra: Map::new(),
        }
    }

    /// Appends a task.
    #[must_use]
    pub fn with_task(mut self, task: Task) -> Self {
        self.tasks.push(task);
        self
    }

    /// Appends tasks.
    #[must_use]
    pub fn with_tasks(mut self, tasks: impl IntoIterator<Item = Task>) -> Self {
        self.tasks.extend(tasks);
        self
    }

    /// Replaces the words shown beside the direction.
    #[must_use]
    pub fn with_direction_description(mut self, description: impl Into<String>) -> Self {
        self.direction_description = description.into();
        self
    }

    /// Sets how the stage's tasks relate.
    #[must_use]
    pub fn with_execution_type(mut self, execution_type: ExecutionType) -> Self {
        self.execution_type = Some(execution_type);
        self
    }

    /// Makes later stages wait for this one, and then for approval.
    #[must_use]
    pub fn with_checkpoint_after(mut self) -> Self {
        self.checkpoint_after = Some(true);
        self
    }
}
