//! Ponytail: a few lines that keep an agent from building more than was asked for.

use mia_agents::{Context, Hook, TurnSetup, async_trait};
use mia_errors::Result;

use crate::settings::Settings;
use crate::state::Ledger;

const PROMPT: &str = "Build only what this request needs: no option, layer or helper for a case \
that nobody has. If deleting code solves it, delete. Use the standard library, or what the project \
already has, before a new dependency. Never save on checks of input, security or tests.";

/// It goes to every agent that may edit, outside deepwork.
pub(crate) struct Ponytail;

#[async_trait]
impl Hook for Ponytail {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let applies = Settings::of(cx.config()).ponytail && !cx.policy().always_denies("edit");
        if applies && !Ledger::work_in(cx).await?.is_some_and(|it| it.is_deepwork) {
            turn.instructions.push(PROMPT.to_owned());
        }
        Ok(())
    }
}
