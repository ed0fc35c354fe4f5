//! Rules that load, and most likely do not restrict what their writer meant.

use mia_errors::{NamedError, names};
use mia_policy::{Action, Rule};

use super::document::nearest;
use super::patch::located;
use super::{Field, keys};
use crate::agent::builtin::QUALIFIERS;

pub(super) const STRAY_RULE: &str =
    "looks like a rule, but is not inside `permission`: move it there";

/// Whether an entry outside any permission block would restrict something inside one.
pub(super) fn is_stray_rule(key: &str, field: &Field<'_>) -> bool {
    let restricts = |rules: Vec<Rule>| rules.iter().any(|it| it.action > Action::Allow);
    keys::is_one_of(key, &keys::PERMISSIONS)
        && (field.flag() == Ok(false) || field.rules().is_ok_and(restricts))
}

/// The permission that `name` is most likely a slip for.
pub(crate) fn permission_meant(name: &str) -> Option<&'static str> {
    // Any name may be a tool's, and these are common ones.
    let tools = ["lint", "ask"];
    let is_plain =
        !name.contains(['*', '?']) && !tools.contains(&name) && !keys::is_one_of(name, &QUALIFIERS);
    nearest(name, keys::PERMISSIONS.into_iter())
        .filter(|meant| is_plain && !meant.eq_ignore_ascii_case(name))
}

pub(super) fn misspelt_permissions(block: &Field<'_>) -> Vec<NamedError> {
    let entries = block.entries().unwrap_or_default().into_iter();
    entries
        .filter_map(|(key, field)| Some(field.meant(permission_meant(key)?)))
        .collect()
}

/// A restriction in the pattern language of another program, which is plain text here.
pub(super) fn foreign_syntax(rule: &Rule) -> Option<NamedError> {
    let is_about = |names: &[&str]| keys::is_one_of(&rule.permission, names);
    // `npm run db:*` means what it says: the names of scripts do hold colons.
    let is_command = |start: &&str| {
        !start.contains('*')
            && (!start.contains(' ') || start.starts_with("git ") || start.contains(" -"))
    };
    let has_choices = || {
        let mut groups = rule.pattern.split('{').skip(1);
        groups.any(|rest| rest.split_once('}').is_some_and(|(it, _)| it.contains(',')))
    };
    let advice = match rule.pattern.strip_suffix(":*").filter(is_command) {
        _ if rule.action == Action::Allow => return None,
        Some(start) if is_about(&["bash", "shell"]) => {
            format!("matches only a colon there: did you mean `{start} *`?")
        }
        _ if is_about(&["read", "edit", "write"]) && has_choices() => {
            "takes its braces as plain text: write a rule for each choice".to_owned()
        }
        _ => return None,
    };
    let message = format!("the pattern {:?} {advice}", rule.pattern);
    let warning = NamedError::new(names::config::SUSPICIOUS_KEY, message);
    Some(located(warning, &rule.source))
}
