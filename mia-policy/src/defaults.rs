//! The rules that every agent starts from.

use crate::request::{EDIT, EXTERNAL_DIRECTORY, READ};
use crate::{Rule, Source};

const SECRETS: [&str; 4] = ["*.env", "*.env.*", "*.key", "*.pem"];

/// Whoever changes one of these changes what agents may do, or what git runs. `**/` also matches at
/// the root. A folder is listed by itself too, or it could be replaced whole.
const PROTECTED: [&str; 16] = [
    "**/mia-code.json",
    "**/mia-code.jsonc",
    "**/.mia-code",
    "**/.mia-code/*",
    "**/opencode.json",
    "**/opencode.jsonc",
    "**/.opencode",
    "**/.opencode/*",
    "~/.config/mia-code/*",
    "~/.config/opencode/*",
    "**/.git",
    "**/.git/config",
    "**/.git/hooks",
    "**/.git/hooks/*",
    "**/.git/modules/*/config",
    "**/.git/modules/*/hooks/*",
];

pub(crate) fn rules(also_protected: &[String]) -> Vec<Rule> {
    let mut rules = vec![
        Rule::allow("*", "*"),
        Rule::ask(EXTERNAL_DIRECTORY, "*").with_reason("it is outside the project"),
        Rule::ask("doom_loop", "*").with_reason("the same call keeps being repeated"),
    ];
    rules.extend(SECRETS.map(|name| Rule::ask(READ, name).with_reason("it may hold secrets")));
    rules.push(Rule::allow(READ, "*.env.example"));
    let also_protected = also_protected.iter().map(String::as_str);
    rules.extend(PROTECTED.into_iter().chain(also_protected).map(|path| {
        Rule::ask(EDIT, path).with_reason("it controls what agents may do, or what git runs")
    }));
    let built_in = |rule: Rule| rule.with_source(Source::BuiltIn);
    rules.into_iter().map(built_in).collect()
}
