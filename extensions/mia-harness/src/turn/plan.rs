//! `submit_plan`. A rule makes every call ask, so the host's approver settles it like any other,
//! and its feedback reaches the model as any refusal's does.

use mia_agents::{Context, Tool, ToolOutput, ToolSpec, async_trait};
use mia_errors::{NamedError, Result, names, parse_or_error};
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::toolbox::Toolbox;
use crate::events::{ModeSwitched, PlanApproved};
use crate::session::Standing;

/// The name and the permission of the tool that puts a plan to the approver. The plan is the
/// request's `preview`.
pub const SUBMIT_PLAN: &str = "submit_plan";

#[derive(Deserialize, JsonSchema)]
struct Submission {
    /// The whole plan, in Markdown.
    plan: String,
}

pub(super) struct SubmitPlan {
    spec: ToolSpec,
    toolbox: Toolbox,
}

impl SubmitPlan {
    pub(super) fn new(toolbox: Toolbox) -> Self {
        let description =
            "Put your plan to the user. If it is not approved, revise it as they say.";
        let mut spec = ToolSpec::of::<Submission>(SUBMIT_PLAN, description).read_only();
        spec.concurrent = false;
        Self { spec, toolbox }
    }
}

fn plan_in(arguments: &Value) -> Result<String> {
    let Submission { plan } = parse_or_error(names::tool::INVALID_ARGUMENTS, arguments)?;
    match plan.trim().is_empty() {
        true => Err(NamedError::new(
            names::tool::INVALID_ARGUMENTS,
            "the plan is empty",
        )),
        false => Ok(plan),
    }
}

#[async_trait]
impl Tool for SubmitPlan {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn needs(&self, arguments: &Value, _: &Context) -> Result<Vec<Request>> {
        plan_in(arguments)?;
        Ok(vec![Request::new(SUBMIT_PLAN, self.toolbox.harness.id())])
    }

    async fn preview(&self, arguments: &Value, _: &Context) -> Option<String> {
        plan_in(arguments).ok()
    }

    // What it records is stored in one commit with its result, so no crash comes between the two.
    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let Toolbox { harness, mode, .. } = &self.toolbox;
        if Standing::in_turn(cx)
            .await?
            .is_none_or(|now| now.mode != *mode)
        {
            return Ok("An earlier plan was approved, and the mode has changed.".into());
        }
        let approved = PlanApproved {
            mode: mode.clone(),
            plan: Some(plan_in(arguments)?),
        };
        let next = harness.mode(harness.mode(mode)?.next.as_ref().unwrap_or(mode))?;
        let next = &next.info;
        cx.hand_over(&next.agent)?;
        cx.record(&approved);
        if next.id == *mode {
            return Ok("The user approved the plan.".into());
        }
        cx.record(&ModeSwitched {
            from: mode.clone(),
            to: next.id.clone(),
        });
        let name = &next.name;
        Ok(
            format!("The user approved the plan. You are now in the mode \"{name}\": go on.")
                .into(),
        )
    }
}
