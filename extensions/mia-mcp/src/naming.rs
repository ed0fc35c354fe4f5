//! The names that a server's tools get, and whether a policy leaves any of them usable.

use mia_policy::{Action, Policy};

/// The longest tool name that every provider accepts.
const LONGEST_NAME: usize = 64;

/// `server_tool`, in the characters that every provider accepts.
pub(crate) fn tool_name(server: &str, tool: &str) -> String {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || character == '-';
    let whole = server.chars().chain(['_']).chain(tool.chars());
    whole
        .map(|character| if is_safe(character) { character } else { '_' })
        .take(LONGEST_NAME)
        .collect()
}

/// Whether some tool of `server` might not be denied. Its tools are not known before it starts, so
/// this tries one made-up name, and one for each rule that could let a tool of it through.
pub(crate) fn may_use(policy: &Policy, server: &str) -> bool {
    let prefix = tool_name(server, "").to_lowercase();
    let openings = policy.rules().filter(|rule| rule.action != Action::Deny);
    let samples = openings.filter_map(|rule| sample(&prefix, &rule.permission.to_lowercase()));
    samples
        .chain([format!("{prefix}0")])
        .any(|name| !policy.always_denies(&name))
}

/// A name that starts with `prefix` and fits `pattern`, if there is one.
fn sample(prefix: &str, pattern: &str) -> Option<String> {
    let mut rest = pattern;
    for character in prefix.chars() {
        if rest.starts_with('*') {
            break;
        }
        rest = rest.strip_prefix([character, '?'])?;
    }
    Some(format!("{prefix}{}", rest.replace(['*', '?'], "0")))
}

#[cfg(test)]
mod tests {
    use mia_policy::Rule;

    use super::*;

    #[test]
    fn a_server_is_usable_when_any_of_its_tools_could_be() {
        for (rules, usable) in [
            (vec![], true),
            (vec![Rule::deny("*", "*"), Rule::allow("read", "*")], false),
            (vec![Rule::deny("git_hub_*", "*")], false),
            (
                vec![Rule::deny("git_hub*", "*"), Rule::ask("git_hub_get_*", "*")],
                true,
            ),
            (
                vec![Rule::deny("*", "*"), Rule::allow("*_search", "*")],
                true,
            ),
            (
                vec![Rule::allow("git_hub_get", "*"), Rule::deny("*", "*")],
                false,
            ),
            (vec![Rule::deny("git_hub_delete", "*")], true),
        ] {
            assert_eq!(
                may_use(&Policy::ceiling(rules.clone()), "git.hub"),
                usable,
                "{rules:?}"
            );
        }
    }
}
