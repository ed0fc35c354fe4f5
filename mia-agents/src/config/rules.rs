//! Turns every spelling of a permission block into rules. Whatever is unclear is an error, since
//! a rule that is passed over could be the one that denies.

use std::path::Path;

use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Policy, Rule};

use super::document::{Kind, same_key};
use super::slips::{self, misspelt_permissions};
use super::{Document, Field, keys, tool_lists};
use crate::agent::builtin::QUALIFIERS;

pub(super) const MAX_RULES: usize = 10_000;
const MAX_NAME_BYTES: usize = 256;

const ACTIONS: [(&str, Action); 3] = [
    ("allow", Action::Allow),
    ("ask", Action::Ask),
    ("deny", Action::Deny),
];
const AN_ACTION: &str = "allow, ask or deny";

impl Field<'_> {
    /// Reads a permission block: one action, an object of permissions, or a list of rules.
    pub fn rules(&self) -> Result<Vec<Rule>> {
        if self.is_list() {
            return self.items().iter().map(listed_rule).collect();
        }
        if !self.is_object() {
            return Ok(vec![rule("*", "*", self)?]);
        }
        if let Some(lists) = by_action(self) {
            return tool_lists::rules_by_action(&lists);
        }
        let mut rules = Vec::new();
        for (permission, field) in self.entries()? {
            rules.extend(rules_for(permission, &field)?);
        }
        Ok(rules)
    }
}

/// Reads a host's ceiling from a JSONC or YAML file: a permission block, bare or under
/// `permission` or `permissions`. What it does not mention stays unbounded.
pub fn read_ceiling(path: impl AsRef<Path>) -> Result<Policy> {
    let document = Document::read(path)?;
    let root = document.root();
    let is_config = !root
        .get_all(&["permission", "permissions", "$schema"])
        .is_empty();
    let mut doubts = document.warnings().to_vec();
    let rules = if is_config {
        let known = ["permission", "permissions", "tools", "$schema", "$comment"];
        let stray = root
            .entries()?
            .into_iter()
            .find(|(key, _)| !keys::is_one_of(key, &known));
        let note = "has no place in a ceiling, which holds only `permission` or `permissions`";
        doubts.extend(stray.map(|(_, field)| field.error(names::config::INVALID_FIELD, note)));
        own_rules(&root, &mut doubts)?
    } else {
        doubts.extend(root.near_misses(&["permission"]));
        doubts.extend(misspelt_permissions(&root));
        root.rules()?
    };
    // No one reads warnings here, and a ceiling with a slip in it would not hold.
    doubts.extend(unfilled(&rules));
    doubts
        .into_iter()
        .next()
        .map_or_else(|| Ok(Policy::ceiling(rules)), Err)
}

fn unfilled(rules: &[Rule]) -> Option<NamedError> {
    let rule = (rules.iter())
        .find(|rule| rule.pattern.contains("{env:") || rule.pattern.contains("{file:"))?;
    let message = format!("{rule}: placeholders are not filled in a ceiling; write the value out");
    Some(NamedError::new(names::config::INVALID_FIELD, message))
}

/// The rules of a config's top level or of an agent's entry: `tools`, then `permission(s)`.
pub(super) fn own_rules(holder: &Field<'_>, warnings: &mut Vec<NamedError>) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for tools in holder
        .get_all(&["tools"])
        .iter()
        .filter(|tools| tools.is_object())
    {
        warnings.extend(misspelt_permissions(tools));
        for (tool, field) in tools.entries()? {
            match field.flag() {
                Ok(true) => rules.push(placed(Rule::allow(named(tool, &field)?, "*"), &field)),
                Ok(false) => rules.push(placed(Rule::deny(named(tool, &field)?, "*"), &field)),
                Err(error) => rules.extend(rules_for(tool, &field).map_err(|_| error)?),
            }
        }
    }
    for block in holder.get_all(&["permission", "permissions"]) {
        warnings.extend(misspelt_permissions(&block));
        let stated = block.rules()?;
        warnings.extend(stated.iter().filter_map(slips::foreign_syntax));
        rules.extend(stated);
    }
    match rules.len() {
        0..=MAX_RULES => Ok(rules),
        count => Err(holder.error(names::config::INVALID_FIELD, &too_many(count))),
    }
}

pub(super) fn too_many(count: usize) -> String {
    format!("has {count} rules, and the limit is 10,000: merge some with wildcards")
}

/// The `tool.use` statements of OpenCode 2's `policies`, which no agent's rules can lift.
pub(super) fn tool_policies(root: &Field<'_>) -> Result<Vec<Rule>> {
    let statements = statements(root, &["tool.use", "permission"])?;
    let rule = |(resource, action, field): (&str, Action, Field<'_>)| {
        let (permission, pattern) = resource.split_once(':').unwrap_or((resource, "*"));
        Ok(placed(
            Rule::new(named(permission, &field)?, pattern, action),
            &field,
        ))
    };
    statements.into_iter().map(rule).collect()
}

/// The resource and effect of each statement in `policies` that is about one of `actions`.
pub(super) fn statements<'a>(
    root: &Field<'a>,
    actions: &[&str],
) -> Result<Vec<(&'a str, Action, Field<'a>)>> {
    let older = root.get("experimental").and_then(|it| it.get("policies"));
    let lists = older
        .into_iter()
        .chain(root.get("policies"))
        .filter(Field::is_list);
    let mut found = Vec::new();
    for statement in lists.flat_map(|list| list.items()) {
        let about = statement
            .get("action")
            .and_then(|action| action.text().ok());
        if about.is_some_and(|about| actions.contains(&about)) {
            let required = |key| {
                statement
                    .get(key)
                    .ok_or_else(|| statement.invalid("{action, resource, effect}"))
            };
            found.push((
                required("resource")?.text()?,
                action(&required("effect")?)?,
                statement,
            ));
        }
    }
    Ok(found)
}

fn rules_for(permission: &str, field: &Field<'_>) -> Result<Vec<Rule>> {
    let permission = named(permission, field)?;
    if let Kind::Bool(allowed) = field.node.kind {
        let action = if allowed { Action::Allow } else { Action::Deny };
        return Ok(vec![placed(Rule::new(permission, "*", action), field)]);
    }
    if !field.is_object() {
        return Ok(vec![rule(permission, "*", field)?]);
    }
    let Some(lists) = by_action(field) else {
        let entries = field.entries()?;
        return entries
            .iter()
            .map(|(pattern, field)| rule(permission, pattern, field))
            .collect();
    };
    // A list of what is allowed implies that the rest is not.
    let is_allow_list = lists.iter().any(|(action, _)| *action == Action::Allow);
    let mut rules =
        Vec::from_iter(is_allow_list.then(|| placed(Rule::ask(permission, "*"), field)));
    for (action, list) in lists {
        for item in list.items() {
            rules.push(placed(Rule::new(permission, item.text()?, action), &item));
        }
    }
    Ok(rules)
}

/// The lists of `{"allow": [...], "deny": [...]}`, the strictest last.
fn by_action<'a>(field: &Field<'a>) -> Option<Vec<(Action, Field<'a>)>> {
    let list = |(key, field): (&str, Field<'a>)| {
        Some((key.parse().ok()?, field)).filter(|(_, it)| it.is_list())
    };
    let mut lists: Vec<_> = field
        .entries()
        .ok()?
        .into_iter()
        .map(list)
        .collect::<Option<_>>()?;
    lists.sort_by_key(|(action, _)| *action);
    Some(lists)
}

fn listed_rule(item: &Field<'_>) -> Result<Rule> {
    const A_RULE: &str = "a rule: {permission, pattern, action} or {action, resource, effect}";
    let [permission, pattern, outcome] = match item.get("effect") {
        Some(_) => ["action", "resource", "effect"],
        None => ["permission", "pattern", "action"],
    };
    let known = [
        permission,
        pattern,
        outcome,
        "reason",
        "description",
        "comment",
        "$comment",
    ];
    let entries = item.entries().map_err(|_| item.invalid(A_RULE))?;
    if let Some((_, stray)) = entries
        .iter()
        .find(|(key, _)| !keys::is_one_of(key, &known))
    {
        return Err(stray.error(
            names::config::INVALID_FIELD,
            &format!("is no part of {A_RULE}"),
        ));
    }
    let required = |key| {
        item.get_all(&[key])
            .pop()
            .ok_or_else(|| item.invalid(A_RULE))
    };
    let permission = named(required(permission)?.text()?, item)?;
    // Only a pattern that is left out means everything: an empty one is a slip.
    let written = entries
        .iter()
        .find(|(key, _)| keys::is_one_of(key, &[pattern]));
    let pattern = written.map_or(Ok("*"), |(_, field)| field.text())?;
    let mut rule = placed(
        Rule::new(permission, pattern, action(&required(outcome)?)?),
        item,
    );
    rule.reason = item
        .get("reason")
        .map(|it| it.text().map(str::to_owned))
        .transpose()?;
    Ok(rule)
}

fn rule(permission: &str, pattern: &str, field: &Field<'_>) -> Result<Rule> {
    Ok(placed(
        Rule::new(permission, pattern, action(field)?),
        field,
    ))
}

fn action(field: &Field<'_>) -> Result<Action> {
    match field.node.kind {
        Kind::Withheld => Ok(Action::Ask),
        _ => field.one_of(&ACTIONS, AN_ACTION),
    }
}

pub(super) fn named<'n>(permission: &'n str, field: &Field<'_>) -> Result<&'n str> {
    match permission.trim() {
        "" => Err(field.error(
            names::config::INVALID_FIELD,
            "names no permission: write `*` for all",
        )),
        name if name.len() > MAX_NAME_BYTES => Err(field.error(
            names::config::INVALID_FIELD,
            "has a name past the limit of 256 bytes",
        )),
        // No tool is called `externalDirectory`, so any spelling of these means them.
        name => Ok(QUALIFIERS
            .into_iter()
            .find(|it| same_key(it, name))
            .unwrap_or(name)),
    }
}

pub(super) fn placed(mut rule: Rule, field: &Field<'_>) -> Rule {
    rule.pattern = as_meant(&rule.permission, rule.pattern);
    rule.with_source(field.source())
}

/// A command copied from a web page may have no-break spaces, and would then never match.
pub(crate) fn as_meant(permission: &str, pattern: String) -> String {
    match pattern.contains('\u{a0}') && keys::is_one_of(permission, &["bash", "shell"]) {
        true => pattern.replace('\u{a0}', " "),
        false => pattern,
    }
}
