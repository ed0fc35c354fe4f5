//! The budget flags.

use std::time::Duration;

use clap::Args;
use mia_core::pde::Budget;

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Limits {
    /// Stop once this many US dollars are spent
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Stop once this many tokens are used
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Stop after this long: seconds, or such as 90s, 10m, 1h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,
}

impl Limits {
    pub(crate) fn budget(self) -> Budget {
        let budget = self
            .max_cost
            .into_iter()
            .fold(Budget::new(), Budget::with_max_cost);
        let budget = self
            .max_tokens
            .into_iter()
            .fold(budget, Budget::with_max_tokens);
        self.max_time
            .into_iter()
            .fold(budget, Budget::with_max_time)
    }
}

fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    let valid = amount.filter(|amount| amount.is_finite() && *amount >= 0.0);
    valid.ok_or_else(|| "expected an amount such as 0.50".to_owned())
}

fn duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}
