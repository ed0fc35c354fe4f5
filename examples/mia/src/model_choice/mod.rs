//! Which model a command uses, and what the user is told when there is none.
//!
//! No port is probed, and a program that spends a subscription is only ever suggested.

#[cfg(feature = "local")]
mod embedded;

use console::style;
use mia_core::runtime::text;
use mia_core::{Config, Mia, ModelRef, NamedError, Result, names};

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
    #[cfg(feature = "local")]
    let chosen = host
        .interruptible(embedded::settle(chosen, mia, host))
        .await??;
    chosen.ok_or_else(|| NamedError::new(names::agent::NO_MODEL, advice(&config)))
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
