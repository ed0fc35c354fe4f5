//! The nine skills. Each text is a file beside this one.

use crate::Stage;

/// Instructions for one kind of work, for a host to offer as a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkflowSkill {
    /// What a model loads it by, such as `lazy/review`.
    pub name: &'static str,
    /// When to use it.
    pub description: &'static str,
    /// The instructions.
    pub body: &'static str,
}

macro_rules! skills {
    ($($name:literal: $description:literal,)*) => {
        &[$(WorkflowSkill {
            name: concat!("lazy/", $name),
            description: $description,
            body: include_str!(concat!($name, ".md")),
        },)*]
    };
}

pub(crate) const ALL: &[WorkflowSkill] = skills! {
    "grill": "Interview the user about a vague request",
    "specify": "Write down scope, success criteria and what must not break",
    "plan": "Cut larger work into thin end-to-end slices",
    "build": "Make a change, test first",
    "review": "Review changes for faults",
    "debug": "Find the cause of a failure",
    "simplify": "Make working code smaller",
    "worktree": "Keep risky work apart from the project",
    "security": "Review changes against the OWASP Top 10",
};

pub(crate) fn of_stage(stage: Stage) -> Option<&'static WorkflowSkill> {
    let is_its = |skill: &&WorkflowSkill| skill.name.strip_prefix("lazy/") == Some(stage.as_str());
    ALL.iter().find(is_its)
}
