//! Limits, sampling and thinking, which changed from one generation of Claude to the next.

use serde_json::{Value, json};

use crate::call::Call;
use crate::json::set;
use crate::options::Options;

const SMALLEST_BUDGET: u64 = 1024;

/// The generation in a model id: (4, 5) for `claude-haiku-4-5-20251001`. A Claude without one is
/// taken for the newest, and any other model has `None`.
pub(super) fn generation(model: &str) -> Option<(u32, u32)> {
    let (_, name) = model.split_once("claude")?;
    let words = name
        .split(['-', '.', '@', ':'])
        .filter(|word| word.len() <= 2);
    let mut numbers = words.filter_map(|word| word.parse().ok());
    Some((
        numbers.next().unwrap_or(u32::MAX),
        numbers.next().unwrap_or(0),
    ))
}

pub(super) fn apply(call: &Call, body: &mut Value) {
    let generation = generation(&call.model);
    // The field is required. These are within every model's limit in its generation.
    let limit = call.output_limit().unwrap_or(match generation {
        Some(known) if known >= (3, 7) => 32_000,
        Some(known) if known < (3, 5) => 4096,
        _ => 8192,
    });
    body["max_tokens"] = limit.into();

    let is_adaptive = generation.is_some_and(|known| known >= (4, 6));
    let effort = call.effort().filter(|effort| *effort != "none");
    if let Some(effort) = effort.filter(|_| is_adaptive) {
        body["output_config"]["effort"] = if effort == "minimal" { "low" } else { effort }.into();
    }
    let thinking = configured(call).or_else(|| match effort? {
        _ if is_adaptive => Some(json!({"type": "adaptive", "display": "summarized"})),
        effort => budgeted(effort, limit),
    });
    let thinks = thinking
        .as_ref()
        .is_some_and(|thinking| thinking["type"] != "disabled");
    set(body, "thinking", thinking);

    // Sampling is refused beside thinking, and from 4.7 on. Before that, only one of the two goes.
    if !thinks && generation.is_none_or(|known| known < (4, 7)) {
        let (temperature, top_p) = (call.request.temperature, call.request.top_p);
        set(
            body,
            "temperature",
            temperature.map(|degrees| degrees.min(1.0)),
        );
        set(body, "top_p", top_p.filter(|_| temperature.is_none()));
        call.options().copy(&["top_k"], body);
    }
}

/// The option `thinking`, which OpenCode configs write with `budgetTokens`.
fn configured(call: &Call) -> Option<Value> {
    let option = Options(call.options().get("thinking")?.as_object()?);
    let mut thinking = json!({});
    option.copy(&["type", "budget_tokens", "display"], &mut thinking);
    Some(thinking)
}

fn budgeted(effort: &str, limit: u64) -> Option<Value> {
    let wanted = match effort {
        "minimal" => SMALLEST_BUDGET,
        "low" => 4096,
        "medium" => 10_000,
        "xhigh" | "max" => 32_000,
        _ => 16_000,
    };
    // Thinking counts towards the limit, so a quarter is kept for the answer.
    let budget = wanted.min(limit - limit / 4);
    (budget >= SMALLEST_BUDGET).then(|| json!({"type": "enabled", "budget_tokens": budget}))
}
