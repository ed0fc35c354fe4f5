//! `mia decompose`, and the choice of planner that `mia run` shares.

use std::str::FromStr;
use std::sync::Arc;

use clap::Args;
use mia_core::pde::{
    Decomposer, ModelPlanner, PlanNotes, PlanRequest, RemotePlanner, Roster, RulePlanner, render,
};
use mia_core::{Mia, Result, Secret};

use crate::exit::Exit;
use crate::host::Host;
use crate::model_choice::ensure_model;
use crate::view;

#[derive(Debug, Args)]
pub(crate) struct DecomposeArgs {
    /// What is to be done, in plain words
    request: String,
    #[command(flatten)]
    planner: PlannerArg,
}

#[derive(Debug, Args)]
pub(crate) struct PlannerArg {
    /// `model`, `rules`, or the URL of a planning service (its token in MIA_PLANNER_TOKEN)
    #[arg(long, value_name = "PLANNER", default_value = "model")]
    planner: Planner,
}

#[derive(Clone, Debug)]
enum Planner {
    Model,
    Rules,
    Remote(String),
}

impl FromStr for Planner {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "model" => Ok(Self::Model),
            "rules" => Ok(Self::Rules),
            url if url.contains("://") => Ok(Self::Remote(url.to_owned())),
            _ => Err("expected `model`, `rules` or a URL"),
        }
    }
}

impl PlannerArg {
    pub(crate) fn build(&self, mia: &Mia) -> Result<Arc<dyn Decomposer>> {
        Ok(match &self.planner {
            Planner::Model => Arc::new(ModelPlanner::new(mia.agents().clone())),
            Planner::Rules => Arc::new(RulePlanner::new(Roster::from_config(&mia.config())?)),
            Planner::Remote(url) => {
                let token = mia.config().env("MIA_PLANNER_TOKEN").map(Secret::new);
                Arc::new(
                    token
                        .into_iter()
                        .fold(RemotePlanner::new(url)?, RemotePlanner::with_token),
                )
            }
        })
    }
}

pub(crate) async fn show(args: DecomposeArgs, host: &Host) -> Result<Exit> {
    let mut request = PlanRequest::new(args.request);
    request.validate()?;
    request.options = host.turn_options(&host.crew());
    let mia = host.mia().await?;
    if matches!(args.planner.planner, Planner::Model) {
        ensure_model(&mia, None, host).await?;
    }
    let planner = args.planner.build(&mia)?;
    let plan = host.interruptible(planner.decompose(&request)).await??;
    if host.flags.json {
        if let Some(fallback) = PlanNotes::of(&plan).fallback {
            host.warn(&fallback);
        }
        host.terminal.json(&plan);
    } else {
        host.terminal
            .write(&render::terminal(&plan, view::stdout_color()));
    }
    Ok(Exit::Done)
}
