//! The council: several read-only councillors answer one question, each on its own.

mod meeting;
mod schema;
mod seats;
mod settings;
mod tool;
mod verdict;

use std::sync::Arc;

use mia_agents::config::{Extension, ExtensionContext};
use mia_agents::{Config, Context, Hook, TurnSetup, async_trait};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Source};
use schemars::{Schema, SchemaGenerator};

pub use verdict::{Absence, Opinion, Verdict};

use crate::teams::{Member, Role, Roster, Team};
use settings::{Eligibility, Settings};

/// The name of the tool, and of its permission.
pub(crate) const COUNCIL_SESSION: &str = "council_session";

/// Puts one question to several models. It does nothing until the config has a `council` with presets.
///
/// As an [`Extension`], added after [`Teams`](crate::Teams), it reads that block. As a [`Hook`] it
/// gives the `council_session` tool to `council`, to `lazy-oracle`, and to any agent with a rule
/// of its own that names the tool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Council;

/// A council that can meet.
struct Chamber {
    settings: Settings,
    /// The key of the agent that takes each seat.
    councillor: String,
    /// The team's agents that are given the tool.
    chairs: Vec<String>,
}

impl Council {
    /// Asks the members of `preset`, or of the default one, within the council's time limit.
    ///
    /// It fails with `council.unavailable` if the council is off or not for this kind of work, and
    /// with `council.failed` if nobody answers.
    pub async fn convene(cx: &Context, question: &str, preset: Option<&str>) -> Result<Verdict> {
        let chamber = cx.config().provided::<Chamber>().ok_or_else(|| {
            unavailable("the council is off or has no members; list some under `council.presets`")
        })?;
        if !is_eligible(&chamber.settings, cx).await? {
            return Err(unavailable(
                "the council is kept for high-risk, ambiguous and debug work; \
                 decide without it, or set `council.eligibility` to `always`",
            ));
        }
        if question.trim().is_empty() {
            let message = "the question is empty; say what the council should decide";
            return Err(NamedError::new(names::api::INVALID_REQUEST, message));
        }
        cx.config().agent(&chamber.councillor)?;
        let preset = chamber.settings.preset(preset)?;
        meeting::hold(&chamber, preset, question, cx).await
    }

    /// The names of the council's presets. Empty if it is off.
    pub fn presets(config: &Config) -> Vec<String> {
        let chamber = config.provided::<Chamber>();
        let presets = chamber.iter().flat_map(|it| &it.settings.presets);
        presets.map(|preset| preset.name.clone()).collect()
    }
}

/// Without governance nothing classifies the work, and so all of it is eligible.
async fn is_eligible(settings: &Settings, cx: &Context) -> Result<bool> {
    let is_governed = crate::settings::Settings::are_in(cx.config());
    match settings.eligibility {
        Eligibility::Guarded if is_governed => crate::is_guarded_work(cx).await,
        _ => Ok(true),
    }
}

fn unavailable(message: impl Into<String>) -> NamedError {
    NamedError::new(names::council::UNAVAILABLE, message)
}

impl Extension for Council {
    fn contribute(&self, context: &mut ExtensionContext<'_, '_>) -> Result<()> {
        let roster = context.provided::<Roster>().unwrap_or_default();
        let mut members = roster.members.clone();
        let Some((settings, home)) = Settings::read(context, &roster.slim) else {
            for chair in members.iter().filter(|it| it.role == Role::Council) {
                chair.change(context, chair.home, Source::BuiltIn, |it| {
                    it.with_disabled(true)
                });
            }
            return Ok(());
        };
        if members.is_empty() {
            members = Member::all_of(Team::Specialists, home);
            members.retain(|it| matches!(it.role, Role::Council | Role::Councillor));
            for member in &members {
                member.enrol(context, &member.default_access());
            }
        }
        let Some(councillor) = members.iter().find(|it| it.role == Role::Councillor) else {
            return Ok(());
        };
        let chairs = members.iter().filter(|it| it.convenes_the_council());
        context.provide(Chamber {
            settings,
            councillor: councillor.key.clone(),
            chairs: chairs.map(|it| it.key.clone()).collect(),
        });
        Ok(())
    }

    fn schema(&self, _: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
        vec![("council", schema::block())]
    }
}

#[async_trait]
impl Hook for Council {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let Some(chamber) = cx.config().provided::<Chamber>() else {
            return Ok(());
        };
        let agent = cx.agent();
        let mut rules = agent.rules().iter();
        if chamber.chairs.iter().any(|key| key == agent.key())
            || rules.any(|it| it.permission == COUNCIL_SESSION && it.action != Action::Deny)
        {
            let tool = tool::CouncilSession::new(&Self::presets(cx.config()));
            turn.tools.push(Arc::new(tool));
        }
        Ok(())
    }
}
