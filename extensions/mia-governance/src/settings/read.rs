//! From the layers to [`Settings`]. An invalid value is a warning, and counts as unset.

use mia_agents::config::{Document, ExtensionContext, Field, Layer};
use mia_errors::Result;
use serde_json::{Map, Value};

use super::{KEYS, Persistence, Settings, WorktreeIsolation};
use crate::GateMode;

const PLUGINS: [&str; 2] = ["@lazyopencode/core", "lazyopencode-core"];

/// The last five are read by the teams, or only concern the OpenCode plugin.
const KNOWN: [&str; 18] = [
    "closeReport",
    "commands",
    "maxActiveTaskDepth",
    "maxMessages",
    "maxSessionsPerAgent",
    "mode",
    "opencode",
    "permissionGuard",
    "persistence",
    "ponytailMode",
    "requireReview",
    "words",
    "workflowGate",
    "council",
    "profile",
    "profiles",
    "sdk",
    "takeover",
];

/// The settings, or `None` if nothing asks for governance.
pub(crate) fn read(context: &mut ExtensionContext<'_, '_>) -> Option<Settings> {
    let plugins: Vec<_> = PLUGINS.iter().filter_map(|it| context.plugin(it)).collect();
    let (trusted, untrusted): (Vec<_>, Vec<_>) =
        (context.sections(&KEYS).into_iter()).partition(|(layer, _)| context.trusts(*layer));
    let is_on = |block: &Field<'_>| block.flag().unwrap_or(true);

    let is_users_wish = trusted.last().map_or_else(
        || plugins.iter().any(|layer| context.trusts(*layer)),
        |(_, block)| is_on(block),
    );
    let is_projects_wish = untrusted.last().map_or_else(
        || plugins.iter().any(|layer| !context.trusts(*layer)),
        |(_, block)| is_on(block),
    );
    if !is_users_wish && !is_projects_wish {
        return None;
    }

    let mut settings = Settings::default();
    for (layer, block) in trusted.iter().chain(&untrusted) {
        let is_trusted = context.trusts(*layer);
        let mut reader = Reader {
            context: &mut *context,
            is_trusted,
            // Any governance is stricter than none, so a project that brings its own may shape it.
            may_loosen: is_trusted || !is_users_wish,
        };
        reader.block(block, &mut settings);
    }
    Some(settings)
}

/// The blocks' `maxMessages` and `permissionGuard`, as the top-level keys of those names.
pub(crate) fn top_level_layers(
    context: &mut ExtensionContext<'_, '_>,
) -> Result<Vec<(Layer, Document)>> {
    let mut layers = Vec::new();
    for (layer, block) in context.sections(&KEYS) {
        let is_trusted = context.trusts(layer);
        let mut reader = Reader {
            context: &mut *context,
            is_trusted,
            may_loosen: is_trusted,
        };
        let mut keys = Map::new();
        if let Some((_, most)) = reader.value(&block, "maxMessages", count) {
            keys.insert("maxMessages".into(), most.into());
        }
        match reader.value(&block, "permissionGuard", Field::flag) {
            Some((field, false)) if !is_trusted => {
                context.hold(&field, "switch off the destructive guard");
            }
            Some((_, guard)) => drop(keys.insert("permissionGuard".into(), guard.into())),
            None => {}
        }
        if !keys.is_empty() {
            let text = Value::Object(keys).to_string();
            layers.push((layer, Document::from_jsonc(&text, "<governance>")?));
        }
    }
    Ok(layers)
}

struct Reader<'r, 'p, 'a> {
    context: &'r mut ExtensionContext<'p, 'a>,
    is_trusted: bool,
    may_loosen: bool,
}

impl Reader<'_, '_, '_> {
    fn block(&mut self, block: &Field<'_>, into: &mut Settings) {
        match block.flag() {
            Ok(false) if !self.may_loosen => self.context.hold(block, "switch governance off"),
            Ok(_) => {}
            Err(_) => self.check_keys(block, &KNOWN),
        }
        self.at_least(block, "mode", &mut into.mode, mode);
        self.flag(block, "workflowGate", &mut into.workflow_gate);
        self.flag(block, "ponytailMode", &mut into.ponytail);
        self.flag(block, "requireReview", &mut into.require_review);
        let sessions = into.max_sessions_per_agent;
        let sessions = sessions.unwrap_or(Settings::DEFAULT_SESSIONS_PER_AGENT);
        if let Some(most) = self.at_most(block, "maxSessionsPerAgent", sessions) {
            into.max_sessions_per_agent = Some(most);
        }
        if let Some(most) = self.at_most(block, "maxActiveTaskDepth", into.max_active_task_depth) {
            into.max_active_task_depth = most;
        }
        self.persistence(block, &mut into.persistence);
        self.words(block, into);

        if let Some(commands) = self.group(block, "commands", &["lazy", "deepworkAlias"]) {
            self.flag(&commands, "lazy", &mut into.lazy_command);
            self.flag(&commands, "deepworkAlias", &mut into.deepwork_alias);
        }
        if let Some(report) = self.group(block, "closeReport", &["autoCollect", "maxItems"]) {
            self.flag(&report, "autoCollect", &mut into.auto_collect);
            self.at_least(&report, "maxItems", &mut into.max_items, count);
        }
        self.opencode(block, into);
    }

    fn opencode(&mut self, block: &Field<'_>, into: &mut Settings) {
        const ISOLATION: &str = "worktreeIsolation";
        let flags = [
            ("vcsDiff", &mut into.vcs_diff),
            ("todos", &mut into.todos),
            ("permissions", &mut into.permissions),
            ("sessionStatus", &mut into.session_status),
            ("revertCheckpoints", &mut into.revert_checkpoints),
        ];
        let keys: Vec<_> = flags.iter().map(|it| it.0).chain([ISOLATION]).collect();
        let Some(group) = self.group(block, "opencode", &keys) else {
            return;
        };
        self.at_least(&group, ISOLATION, &mut into.isolation, isolation);
        for (key, slot) in flags {
            self.flag(&group, key, slot);
        }
    }

    fn persistence(&mut self, block: &Field<'_>, slot: &mut Persistence) {
        let Some((field, wanted)) = self.value(block, "persistence", persistence) else {
            return;
        };
        if field.is_object() {
            self.check_keys(&field, &["enabled", "path"]);
        }
        let may_choose = match wanted {
            Persistence::File(_) => self.is_trusted,
            _ => self.may_loosen,
        };
        if may_choose {
            *slot = wanted;
        } else if wanted != *slot {
            self.context.hold(&field, "move the gate's state");
        }
    }

    /// The lists of all layers add up.
    fn words(&mut self, block: &Field<'_>, into: &mut Settings) {
        let words = &mut into.words;
        let lists = [
            ("highRisk", &mut words.high_risk),
            ("ambiguous", &mut words.ambiguous),
            ("medium", &mut words.medium),
            ("harmless", &mut words.harmless),
        ];
        let keys = lists.each_ref().map(|it| it.0);
        let Some(group) = self.group(block, "words", &keys) else {
            return;
        };
        for (key, list) in lists {
            match self.value(&group, key, Field::texts) {
                Some((field, _)) if key == "harmless" && !self.may_loosen => {
                    self.context.hold(&field, LOOSENS);
                }
                Some((_, words)) => list.extend(words.into_iter().map(str::to_owned)),
                None => {}
            }
        }
    }

    fn flag(&mut self, holder: &Field<'_>, key: &str, slot: &mut bool) {
        self.at_least(holder, key, slot, Field::flag);
    }

    /// Reads a value of which more is stricter.
    fn at_least<'f, T: Ord>(
        &mut self,
        holder: &Field<'f>,
        key: &str,
        slot: &mut T,
        read: impl FnOnce(&Field<'f>) -> Result<T>,
    ) {
        match self.value(holder, key, read) {
            Some((field, value)) if value < *slot && !self.may_loosen => {
                self.context.hold(&field, LOOSENS);
            }
            Some((_, value)) => *slot = value,
            None => {}
        }
    }

    fn at_most(&mut self, holder: &Field<'_>, key: &str, limit: u32) -> Option<u32> {
        let (field, value) = self.value(holder, key, count)?;
        if value > limit && !self.may_loosen {
            self.context.hold(&field, "raise your limit");
            return None;
        }
        Some(value)
    }

    fn value<'f, T>(
        &mut self,
        holder: &Field<'f>,
        key: &str,
        read: impl FnOnce(&Field<'f>) -> Result<T>,
    ) -> Option<(Field<'f>, T)> {
        let field = holder.get(key)?;
        let value = read(&field).map_err(|problem| self.context.warn(problem));
        Some((field, value.ok()?))
    }

    fn group<'f>(&mut self, holder: &Field<'f>, key: &str, known: &[&str]) -> Option<Field<'f>> {
        let group = holder.get(key)?;
        self.check_keys(&group, known);
        Some(group)
    }

    fn check_keys(&mut self, object: &Field<'_>, known: &[&str]) {
        let problems = object.entries().err().into_iter();
        for problem in problems.chain(object.near_misses(known)) {
            self.context.warn(problem);
        }
    }
}

const LOOSENS: &str = "loosen your governance";

fn count(field: &Field<'_>) -> Result<u32> {
    field.whole_number(1..=u32::MAX)
}

fn mode(field: &Field<'_>) -> Result<GateMode> {
    let modes = GateMode::ALL.map(|mode| (mode.as_str(), mode));
    field.one_of(&modes, "off, coach, governor or strict")
}

fn isolation(field: &Field<'_>) -> Result<WorktreeIsolation> {
    let choices = [
        ("off", WorktreeIsolation::Off),
        ("false", WorktreeIsolation::Off),
        ("risky-only", WorktreeIsolation::RiskyOnly),
        ("risky_only", WorktreeIsolation::RiskyOnly),
        ("always", WorktreeIsolation::Always),
    ];
    field.one_of(&choices, "off, risky-only or always")
}

fn persistence(field: &Field<'_>) -> Result<Persistence> {
    let (is_on, path) = if field.is_object() {
        let enabled = field.get("enabled").map(|it| it.flag()).transpose()?;
        let path = field.get("path").map(|it| it.text()).transpose()?;
        (enabled.unwrap_or(true), path.unwrap_or_default().trim())
    } else {
        let invalid = |_| field.invalid("true, false or an object with a `path`");
        (field.flag().map_err(invalid)?, "")
    };
    Ok(match (is_on, path) {
        (false, _) => Persistence::Memory,
        (true, "") => Persistence::Store,
        (true, path) => Persistence::File(path.to_owned()),
    })
}
