//! A budget on one turn, outside any run.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use mia_agents::{Context, Hook, ModelRequest, Reply, TurnSetup, Usage};
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;

use super::{Budget, exceeded};

impl Budget {
    /// A hook that ends a turn with `budget.exceeded` once it has used this much, subagents
    /// included. Its time counts from this call.
    pub fn into_hook(self) -> impl Hook {
        TurnBudget {
            budget: self,
            started: Instant::now(),
            used: Mutex::default(),
        }
    }

    /// Refuses a cost budget that the models of `cx` could pass unnoticed.
    pub(crate) fn check_prices(&self, cx: &Context) -> Result<()> {
        let Some(most) = self.max_cost else {
            return Ok(());
        };
        for model in cx.models() {
            let Some(price) = cx.model_info(model).price else {
                let message = format!(
                    "there is a cost budget, and the price of `{model}` is not known; set its `cost` in the config, or limit tokens instead"
                );
                return Err(
                    NamedError::new(names::budget::UNKNOWN_PRICE, message).with("model", model)
                );
            };
            if most == 0.0 && price.cost_of(&Usage::new(1, 1)) > 0.0 {
                return Err(exceeded(
                    "cost",
                    "$0 leaves nothing for a model that charges",
                ));
            }
        }
        Ok(())
    }
}

struct TurnBudget {
    budget: Budget,
    started: Instant,
    used: Mutex<Usage>,
}

#[async_trait]
impl Hook for TurnBudget {
    async fn before_turn(&self, _: &mut TurnSetup, cx: &Context) -> Result<()> {
        if let Some(limit) = self.budget.max_time_ms.filter(|_| cx.depth() == 0) {
            let left = Duration::from_millis(limit).saturating_sub(self.started.elapsed());
            cx.fail_after(left, self.budget.out_of_time());
        }
        Ok(())
    }

    async fn before_model(&self, _: &mut ModelRequest, cx: &Context) -> Result<()> {
        self.budget.check_prices(cx)?;
        self.budget.check(&lock(&self.used))
    }

    async fn after_model(&self, reply: &Reply, _: &Context) -> Result<()> {
        *lock(&self.used) += reply.usage;
        Ok(())
    }
}
