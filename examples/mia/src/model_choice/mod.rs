//! Which model a command uses, and what the user is told when there is none.
//!
//! No port is probed, and a program that spends a subscription is only ever suggested.

#[cfg(feature = "local")]
mod embedded;

use console::style;
use mia_core::runtime::text;
use mia_core::{Config, Mia, ModelRef, NamedError, Result, Session, TurnOptions, names};

use crate::host::Host;

/// Makes sure that `agent` (by default, the executor) has a model that is ready, and names it.
pub(crate) async fn ensure_model(mia: &Mia, agent: Option<&str>, host: &Host) -> Result<()> {
    announce(&ready_model(mia, agent, host).await?, host);
    Ok(())
}

/// The same, without naming it.
pub(crate) async fn ready_model(mia: &Mia, agent: Option<&str>, host: &Host) -> Result<ModelRef> {
    let config = mia.config();
    let agent = agent.map_or_else(|| config.executor(), |key| config.agent(key))?;
    let chosen = mia
        .agents()
        .context(agent.key(), host.turn_options(&host.crew()))?
        .models()
        .first()
        .cloned();
    make_ready(chosen, mia, host).await
}

/// The same for the next turn of `session`, whose harness may name the model.
pub(crate) async fn ready_model_in(
    session: &Session,
    agent: &str,
    mia: &Mia,
    host: &Host,
) -> Result<ModelRef> {
    let running = host.harnesses.of_session(session).await?;
    let Some(running) = running.filter(|_| host.flags.model.is_empty()) else {
        return ready_model(mia, Some(agent), host).await;
    };
    let active = running.status().await?.mode;
    let Some(mode) = running.harness().modes().find(|mode| mode.id == active) else {
        return ready_model(mia, Some(agent), host).await;
    };
    let cx = mia.agents().context(&mode.agent, TurnOptions::new())?;
    let choices = [
        mode.model.as_ref(),
        cx.models().first(),
        mode.default_model.as_ref(),
    ];
    make_ready(choices.into_iter().flatten().next().cloned(), mia, host).await
}

async fn make_ready(chosen: Option<ModelRef>, mia: &Mia, host: &Host) -> Result<ModelRef> {
    #[cfg(not(feature = "local"))]
    let _ = host;
    #[cfg(feature = "local")]
    let chosen = host
        .interruptible(embedded::settle(chosen, mia, host))
        .await??;
    chosen.ok_or_else(|| NamedError::new(names::agent::NO_MODEL, advice(&mia.config())))
}

pub(crate) fn announce(model: &ModelRef, host: &Host) {
    let line = format!("model {}", text::one_line(&model.to_string()));
    host.terminal.note(style(line).for_stderr().dim());
}

/// Every way to get a model, as it would be typed.
fn advice(config: &Config) -> String {
    let mut ways = vec![
        "a provider's key: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY".to_owned(),
        "a local server: --model llama.cpp/default (port 8080), or --model ollama/NAME".to_owned(),
    ];
    for program in ["claude", "gemini"] {
        let condition = if config.find_program(program).is_some() {
            "which is on your PATH"
        } else {
            "once it is installed"
        };
        ways.push(format!(
            "your login to the `{program}` program, {condition}: --model {program}"
        ));
    }
    if cfg!(feature = "local") {
        ways.push(
            "the small embedded model, a 3.4 GB download: --model local/default --yes".to_owned(),
        );
    }
    let ways: String = ways.iter().map(|way| format!("\n  - {way}")).collect();
    format!("no model is configured. Use one of:{ways}")
}
