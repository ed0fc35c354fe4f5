//! The planner that needs no model.

use async_trait::async_trait;
use mia_errors::Result;

use super::draft::Draft;
use super::workflow::{Builder, Ids, slug};
use super::{
    Decomposer, Dependencies, Finding, Intents, PlanNotes, PlanRequest, Roster, Template, Workflow,
    checks, reader, remainder, revision, safeguards,
};
use crate::{Direction, Plan};

/// Plans by rules of English. It needs no model, and the same request gives the same plan.
///
/// [`decompose`](Decomposer::decompose) runs five layers. Each is a method too, so that a host can
/// look at a layer's result, or change it before the next:
///
/// ```
/// use mia_pde::RulePlanner;
///
/// let planner = RulePlanner::default();
/// let intents = planner.intents("Tag the release after updating the changelog")?;
/// let dependencies = planner.dependencies(&intents);
/// assert!(dependencies.waits_for(0, 1));
/// let directions = planner.directions(&intents);
/// let workflow = planner.workflow(&intents, &dependencies, &directions);
/// let plan = planner.plan(&intents, workflow)?;
/// assert_eq!(plan.task_count(), 2);
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct RulePlanner {
    pub(super) roster: Roster,
    pub(super) templates: Vec<Template>,
    pub(super) max_depth: u32,
    descriptions: [Option<String>; 4],
}

impl Default for RulePlanner {
    fn default() -> Self {
        Self::new(Roster::default())
    }
}

impl RulePlanner {
    /// A planner that gives tasks to the agents of `roster`.
    pub fn new(roster: Roster) -> Self {
        Self {
            roster,
            templates: Template::built_in(),
            max_depth: 2,
            descriptions: Default::default(),
        }
    }

    /// Adds a template, which wins a tie with earlier ones and replaces one of the same name.
    #[must_use]
    pub fn with_template(mut self, template: Template) -> Self {
        self.templates.retain(|old| old.name != template.name);
        self.templates.insert(0, template);
        self
    }

    /// Drops all templates so far, so that a plan holds only what was asked for.
    #[must_use]
    pub fn without_templates(mut self) -> Self {
        self.templates.clear();
        self
    }

    /// Sets how many times a task that is several is taken apart: 2 by default, and at most 3.
    #[must_use]
    pub fn with_max_depth(mut self, depth: u32) -> Self {
        self.max_depth = depth.min(3);
        self
    }

    /// Replaces the words shown beside a direction.
    #[must_use]
    pub fn with_direction_description(
        mut self,
        direction: Direction,
        description: impl Into<String>,
    ) -> Self {
        self.descriptions[direction as usize] = Some(description.into());
        self
    }

    /// Layer 1: what is asked, forbidden and left open. An empty request, or one of more than 500
    /// intents, is `plan.invalid`.
    pub fn intents(&self, request: &str) -> Result<Intents> {
        reader::read(request)
    }

    /// Layer 2: which intent needs which.
    pub fn dependencies(&self, intents: &Intents) -> Dependencies {
        Dependencies::between(&intents.intents)
    }

    /// Layer 3: the direction of each intent.
    pub fn directions(&self, intents: &Intents) -> Vec<Direction> {
        intents
            .intents
            .iter()
            .map(|it| it.kind.direction())
            .collect()
    }

    /// Layer 4: tasks, with a template's implied steps and an agent for each.
    pub fn workflow(
        &self,
        intents: &Intents,
        dependencies: &Dependencies,
        directions: &[Direction],
    ) -> Workflow {
        Builder::new(self, Ids::default()).build(intents, dependencies, directions)
    }

    /// Layer 5: the valid plan, with expected files, `verify` commands, checkpoints and notes.
    pub fn plan(&self, intents: &Intents, workflow: Workflow) -> Result<Plan> {
        let mut steps = workflow.steps;
        let is_alone = steps.len() == 1;
        safeguards::add(&mut steps, intents, &self.roster, is_alone);
        let mut frame = Plan::new(
            format!("wf-{}", slug(&intents.request)),
            intents.request.trim(),
        );
        frame.constraints.clone_from(&intents.constraints);
        let tasks = steps
            .into_iter()
            .map(|it| (it.direction, it.task))
            .collect();
        let mut draft = Draft { frame, tasks };
        draft.merge_repeats();
        let mut notes = PlanNotes::by("rules");
        notes.template = workflow.template;
        notes.questions.clone_from(&intents.questions);
        self.finish(draft, intents, notes)
    }

    /// Checks any plan for completeness against `intents`, for solvability and for redundancy.
    pub fn check(&self, intents: &Intents, plan: &Plan) -> Vec<Finding> {
        checks::check(plan, intents, &self.roster)
    }

    pub(super) fn finish(
        &self,
        draft: Draft,
        intents: &Intents,
        mut notes: PlanNotes,
    ) -> Result<Plan> {
        let mut plan = draft.into_plan()?;
        for stage in &mut plan.stages {
            if let Some(description) = &self.descriptions[stage.direction as usize] {
                stage.direction_description.clone_from(description);
            }
        }
        notes.findings = self.check(intents, &plan);
        notes.attach_to(&mut plan);
        Ok(plan)
    }

    /// Finishes a changed plan. What the host took out is not missed, so no intent is required.
    pub(super) fn finish_changed(&self, draft: Draft) -> Result<Plan> {
        let mut notes = PlanNotes::of(&draft.frame);
        (notes.planner, notes.fallback, notes.usage) = ("rules".to_owned(), None, None);
        self.finish(draft, &Intents::default(), notes)
    }

    pub(super) fn answer(&self, request: &PlanRequest) -> Result<Plan> {
        request.validate()?;
        let plan = match (&request.feedback, &request.failed_run) {
            (Some(feedback), _) => self.finish_changed(revision::revise(self, feedback)?),
            (None, Some(run)) => {
                self.finish_changed(remainder::remainder(run, &self.roster, None)?)
            }
            (None, None) => {
                let intents = self.intents(&request.request)?;
                let (order, directions) = (self.dependencies(&intents), self.directions(&intents));
                self.plan(&intents, self.workflow(&intents, &order, &directions))
            }
        };
        Ok(with_answers(plan?, request))
    }
}

/// Answers become constraints, which every agent is told, and their questions are closed.
pub(super) fn with_answers(mut plan: Plan, request: &PlanRequest) -> Plan {
    let mut notes = PlanNotes::of(&plan);
    for answer in &request.answers {
        notes
            .questions
            .retain(|question| question.text != answer.question);
        let constraint = format!("{} {}", answer.question, answer.answer);
        if !plan.constraints.contains(&constraint) {
            plan.constraints.push(constraint);
        }
    }
    notes.attach_to(&mut plan);
    plan
}

#[async_trait]
impl Decomposer for RulePlanner {
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan> {
        self.answer(request)
    }
}
