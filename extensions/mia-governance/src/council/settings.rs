//! The `council` block, of the main config and of `oh-my-opencode-slim.json`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use mia_agents::config::{ExtensionContext, Field, Layer};
use mia_errors::{NamedError, Result, names};

use super::seats::{self, Seat, Written};
use super::unavailable;
use crate::own_keys::{self, optional};
use crate::teams::SlimFiles;

const KEYS: [&str; 10] = [
    "councillor_execution_mode",
    "councillor_retries",
    "default_preset",
    "eligibility",
    "enabled",
    "execution_mode",
    "maxCouncillors",
    "presets",
    "retries",
    "timeout",
];
pub(super) const DEFAULT_PRESET: &str = "default";
pub(super) const DEFAULT_TIMEOUT_IN_MILLIS: u32 = 180_000;
pub(super) const DEFAULT_RETRIES: u32 = 2;
pub(super) const MOST_RETRIES: u32 = 10;
pub(super) const DEFAULT_COUNCILLORS: u32 = 3;
pub(super) const MOST_COUNCILLORS: u32 = 100;

pub(super) struct Settings {
    pub(super) eligibility: Eligibility,
    /// By name. Each has a seat.
    pub(super) presets: Vec<Preset>,
    default_preset: String,
    pub(super) timeout: Duration,
    pub(super) is_serial: bool,
    pub(super) retries: u32,
}

/// Ordered by how much it allows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Eligibility {
    Guarded,
    Always,
}

pub(super) struct Preset {
    pub(super) name: String,
    pub(super) seats: Vec<Seat>,
}

impl Settings {
    /// The settings and the layer that brings the council, unless it is off or has no members.
    pub(super) fn read(
        context: &mut ExtensionContext<'_, '_>,
        slim: &SlimFiles,
    ) -> Option<(Self, Layer)> {
        let mut blocks = slim.values(&["council"]);
        blocks.extend(own_keys::values(context, "council"));
        blocks.sort_by_key(|(layer, _)| !context.trusts(*layer));
        for (_, block) in blocks.iter().filter(|(_, block)| block.flag().is_err()) {
            own_keys::check(context, block, &KEYS);
        }
        let mut reader = Reader { context, blocks };
        let is_enabled = reader.is_enabled();
        let most = reader.number(
            &["maxCouncillors"],
            DEFAULT_COUNCILLORS,
            1..=MOST_COUNCILLORS,
        );
        let millis = reader.number(&["timeout"], DEFAULT_TIMEOUT_IN_MILLIS, 1..=u32::MAX);
        let retries = ["retries", "councillor_retries"];
        let retries = reader.number(&retries, DEFAULT_RETRIES, 0..=MOST_RETRIES);
        let eligibility = reader.at_most(&["eligibility"], Eligibility::Guarded, |field| {
            let choices = [
                ("guarded", Eligibility::Guarded),
                ("always", Eligibility::Always),
            ];
            field.one_of(&choices, "guarded or always")
        });
        let modes = ["execution_mode", "councillor_execution_mode"];
        let is_parallel = reader.at_most(&modes, true, |field| {
            field.one_of(
                &[("parallel", true), ("serial", false)],
                "parallel or serial",
            )
        });
        let home = reader.home()?;
        let presets = reader.presets(home, most as usize);
        if !is_enabled || presets.is_empty() {
            return None;
        }
        let settings = Self {
            default_preset: reader.default_preset(home, &presets),
            eligibility,
            presets,
            timeout: Duration::from_millis(millis.into()),
            is_serial: !is_parallel,
            retries,
        };
        Some((settings, home))
    }

    pub(super) fn preset(&self, name: Option<&str>) -> Result<&Preset> {
        let name = name.unwrap_or(&self.default_preset);
        find(&self.presets, name).ok_or_else(|| {
            let expected = one_of(&self.presets);
            unavailable(format!(
                "the council has no preset {name:?}; name {expected}"
            ))
        })
    }
}

fn find<'p>(presets: &'p [Preset], name: &str) -> Option<&'p Preset> {
    (presets.iter().find(|it| it.name == name)).or_else(|| {
        presets
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(name.trim()))
    })
}

fn one_of(presets: &[Preset]) -> String {
    let names: Vec<_> = presets.iter().take(20).map(|it| it.name.as_str()).collect();
    format!("one of the council's presets: {}", names.join(", "))
}

struct Reader<'r, 'p, 'a, 'f> {
    context: &'r mut ExtensionContext<'p, 'a>,
    /// Weakest first, and an untrusted project's last.
    blocks: Vec<Written<'f>>,
}

impl<'f> Reader<'_, '_, '_, 'f> {
    /// Each block's valid value under one of `keys`.
    fn values<T>(
        &mut self,
        keys: &[&str],
        read: impl Fn(&Field<'f>) -> Result<T>,
    ) -> Vec<(Layer, Field<'f>, T)> {
        let values = self.blocks.iter().filter_map(|(layer, block)| {
            let (field, value) = optional(self.context, block, keys, &read)?;
            Some((*layer, field, value))
        });
        values.collect()
    }

    /// The last of `values`, which an untrusted project can only lower.
    fn settle<T: Ord>(&mut self, default: T, values: Vec<(Layer, Field<'f>, T)>) -> T {
        values
            .into_iter()
            .fold(default, |so_far, (layer, field, value)| {
                if value > so_far && !self.context.trusts(layer) {
                    self.context.hold(&field, "let the council spend more");
                    return so_far;
                }
                value
            })
    }

    fn at_most<T: Ord>(
        &mut self,
        keys: &[&str],
        default: T,
        read: impl Fn(&Field<'f>) -> Result<T>,
    ) -> T {
        let values = self.values(keys, read);
        self.settle(default, values)
    }

    fn number(&mut self, keys: &[&str], default: u32, range: RangeInclusive<u32>) -> u32 {
        self.at_most(keys, default, |field| field.whole_number(range.clone()))
    }

    /// `"council": false` is short for `"enabled": false`.
    fn is_enabled(&mut self) -> bool {
        let flags = self.blocks.iter().filter_map(|(layer, block)| {
            let (field, flag) = match block.flag() {
                Ok(flag) => (block.clone(), flag),
                Err(_) => optional(self.context, block, &["enabled"], Field::flag)?,
            };
            Some((*layer, field, flag))
        });
        let flags = flags.collect();
        self.settle(true, flags)
    }

    /// The most trusted layer that has presets.
    fn home(&self) -> Option<Layer> {
        let mut blocks = self.blocks.iter();
        let found = blocks.find(|(_, block)| block.get("presets").is_some());
        found.map(|(layer, _)| *layer)
    }

    /// Whether `layer` has a say in who sits on a council that `home` brings.
    fn may_seat(&mut self, home: Layer, layer: Layer, field: &Field<'_>) -> bool {
        let may = self.context.trusts(layer) || !self.context.trusts(home);
        if !may {
            self.context.hold(field, "change who sits on your council");
        }
        may
    }

    fn presets(&mut self, home: Layer, most: usize) -> Vec<Preset> {
        let mut written: BTreeMap<&str, Vec<Written<'f>>> = BTreeMap::new();
        for (layer, field, presets) in self.values(&["presets"], Field::entries) {
            if self.may_seat(home, layer, &field) {
                for (name, seats) in presets {
                    written.entry(name).or_default().push((layer, seats));
                }
            }
        }
        let presets = written.into_iter().map(|(name, blocks)| {
            let mut seats = seats::read(self.context, &blocks);
            if seats.len() > most {
                let message = format!(
                    "the council's preset {name:?} has {} seats, of which only the first {most} are asked; \
                     raise `council.maxCouncillors`",
                    seats.len()
                );
                (self.context).warn(NamedError::new(names::config::INVALID_FIELD, message));
                seats.truncate(most);
            }
            let name = name.to_owned();
            Preset { name, seats }
        });
        presets.filter(|preset| !preset.seats.is_empty()).collect()
    }

    fn default_preset(&mut self, home: Layer, presets: &[Preset]) -> String {
        let mut named = self.values(&["default_preset"], Field::text);
        named.retain(|(layer, field, _)| self.may_seat(home, *layer, field));
        let (name, problem) = match (named.last(), presets) {
            (Some((_, field, name)), _) => (*name, field.invalid(&one_of(presets))),
            (None, [only]) => return only.name.clone(),
            (None, _) => {
                let message = format!("`council.default_preset` should be {}", one_of(presets));
                (
                    DEFAULT_PRESET,
                    NamedError::new(names::config::INVALID_FIELD, message),
                )
            }
        };
        if find(presets, name).is_none() {
            self.context.warn(problem);
        }
        name.to_owned()
    }
}
