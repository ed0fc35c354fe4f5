//! The planner that asks a model.

mod answer;
mod grounding;
mod prompt;

use async_trait::async_trait;
use mia_agents::{Agents, Context};
use mia_errors::{NamedError, Result, names, parse_or_error};

use self::answer::Steps;
use super::remainder::remainder;
use super::rules::with_answers;
use super::{Decomposer, PlanNotes, PlanRequest, Roster, RulePlanner};
use crate::Plan;

/// A larger plan is revised by the rules: a model would have to write all of it out again.
const MOST_REVISED: usize = 40;

/// Plans with the default agent's model.
///
/// The model is asked only for the steps and for what each needs. Ids, directions, agents, checks
/// and checkpoints are computed by the [`RulePlanner`]'s layers, and tasks keep the user's words.
///
/// If the answer is unusable after its repairs, or the request overflows the model's context, the
/// rules plan alone and [`PlanNotes::fallback`] says why. Any other error, such as an unreachable
/// server or a wrong key, is returned as it is.
#[derive(Clone, Debug)]
pub struct ModelPlanner {
    agents: Agents,
    rules: Option<RulePlanner>,
    repairs: u32,
}

impl ModelPlanner {
    /// A planner that gives tasks to the agents of the configuration in force.
    pub fn new(agents: Agents) -> Self {
        Self {
            agents,
            rules: None,
            repairs: 1,
        }
    }

    /// Takes the roster, templates and depth limit from `rules`.
    #[must_use]
    pub fn with_rules(mut self, rules: RulePlanner) -> Self {
        self.rules = Some(rules);
        self
    }

    /// Sets how often the model may correct its answer. The default is 1.
    #[must_use]
    pub fn with_repairs(mut self, repairs: u32) -> Self {
        self.repairs = repairs;
        self
    }

    async fn plan(
        &self,
        request: &PlanRequest,
        rules: &RulePlanner,
        context: &Context,
    ) -> Result<Plan> {
        match (&request.feedback, &request.failed_run) {
            (Some(feedback), _) if feedback.plan.task_count() > MOST_REVISED => {
                Err(NamedError::new(
                    names::api::CONTEXT_OVERFLOW,
                    format!("a model revises plans of at most {MOST_REVISED} tasks"),
                ))
            }
            (Some(feedback), _) => {
                let (draft, message) = prompt::revision(feedback)?;
                let steps = self
                    .ask(context, message, MOST_REVISED + 8, |_| Ok(()))
                    .await?;
                rules.finish_changed(grounding::revised(draft, &steps, &feedback.text, rules)?)
            }
            (None, Some(run)) => {
                let advice = match prompt::failure(run) {
                    Some(message) => {
                        Some(self.ask(context, message, 4, |_| Ok(())).await?.in_a_line())
                    }
                    None => None,
                };
                rules.finish_changed(remainder(run, &rules.roster, advice.as_deref())?)
            }
            (None, None) => {
                let found = rules.intents(&request.request)?;
                let (most, known) = (grounding::most_steps(&found), found.clone());
                let is_grounded = move |steps: &Steps| grounding::check(&known, steps);
                let steps = self
                    .ask(context, prompt::request(request), most, is_grounded)
                    .await?;
                let (found, order) = grounding::merge(&found, &steps);
                rules.plan(
                    &found,
                    rules.workflow(&found, &order, &rules.directions(&found)),
                )
            }
        }
    }

    async fn ask(
        &self,
        context: &Context,
        message: String,
        most_steps: usize,
        check: impl Fn(&Steps) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Steps> {
        let schema = Steps::schema(most_steps, check).with_repairs(self.repairs);
        let mut request = prompt::conversation(message);
        let answer = match context.generate_json(request.clone(), &schema).await {
            // Reasoning models refuse to be given a temperature.
            Err(error)
                if error.name() == names::api::INVALID_REQUEST
                    && error.message().contains("temperature") =>
            {
                request.temperature = None;
                context.generate_json(request, &schema).await
            }
            answer => answer,
        };
        parse_or_error(names::agent::INVALID_RESPONSE, &answer?)
    }
}

#[async_trait]
impl Decomposer for ModelPlanner {
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan> {
        request.validate()?;
        let config = self.agents.config();
        let rules = match &self.rules {
            Some(rules) => rules.clone(),
            None => RulePlanner::new(Roster::from_config(&config)?),
        };
        let context = self
            .agents
            .context(config.default_agent()?.key(), request.options.clone())?;
        let (mut plan, fallback) = match self.plan(request, &rules, &context).await {
            Ok(plan) => (with_answers(plan, request), None),
            Err(error) => match error.name() {
                names::agent::INVALID_RESPONSE | names::api::CONTEXT_OVERFLOW => {
                    (rules.answer(request)?, Some(error))
                }
                _ => return Err(error),
            },
        };
        let mut notes = PlanNotes::of(&plan);
        if fallback.is_none() {
            "model".clone_into(&mut notes.planner);
        }
        notes.fallback = fallback.map(|error| self.agents.log().secrets().redact_error(error));
        notes.usage = Some(context.usage());
        notes.attach_to(&mut plan);
        Ok(plan)
    }
}
