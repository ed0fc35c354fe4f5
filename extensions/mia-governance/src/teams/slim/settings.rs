//! The file's settings that concern the whole team.

use std::collections::BTreeMap;

use mia_agents::config::{ExtensionContext, Layer};
use mia_errors::Result;
use mia_policy::Source;

use super::{SlimFiles, key_of};

pub(super) const KEYS: [&str; 10] = [
    "agents",
    "backgroundJobs",
    "council",
    "disabled_agents",
    "disabled_mcps",
    "disabled_skills",
    "disabled_tools",
    "fallback",
    "preset",
    "presets",
];

const DEFAULT_SESSIONS_PER_AGENT: u32 = 2;
const DEFAULT_RETRIES: u32 = 3;
const MOST_RETRIES: u32 = 100;

/// Names, each with the layer and the line that list it.
pub(super) type Listed = BTreeMap<String, (Layer, Source)>;

pub(super) struct Settings {
    pub(super) disabled_agents: Listed,
    pub(super) disabled_skills: Listed,
    pub(super) disabled_mcps: Listed,
    pub(super) disabled_tools: Listed,
    pub(super) falls_back: bool,
    pub(super) retries: Option<u32>,
    pub(super) max_sessions_per_agent: Option<u32>,
}

impl Settings {
    /// `home` is the layer that brings the team. A list of things to disable that cannot be read
    /// is an error, since passing over it would enable them.
    pub(super) fn read(
        context: &mut ExtensionContext<'_, '_>,
        files: &SlimFiles,
        home: Layer,
    ) -> Result<Self> {
        let mut list = |key, default: &[&str], spell: fn(&str) -> String| {
            let default = default.iter();
            let mut listed: Listed =
                (default.map(|it| (spell(it), (home, Source::BuiltIn)))).collect();
            for (layer, field) in files.values(&[key]) {
                let names = field.texts()?.into_iter().map(str::trim);
                let names = names.filter(|name| !name.is_empty());
                let new: Listed = (names.map(|it| (spell(it), (layer, field.source())))).collect();
                if context.trusts(layer) || !context.trusts(home) {
                    listed = new;
                    continue;
                }
                if listed.keys().any(|name| !new.contains_key(name)) {
                    context.hold(&field, "enable something that is disabled");
                }
                listed = new.into_iter().chain(listed).collect();
            }
            Ok::<_, mia_errors::NamedError>(listed)
        };
        Ok(Self {
            disabled_agents: list("disabled_agents", &["observer"], key_of)?,
            disabled_skills: list("disabled_skills", &[], str::to_owned)?,
            disabled_mcps: list("disabled_mcps", &[], str::to_owned)?,
            disabled_tools: list("disabled_tools", &[], str::to_owned)?,
            falls_back: falls_back(context, files),
            retries: limit(
                context,
                files,
                ["fallback", "maxRetries"],
                DEFAULT_RETRIES,
                0..=MOST_RETRIES,
            ),
            max_sessions_per_agent: limit(
                context,
                files,
                ["backgroundJobs", "maxSessionsPerAgent"],
                DEFAULT_SESSIONS_PER_AGENT,
                1..=u32::MAX,
            ),
        })
    }
}

fn falls_back(context: &mut ExtensionContext<'_, '_>, files: &SlimFiles) -> bool {
    let mut is_on = true;
    for (layer, field) in files.values(&["fallback", "enabled"]) {
        match field.flag() {
            Ok(true) if !is_on && !context.trusts(layer) => {
                context.hold(&field, "enable something that is disabled");
            }
            Ok(flag) => is_on = flag,
            Err(error) => context.warn(error),
        }
    }
    is_on
}

/// A number that an untrusted project can only lower.
fn limit(
    context: &mut ExtensionContext<'_, '_>,
    files: &SlimFiles,
    path: [&str; 2],
    default: u32,
    range: std::ops::RangeInclusive<u32>,
) -> Option<u32> {
    let mut limit = None;
    for (layer, field) in files.values(&path) {
        match field.whole_number(range.clone()) {
            Ok(number) if number > limit.unwrap_or(default) && !context.trusts(layer) => {
                context.hold(&field, "raise your limit");
            }
            Ok(number) => limit = Some(number),
            Err(error) => context.warn(error),
        }
    }
    limit
}
