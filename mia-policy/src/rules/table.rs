//! The rules of one permission, and how their layers combine.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::index::Index;
use super::{LayerKind, RuleId, RuleSet, Space, wildcards};
use crate::request::canonical;
use crate::workspace::Anchors;
use crate::{Action, Rule, wildcard_matches};

/// An answer, and the rule that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ruling {
    pub(crate) action: Action,
    pub(crate) rule: Option<RuleId>,
}

impl Ruling {
    const NO_MATCH: Self = Self {
        action: Action::Ask,
        rule: None,
    };

    /// The stricter of the two; `self` on a tie.
    pub(crate) fn or_stricter(self, other: Option<Self>) -> Self {
        other
            .filter(|other| other.action > self.action)
            .unwrap_or(self)
    }
}

#[derive(Debug)]
struct Layer {
    kind: LayerKind,
    /// The last rule with the pattern `*`. No rule before it in the layer can decide.
    catch_all: Option<RuleId>,
    /// The rules after that, in order.
    narrow: Vec<RuleId>,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) anchors: Option<Arc<Anchors>>,
    rules: Arc<[Arc<Rule>]>,
    layers: Vec<Layer>,
    inside: OnceLock<Index>,
    outside: OnceLock<Index>,
    extremes: OnceLock<(Ruling, Option<Ruling>)>,
}

impl Table {
    pub(super) fn new(set: &RuleSet, permission: &str, anchors: Option<Arc<Anchors>>) -> Self {
        let permission = permission.to_lowercase();
        let layers = set.layers.iter().map(|(kind, range)| {
            let mut layer = Layer {
                kind: *kind,
                catch_all: None,
                narrow: Vec::new(),
            };
            for id in range.clone() {
                let rule = &set.rules[id];
                if !wildcard_matches(&canonical(&rule.permission).to_lowercase(), &permission) {
                    continue;
                }
                if rule.is_catch_all() {
                    layer.catch_all = Some(id);
                    layer.narrow.clear();
                } else {
                    layer.narrow.push(id);
                }
            }
            layer
        });
        let has_rules = |layer: &Layer| layer.catch_all.is_some() || !layer.narrow.is_empty();
        Self {
            anchors,
            rules: Arc::clone(&set.rules),
            layers: layers.filter(has_rules).collect(),
            inside: OnceLock::new(),
            outside: OnceLock::new(),
            extremes: OnceLock::new(),
        }
    }

    pub(crate) fn rule(&self, ruling: Ruling) -> Option<&Arc<Rule>> {
        ruling.rule.map(|id| &self.rules[id])
    }

    pub(crate) fn index(&self, space: Space) -> &Index {
        let cell = match space {
            Space::Inside => &self.inside,
            Space::Outside => &self.outside,
        };
        cell.get_or_init(|| {
            let narrow = self.layers.iter().flat_map(|layer| &layer.narrow);
            let patterns = narrow.flat_map(|&id| {
                let forms = wildcards(&self.rules[id].pattern, space, self.anchors.as_deref());
                forms.into_iter().map(move |form| (id, form))
            });
            Index::new(patterns.collect())
        })
    }

    pub(crate) fn judge(&self, subject: &str, space: Space) -> Ruling {
        let index = self.index(space);
        self.resolve(&match &self.anchors {
            Some(anchors) => index.matching(&anchors.fold(subject)),
            None => index.matching(subject),
        })
    }

    /// The ruling on another spelling of a subject, which counts only if a rule singles it out.
    pub(crate) fn restriction(&self, spelling: &str, space: Space) -> Option<Ruling> {
        let ruling = self.judge(spelling, space);
        (self.is_narrow(ruling) && ruling.action > Action::Allow).then_some(ruling)
    }

    pub(crate) fn is_narrow(&self, ruling: Ruling) -> bool {
        self.rule(ruling).is_some_and(|rule| !rule.is_catch_all())
    }

    pub(crate) fn ruling_of(&self, id: RuleId) -> Ruling {
        Ruling {
            action: self.rules[id].action,
            rule: Some(id),
        }
    }

    /// The ruling on a subject that matches exactly these narrow rules, given in order.
    pub(crate) fn resolve(&self, mut matching: &[RuleId]) -> Ruling {
        let ruling_of = |id| self.ruling_of(id);
        let mut ruling = Ruling::NO_MATCH;
        // What a later file's catch-all cannot lift.
        let mut held: Option<Ruling> = None;
        for layer in &self.layers {
            let end = matching.partition_point(|id| Some(id) <= layer.narrow.last());
            let narrow = matching[..end].last().copied().map(ruling_of);
            matching = &matching[end..];
            let Some(own) = narrow.or(layer.catch_all.map(ruling_of)) else {
                continue;
            };
            (ruling, held) = match (layer.kind, narrow) {
                (LayerKind::Limits, _) => {
                    let held = held.map(|held| held.or_stricter(narrow)).or(narrow);
                    (ruling.or_stricter(Some(own)), held)
                }
                (LayerKind::Plain, _) | (_, Some(_)) => (own, narrow),
                (_, None) => {
                    let held = held.filter(|&held| !self.are_in_one_file(held, own));
                    (own.or_stricter(held), held)
                }
            };
        }
        ruling
    }

    /// A file can make several layers, and still means what it says when read alone.
    fn are_in_one_file(&self, a: Ruling, b: Ruling) -> bool {
        let file = |ruling| self.rule(ruling)?.file();
        file(a).is_some_and(|a| Some(a) == file(b))
    }

    /// Small sets of narrow rules that between them give every ruling: whatever a subject matches,
    /// one of these is among its matches and alone resolves the same way. That is so because a
    /// narrow match wipes out all before it, unless it is a limit.
    pub(crate) fn cases(&self) -> Vec<Vec<RuleId>> {
        let mut cases = vec![Vec::new()];
        for layer in &self.layers {
            let earlier = match layer.kind {
                LayerKind::Limits => cases.clone(),
                _ => vec![Vec::new()],
            };
            for case in earlier {
                cases.extend(layer.narrow.iter().map(|&id| [&case[..], &[id]].concat()));
            }
        }
        cases
    }

    /// Whether both have the same patterns and actions in the same layers, spread alike over files.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.outline() == other.outline()
    }

    fn outline(&self) -> Vec<(usize, LayerKind, &str, Action, Option<usize>)> {
        let mut files = HashMap::new();
        let mut outline = Vec::new();
        for (place, layer) in self.layers.iter().enumerate() {
            for &id in layer.catch_all.iter().chain(&layer.narrow) {
                let (rule, next) = (&self.rules[id], files.len());
                let file = rule.file().map(|file| *files.entry(file).or_insert(next));
                outline.push((place, layer.kind, rule.pattern.as_str(), rule.action, file));
            }
        }
        outline
    }

    /// No subject gets a milder ruling than this.
    pub(crate) fn mildest(&self) -> Ruling {
        self.extremes().0
    }

    /// The strictest `ask` or `deny` that some subject may get, the built-in defaults aside.
    pub(crate) fn configured_restriction(&self) -> Option<Ruling> {
        self.extremes().1
    }

    pub(crate) fn is_default(&self, ruling: Ruling) -> bool {
        let mut defaults = self
            .layers
            .iter()
            .filter(|it| it.kind == LayerKind::Defaults);
        ruling.rule.is_some_and(|id| {
            defaults.any(|layer| layer.catch_all == Some(id) || layer.narrow.contains(&id))
        })
    }

    fn extremes(&self) -> (Ruling, Option<Ruling>) {
        *self.extremes.get_or_init(|| {
            let rulings: Vec<_> = self.cases().iter().map(|case| self.resolve(case)).collect();
            let mildest = rulings.iter().min_by_key(|ruling| ruling.action);
            let strictest = rulings
                .iter()
                .filter(|ruling| ruling.action > Action::Allow && !self.is_default(**ruling))
                .max_by_key(|ruling| ruling.action);
            (*mildest.unwrap_or(&Ruling::NO_MATCH), strictest.copied())
        })
    }
}
