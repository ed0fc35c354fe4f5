//! Lists of tools as Claude Code writes them: `Read, Grep, Bash(git diff:*)`.

use mia_errors::Result;
use mia_policy::{Action, Rule};

use super::Field;
use super::rules::{named, placed};
use crate::agent::builtin::QUALIFIERS;

const MAX_ENTRIES: usize = 1000;

/// The limits that an agent's `tools` list, `disallowedTools`, `permissionMode` and `readonly` set.
/// They only restrict: listing `Bash` does not lift a rule that asks about it.
pub(super) fn limits(entry: &Field<'_>) -> Result<Vec<Rule>> {
    let mut limits = Vec::new();
    for list in entry
        .get_all(&["tools", "allowedTools"])
        .iter()
        .filter(|it| !it.is_object())
    {
        // YAML reads `edit:false`, with no space, as text.
        if list
            .text()
            .is_ok_and(|text| text.contains(":true") || text.contains(":false"))
        {
            return Err(list.invalid("written with a space after each colon"));
        }
        let closed = Rule::deny("*", "*").with_reason("it is not among the agent's tools");
        limits.push(placed(closed, list));
        limits.extend(QUALIFIERS.map(|name| placed(Rule::allow(name, "*"), list)));
        limits.extend(listed(list, Action::Allow)?);
    }
    for list in entry.get_all(&["disallowedTools", "blockedTools"]) {
        limits.extend(listed(&list, Action::Deny)?);
    }
    let mode = entry.get("permissionMode");
    if let Some(mode) =
        mode.filter(|mode| mode.text().is_ok_and(|it| it.eq_ignore_ascii_case("plan")))
    {
        limits.push(placed(Rule::deny("edit", "*"), &mode));
    }
    for field in entry.get_all(&["readonly"]) {
        if field.flag()? {
            let rules = [Rule::deny("edit", "*"), Rule::ask("bash", "*")];
            limits.extend(rules.map(|rule| placed(rule, &field)));
        }
    }
    Ok(limits)
}

/// The rules of `{"allow": ["Read"], "deny": ["Bash(rm:*)"]}`.
pub(super) fn rules_by_action(lists: &[(Action, Field<'_>)]) -> Result<Vec<Rule>> {
    let rules = lists.iter().map(|(action, list)| listed(list, *action));
    Ok(rules.collect::<Result<Vec<_>>>()?.concat())
}

fn listed(list: &Field<'_>, action: Action) -> Result<Vec<Rule>> {
    const EXPECTED: &str = "tool names, such as `Read, Grep, Bash(git diff:*)`";
    let mut rules = Vec::new();
    for item in list.items() {
        let text = item.text().map_err(|_| item.invalid(EXPECTED))?;
        for entry in split(text) {
            let (tool, pattern) = parse(entry).ok_or_else(|| item.invalid(EXPECTED))?;
            let permission = permission(named(tool, &item)?);
            for pattern in wildcards(&permission, pattern, action) {
                rules.push(placed(Rule::new(&permission, pattern, action), &item));
            }
            if rules.len() > MAX_ENTRIES {
                return Err(list.invalid("a list of at most 1,000 tools"));
            }
        }
    }
    Ok(rules)
}

/// Splits at commas and spaces outside brackets. `bash:rm -rf` is one entry.
fn split(text: &str) -> Vec<&str> {
    if text
        .split('(')
        .next()
        .is_some_and(|head| head.contains(':'))
    {
        return vec![text.trim()];
    }
    let mut depth = 0_usize;
    let parts = text.split(|c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c == ',' || c.is_whitespace())
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn parse(entry: &str) -> Option<(&str, &str)> {
    let (tool, pattern) = match entry.find(['(', ':']) {
        None => (entry, "*"),
        Some(at) if entry[at..].starts_with('(') => {
            (&entry[..at], entry[at + 1..].strip_suffix(')')?)
        }
        Some(at) => (&entry[..at], &entry[at + 1..]),
    };
    let is_name = tool
        .chars()
        .all(|c| c.is_alphanumeric() || "_-*./".contains(c));
    is_name.then_some((tool, pattern.trim()))
}

fn permission(tool: &str) -> String {
    let tool = tool.to_lowercase();
    match (tool.as_str(), tool.strip_prefix("mcp__")) {
        (_, Some(name)) if name.contains("__") => name.replacen("__", "_", 1),
        (_, Some(server)) => format!("{server}_*"),
        ("all", _) => "*".into(),
        ("ls", _) => "list".into(),
        ("agent", _) => "task".into(),
        ("askuserquestion", _) => "question".into(),
        _ => tool,
    }
}

fn wildcards(permission: &str, pattern: &str, action: Action) -> Vec<String> {
    let restricts = action != Action::Allow;
    if let Some(prefix) = pattern.strip_suffix(":*") {
        vec![format!("{prefix} *")]
    } else if let Some(host) = pattern.strip_prefix("domain:") {
        // Whoever forbids a host means it with any scheme and port.
        let (scheme, ends): (_, &[_]) = match restricts {
            true => ("http*", &["", "/*", ":*"]),
            false => ("https", &["", "/*"]),
        };
        let url = |end| format!("{scheme}://{host}{end}");
        ends.iter().map(url).collect()
    } else if permission == "bash" && restricts && !pattern.ends_with('*') {
        // Whoever forbids `rm -rf` means it with arguments too.
        vec![format!("{pattern} *")]
    } else {
        vec![pattern.to_owned()]
    }
}
