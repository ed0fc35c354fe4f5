//! From a classified message, and the block that stands, to a decision. It is pure.

use serde::{Deserialize, Serialize};

use super::said::{Brief, Said};
use crate::classify::Reading;
use crate::{Classification, GateAction, GateDecision, GateMode, Level, Lift};

/// A request that was blocked. It stands until it is lifted, withdrawn or replaced, since the
/// model can still read it, and would take "yes" for leave to carry it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Block {
    pub request: String,
    classification: Classification,
    brief: Brief,
    reaches_outside: bool,
}

pub(crate) struct Verdict {
    pub decision: GateDecision,
    /// The block that stands afterwards.
    pub block: Option<Block>,
    /// The earlier request that this message has set free.
    pub freed: Option<String>,
    pub is_question: bool,
    pub reaches_outside: bool,
}

/// `kept` is `text` as it may be stored.
pub(crate) fn decide(
    text: &str,
    kept: String,
    reading: Reading,
    mode: GateMode,
    standing: Option<Block>,
) -> Verdict {
    let said = Said::of(text);
    let level = reading.classification.level;
    let has_brief = said.brief != Brief::default();
    let is_new = !said.opens_with_brief
        && (level == Level::HighRisk
            || (!has_brief && (reading.stands_alone || level == Level::Ambiguous)));
    let standing = standing.filter(|it| {
        mode.action(it.classification.level) == GateAction::Block && !said.withdraws && !is_new
    });
    if reading.is_question && level == Level::Trivial && !said.overrides && !has_brief {
        return Verdict {
            decision: decision(&reading.classification, mode, GateAction::Pass, None, None),
            block: standing,
            freed: None,
            is_question: true,
            reaches_outside: false,
        };
    }

    // A reply cannot bring in graver work under the terms of a lighter block.
    let standing = standing.filter(|it| level <= it.classification.level);
    let is_reply = standing.is_some();
    let mut request = standing.unwrap_or(Block {
        request: kept,
        classification: reading.classification,
        brief: Brief::default(),
        reaches_outside: reading.reaches_outside,
    });
    request.brief = request.brief.and(said.brief);
    let level = request.classification.level;
    let is_scoped = match level {
        Level::HighRisk => missing(request.brief).is_empty(),
        Level::Ambiguous => request.brief.success || (is_reply && reading.has_target),
        _ => request.brief.success,
    };
    let (action, lifted) = match mode.action(level) {
        GateAction::Block if is_scoped => (GateAction::Pass, Some(Lift::Scoped)),
        GateAction::Block if said.overrides => (GateAction::Pass, Some(Lift::Overridden)),
        action => (action, None),
    };
    let notice = notice(&request, action, lifted, is_reply);
    Verdict {
        decision: decision(&request.classification, mode, action, lifted, notice),
        freed: (is_reply && lifted.is_some()).then(|| request.request.clone()),
        is_question: false,
        reaches_outside: request.reaches_outside,
        block: (action == GateAction::Block).then_some(request),
    }
}

fn decision(
    classification: &Classification,
    mode: GateMode,
    action: GateAction,
    lifted: Option<Lift>,
    notice: Option<String>,
) -> GateDecision {
    GateDecision {
        level: classification.level,
        action,
        reason: classification.to_string(),
        words: classification.words.clone(),
        mode,
        lifted,
        notice,
    }
}

fn missing(brief: Brief) -> Vec<&'static str> {
    let parts = [
        (brief.scope, "its scope (\"Scope: …\")"),
        (brief.success, "its success criteria (\"Success: …\")"),
        (
            brief.invariants,
            "what must not break (\"Must not break: …\")",
        ),
    ];
    let missing = parts.into_iter().filter(|(is_given, _)| !is_given);
    missing.map(|(_, part)| part).collect()
}

fn notice(
    request: &Block,
    action: GateAction,
    lifted: Option<Lift>,
    is_reply: bool,
) -> Option<String> {
    let why = &request.classification;
    let class = match why.level {
        Level::HighRisk => "high-risk",
        Level::Ambiguous => "ambiguous",
        _ => "more than a small change",
    };
    Some(match (action, lifted) {
        (_, Some(Lift::Overridden)) => {
            format!("You overrode the gate, for this request alone. It is {class}: {why}.")
        }
        (GateAction::Pass, _) => return None,
        (GateAction::Nudge, _) => {
            let skill = if why.level == Level::Ambiguous {
                "grill"
            } else {
                "specify"
            };
            format!("This request is {class}: {why}. The skill lazy/{skill} is a good next step.")
        }
        (GateAction::Block, _) => {
            let remedy = match why.level {
                Level::HighRisk => format!("state {}", missing(request.brief).join(", ")),
                Level::Ambiguous => "name what to change, and to what end (the skill lazy/grill asks the right questions)".to_owned(),
                _ => "state its success criteria (\"Success: …\"; the skill lazy/specify helps)".to_owned(),
            };
            let (subject, way_out) = match is_reply {
                true => (
                    "The earlier request is still",
                    " To drop it, say \"never mind\".",
                ),
                false => ("This request is", ""),
            };
            format!(
                "{subject} blocked as {class}: {why}. To go ahead, {remedy}, or add \"just do it\".{way_out}"
            )
        }
    })
}
