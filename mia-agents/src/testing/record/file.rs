//! A recording's file: JSON that reads well in a review.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use mia_errors::{NamedError, Result, ResultExt, names};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ModelInfo, Price, Reply, StopReason, ToolCall, ToolResult, Usage};

const VERSION: u32 = 1;

#[derive(Debug, Default)]
pub(crate) struct Tape {
    /// By model name. Pruning depends on them, so a replay must state the same.
    pub(crate) limits: BTreeMap<String, Limits>,
    pub(crate) exchanges: Vec<Exchange>,
}

#[derive(Debug)]
pub(crate) struct Exchange {
    pub(crate) request: Vec<String>,
    /// An [`Outcome`], with masks in its texts.
    pub(crate) outcome: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outcome {
    /// The tools that the engine ran by itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) own_calls: Vec<(ToolCall, ToolResult)>,
    /// What was written, which before an error may be a part.
    pub(crate) reply: Reply,
    #[serde(default)]
    pub(crate) usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<NamedError>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Limits {
    context_tokens: Option<u64>,
    output_tokens: Option<u64>,
    sees_images: Option<bool>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    models: BTreeMap<String, Limits>,
    exchanges: Vec<StoredExchange>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredExchange {
    /// How many lines the request starts with from the one before, so that the file grows only as
    /// fast as the conversation.
    repeated_lines: usize,
    request: Vec<String>,
    outcome: Value,
}

impl Outcome {
    pub(super) fn of(written: &Reply, ending: &Result<StopReason>, price: Option<Price>) -> Self {
        let mut usage = written.usage;
        let priced = price
            .filter(|_| usage.total_tokens() > 0)
            .map(|price| price.cost_of(&usage));
        usage.cost = usage.cost.or(priced);
        Self {
            own_calls: Vec::new(),
            reply: written
                .clone()
                .with_stop(ending.clone().unwrap_or_default()),
            usage,
            error: ending.clone().err(),
        }
    }
}

impl Limits {
    pub(super) fn of(info: &ModelInfo) -> Self {
        Self {
            context_tokens: info.context_tokens,
            output_tokens: info.output_tokens,
            sees_images: info.sees_images,
        }
    }

    pub(crate) fn info(self) -> ModelInfo {
        ModelInfo {
            context_tokens: self.context_tokens,
            output_tokens: self.output_tokens,
            sees_images: self.sees_images,
            ..ModelInfo::default()
        }
    }
}

impl Tape {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let cannot = |cause: &str| {
            let message = format!(
                "cannot replay {}: {cause}; record it with `Recording::record`",
                path.display()
            );
            NamedError::new(names::fs::READ_FAILED, message).with("path", path)
        };
        let bytes = fs::read(path).map_err(|error| cannot(&error.to_string()))?;
        let text = mia_runtime::text::decode(&bytes).map_err(|error| cannot(error.message()))?;
        let stored: Stored = serde_json::from_str(&text)
            .map_err(|error| cannot(&format!("it is not a recording ({error})")))?;
        if stored.version != VERSION {
            return Err(cannot(&format!(
                "its version is {}, and this program reads {VERSION}",
                stored.version
            )));
        }
        let mut exchanges: Vec<Exchange> = Vec::new();
        for exchange in stored.exchanges {
            let before = exchanges.last().map_or(&[][..], |last| &last.request);
            let repeated = before.get(..exchange.repeated_lines);
            let repeated = repeated
                .ok_or_else(|| cannot("a `repeatedLines` is longer than the request before it"))?;
            let request = [repeated, &exchange.request].concat();
            exchanges.push(Exchange {
                request,
                outcome: exchange.outcome,
            });
        }
        Ok(Self {
            limits: stored.models,
            exchanges,
        })
    }

    /// Replaces the file in one step, with no `await` at which a cancelled turn could stop it.
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let mut before: &[String] = &[];
        let exchanges = self.exchanges.iter().map(|Exchange { request, outcome }| {
            let repeated_lines = before
                .iter()
                .zip(request)
                .take_while(|(old, new)| old == new)
                .count();
            before = request;
            let mut outcome = outcome.clone();
            outcome.sort_all_objects();
            StoredExchange {
                repeated_lines,
                request: request[repeated_lines..].to_vec(),
                outcome,
            }
        });
        let stored = Stored {
            version: VERSION,
            models: self.limits.clone(),
            exchanges: exchanges.collect(),
        };
        let replace = || {
            let draft = path.with_added_extension("part");
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&draft, serde_json::to_string_pretty(&stored)? + "\n")?;
            fs::rename(draft, path)
        };
        replace().or_named_with(names::fs::WRITE_FAILED, || {
            format!("cannot write the recording {}", path.display())
        })
    }
}
