//! The hook set: one hook for each feature, all of them idle unless the config turns them on.

use std::fmt;
use std::sync::Arc;

use mia_agents::config::{Document, Extension, ExtensionContext, Layer};
use mia_agents::{
    Agents, Command, Config, Context, Delegation, DelegationKind, Hook, ModelRequest, Reply,
    ToolCall, ToolResult, TurnSetup, UserMessage, async_trait,
};
use mia_errors::Result;
use mia_policy::Request;
use mia_runtime::StreamId;
use schemars::{Schema, SchemaGenerator};

use crate::gate::{Gate, HostClassifier};
use crate::images::Images;
use crate::isolation::Isolation;
use crate::jobs::{JobBoard, JobLimits};
use crate::ponytail::Ponytail;
use crate::report::Baseline;
use crate::settings::{self, Settings};
use crate::state::Ledger;
use crate::workflow::Workflow;
use crate::{Classifier, WorkflowSkill, commands, skills};

/// The gate, the workflow, isolation, the job board and the close report.
///
/// As an [`Extension`] it reads the `governance` (or `lazyopencode`) key. As a [`Hook`] it does the
/// work, if that key or the plugin's name has turned it on. Add it before other hooks, so that the
/// gate reads the user's own words.
#[derive(Clone)]
pub struct Governance {
    features: Vec<Arc<dyn Hook>>,
    doctor: Option<Arc<dyn Command>>,
}

/// In the order in which they run.
fn features() -> Vec<Arc<dyn Hook>> {
    vec![
        Arc::new(Gate),
        Arc::new(Isolation),
        Arc::new(Workflow),
        Arc::new(Ponytail),
        Arc::new(Baseline),
        Arc::new(JobBoard::new(job_limits)),
        Arc::new(Images::new()),
    ]
}

fn job_limits(cx: &Context) -> JobLimits {
    let settings = Settings::of(cx.config());
    let of_the_team = crate::teams::max_sessions_per_agent(cx.config());
    let sessions = settings.max_sessions_per_agent.or(of_the_team);
    JobLimits::new()
        .with_sessions_per_agent(sessions.unwrap_or(Settings::DEFAULT_SESSIONS_PER_AGENT) as usize)
        .with_depth(settings.max_active_task_depth as usize)
}

impl Governance {
    /// Every feature.
    pub fn new() -> Self {
        Self {
            features: features(),
            doctor: None,
        }
    }

    /// Has `/lazy doctor` run `doctor`. Without one, it lists the config's warnings.
    #[must_use]
    pub fn with_doctor(mut self, doctor: impl Command) -> Self {
        self.doctor = Some(Arc::new(doctor));
        self
    }

    /// An extension for the config's loader, by which `classifier` has the last word on a
    /// request's class.
    pub fn classifying_with(classifier: impl Classifier) -> impl Extension + 'static {
        let classifier: Arc<dyn Classifier> = Arc::new(classifier);
        move |context: &mut ExtensionContext<'_, '_>| -> Result<()> {
            context.provide(HostClassifier(Arc::clone(&classifier)));
            Ok(())
        }
    }

    /// The skills for the host to offer under `config`: all nine, or none if governance is off.
    pub fn skills(config: &Config) -> &'static [WorkflowSkill] {
        if Settings::are_in(config) {
            skills::ALL
        } else {
            &[]
        }
    }

    fn active(&self, config: &Config) -> &[Arc<dyn Hook>] {
        match Settings::are_in(config) {
            true => &self.features,
            false => &[],
        }
    }
}

impl Default for Governance {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Governance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Governance").finish_non_exhaustive()
    }
}

impl Extension for Governance {
    fn contribute(&self, context: &mut ExtensionContext<'_, '_>) -> Result<()> {
        if let Some(settings) = settings::read(context) {
            context.provide(settings);
        }
        Ok(())
    }

    fn underlays(&self, context: &mut ExtensionContext<'_, '_>) -> Result<Vec<(Layer, Document)>> {
        settings::top_level_layers(context)
    }

    fn schema(&self, _: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
        settings::schemas()
    }
}

#[async_trait]
impl Hook for Governance {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        for feature in self.active(cx.config()) {
            feature.before_turn(turn, cx).await?;
        }
        Ok(())
    }

    async fn before_step(&self, cx: &Context) -> Result<Option<UserMessage>> {
        for feature in self.active(cx.config()) {
            if let Some(message) = feature.before_step(cx).await? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        for feature in self.active(cx.config()) {
            feature.before_model(request, cx).await?;
        }
        Ok(())
    }

    async fn after_model(&self, reply: &Reply, cx: &Context) -> Result<()> {
        for feature in self.active(cx.config()) {
            feature.after_model(reply, cx).await?;
        }
        Ok(())
    }

    async fn before_tool(&self, call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
        for feature in self.active(cx.config()) {
            feature.before_tool(call, needs, cx).await?;
        }
        Ok(())
    }

    async fn after_tool(&self, call: &ToolCall, result: &mut ToolResult, cx: &Context) {
        for feature in self.active(cx.config()) {
            feature.after_tool(call, result, cx).await;
        }
    }

    async fn before_delegation(
        &self,
        delegation: &mut Delegation,
        kind: DelegationKind,
        cx: &Context,
    ) -> Result<()> {
        for feature in self.active(cx.config()) {
            feature.before_delegation(delegation, kind, cx).await?;
        }
        Ok(())
    }

    async fn after_turn(&self, answer: &str, cx: &Context) -> Result<Option<UserMessage>> {
        for feature in self.active(cx.config()) {
            if let Some(message) = feature.after_turn(answer, cx).await? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    async fn on_answer(&self, answer: &str, cx: &Context) -> Result<()> {
        for feature in self.active(cx.config()) {
            feature.on_answer(answer, cx).await?;
        }
        Ok(())
    }

    fn commands(&self, config: &Config) -> Vec<Arc<dyn Command>> {
        if !Settings::are_in(config) {
            return Vec::new();
        }
        let of_features = self.features.iter().flat_map(|it| it.commands(config));
        of_features
            .chain(commands::offered(config, self.doctor.as_ref()))
            .collect()
    }

    /// Also when governance is off now: it may have been on for that session.
    async fn session_deleted(&self, session: &StreamId, agents: &Agents) -> Result<()> {
        for feature in &self.features {
            feature.session_deleted(session, agents).await?;
        }
        Ledger::of(agents).await?.forget(session).await
    }
}
