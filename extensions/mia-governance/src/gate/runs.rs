//! The gate before a run. With no conversation, the request itself must hold what lifts a block.

use mia_agents::async_trait;
use mia_errors::{Result, ResultExt, names};
use mia_pde::{Isolation, PlanRequest, ProjectFiles, RunGate, RunOptions};

use crate::Governor;
use crate::isolation::is_called_for;
use crate::settings::Settings;

#[async_trait]
impl RunGate for Governor {
    async fn admit(&self, request: &PlanRequest, options: RunOptions) -> Result<RunOptions> {
        if !self.is_on() {
            return Ok(options);
        }
        // A planner's questions are a model's words, and the answers are the user's.
        let answers = request.answers.iter().map(|it| it.answer.as_str());
        let text: Vec<_> = std::iter::once(request.request.as_str())
            .chain(answers)
            .collect();
        let verdict = super::judge(&self.agents, &text.join(".\n"), None).await?;
        verdict.decision.check()?;

        let record = serde_json::to_value(&verdict.decision).or_named(names::gate::BLOCKED)?;
        let options = options.with_metadata("gate", record);
        let config = self.agents.config();
        let is_isolated = is_called_for(&verdict, &Settings::of(&config))
            && !verdict.reaches_outside
            && matches!(ProjectFiles::find(config.cwd()).await, Ok(Some(_)));
        Ok(match is_isolated {
            true => options.with_isolation(Isolation::Worktree),
            false => options,
        })
    }
}
