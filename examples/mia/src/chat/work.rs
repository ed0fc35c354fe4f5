//! What a request sets going: a turn, or a run.

use mia_core::pde::{PlanRequest, RunOptions};
use mia_core::{Prompt, Result};

use super::{Chat, Next, Seat};
use crate::commands::run;
use crate::exit::Exit;
use crate::model_choice::{announce, ready_model, ready_model_in};
use crate::view::progress::Progress;
use crate::view::turn;

impl Chat<'_> {
    pub(super) async fn request(&mut self, text: &str) -> Result<Next> {
        match self.seats.taken() {
            Seat::Agent(_) => self.take_turn(self.session.prompt(text)).await,
            Seat::Pde => self.plan_and_run(text).await,
        }
    }

    pub(super) async fn take_turn(&mut self, prompt: Prompt) -> Result<Next> {
        let agent = self.session.state().await?.agent;
        self.settle_model_of(Some(&agent)).await?;
        let mut options = self.host.turn_options(&self.host.crew());
        if self.detaches_jobs {
            options = options.with_detached_jobs();
        }
        let turn = prompt.options(options).start();
        Ok(turn::follow(turn, self.session.id(), self.host)
            .await?
            .into())
    }

    pub(super) async fn plan_and_run(&mut self, text: &str) -> Result<Next> {
        let (host, crew) = (self.host, self.host.crew());
        let request = PlanRequest::new(text);
        request.validate()?;
        self.session.check_writable()?;
        self.settle_model_of(None).await?;
        let options = crew.record(RunOptions::new().with_turn_options(host.turn_options(&crew)))?;
        let run = self.mia.executor().run_with(request, options);
        let report = run::show(run, Progress::new(host.terminal.clone()), host).await?;
        self.mia.record_run(&self.session, &report).await?;
        Ok(Exit::from(report.status).into())
    }

    /// Makes sure that the next request has a model.
    pub(super) async fn settle_model(&mut self) -> Result<()> {
        match self.seats.taken().clone() {
            Seat::Agent(key) => self.settle_model_of(Some(&key)).await,
            Seat::Pde => self.settle_model_of(None).await,
        }
    }

    /// The model is named when it changes.
    async fn settle_model_of(&mut self, agent: Option<&str>) -> Result<()> {
        let model = match agent {
            Some(agent) => ready_model_in(&self.session, agent, self.mia, self.host).await?,
            None => ready_model(self.mia, None, self.host).await?,
        };
        if self.model.as_ref() != Some(&model) {
            announce(&model, self.host);
            self.model = Some(model);
        }
        Ok(())
    }
}
