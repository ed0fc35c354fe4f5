//! Which models a mode or a subagent uses.

use mia_agents::{Context, ModelRef, TurnSetup};
use mia_errors::{NamedError, Result, names};

use crate::Harness;

#[derive(Clone, Default)]
pub(crate) struct ModelChoice {
    /// `None` means the session's.
    pub own: Option<ModelRef>,
    /// For a session that has none.
    pub default: Option<ModelRef>,
    /// What the host may choose instead. `None` means anything.
    pub allowed: Option<Vec<ModelRef>>,
}

impl ModelChoice {
    /// Takes the first that there is: the host's choice for the turn, its own, the session's, its default.
    pub(super) fn apply(
        &self,
        harness: &Harness,
        turn: &mut TurnSetup,
        cx: &Context,
    ) -> Result<()> {
        let candidates = [
            &turn.models[..],
            self.own.as_slice(),
            cx.models(),
            self.default.as_slice(),
        ];
        let Some(chosen) = candidates.into_iter().find(|models| !models.is_empty()) else {
            return Ok(());
        };
        let access = &harness.parts().access;
        let is_usable = |model: &&ModelRef| {
            self.allows(model) && access.as_ref().is_none_or(|allows| allows(model))
        };
        let usable: Vec<_> = chosen.iter().filter(is_usable).cloned().collect();
        if usable.is_empty() {
            let (id, model) = (harness.id(), &chosen[0]);
            let message = format!(
                "the harness `{id}` does not allow the model `{model}` here; choose another"
            );
            return Err(NamedError::new(names::agent::NO_MODEL, message).with("model", model));
        }
        turn.models = usable;
        Ok(())
    }

    fn allows(&self, model: &ModelRef) -> bool {
        let is_it =
            |it: &ModelRef| (it.provider(), it.model()) == (model.provider(), model.model());
        self.allowed.as_ref().is_none_or(|allowed| {
            let mut known = allowed.iter().chain(&self.own).chain(&self.default);
            known.any(is_it)
        })
    }
}
