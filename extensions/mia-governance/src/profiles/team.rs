//! Team profiles: how closely work is governed. Each of them turns governance on.

use serde_json::{Value, json};

pub(super) const BALANCED: &str = "balanced";
pub(super) const LOW_COST: &str = "low-cost";
pub(super) const NAMES: [&str; 5] = ["solo", BALANCED, "review-heavy", LOW_COST, "high-risk"];

pub(super) fn settings(name: &str) -> Option<Value> {
    Some(match name {
        "solo" => json!({
            "governance": { "mode": "coach", "maxSessionsPerAgent": 1 },
            "council": false,
        }),
        BALANCED => json!({ "governance": true }),
        "review-heavy" => json!({
            "governance": { "requireReview": true },
            "council": { "eligibility": "always" },
        }),
        LOW_COST => json!({ "governance": true, "council": false, "maxMessages": 40 }),
        "high-risk" => json!({
            "governance": { "mode": "strict", "opencode": { "worktreeIsolation": "always" } },
            "sandbox": { "mode": "required" },
        }),
        _ => return None,
    })
}
