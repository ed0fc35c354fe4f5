//! The keys that mia reads. A test holds these lists and the JSON Schema together.

use super::document::same_key;

pub(super) const TOP: [&str; 22] = [
    "$schema",
    "agent",
    "default_agent",
    "disabled_providers",
    "enabled_providers",
    "executor",
    "instructions",
    "maxMessages",
    "maxParallel",
    "mcp",
    "mode",
    "model",
    "permission",
    "permissionGuard",
    "plugin",
    "policies",
    "provider",
    "sandbox",
    "skills",
    "small_model",
    "store",
    "tools",
];

/// OpenCode 2's spellings of top-level keys.
pub(super) const TOP_PLURALS: [(&str, &str); 4] = [
    ("agents", "agent"),
    ("permissions", "permission"),
    ("plugins", "plugin"),
    ("providers", "provider"),
];

pub(super) const AGENT: [&str; 25] = [
    "allowedTools",
    "blockedTools",
    "color",
    "description",
    "disable",
    "disabled",
    "disallowedTools",
    "hidden",
    "maxSteps",
    "maxTurns",
    "mode",
    "model",
    "name",
    "options",
    "permission",
    "permissionMode",
    "permissions",
    "prompt",
    "readonly",
    "steps",
    "system",
    "temperature",
    "tools",
    "topP",
    "variant",
];

/// Keys that people put in an agent's entry as notes, or for other programs. Any other unknown key
/// is an option for the provider.
pub(super) const AGENT_NOTES: [&str; 19] = [
    "$comment",
    "$schema",
    "author",
    "category",
    "comment",
    "dependencies",
    "hooks",
    "id",
    "key",
    "license",
    "mcpServers",
    "mcps",
    "memory",
    "request",
    "skills",
    "tags",
    "title",
    "type",
    "version",
];

/// Real provider options that are one letter away from a key of ours.
pub(super) const AGENT_LOOKALIKES: [&str; 5] = ["topK", "top_k", "top_a", "stop", "stops"];

pub(super) const PERMISSIONS: [&str; 15] = [
    "bash",
    "doom_loop",
    "edit",
    "external_directory",
    "glob",
    "grep",
    "list",
    "question",
    "read",
    "shell",
    "skill",
    "task",
    "webfetch",
    "websearch",
    "write",
];

pub(super) fn is_one_of(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|known| same_key(known, key))
}

/// Our spelling of a top-level key, if we read it.
pub(super) fn top_level(key: &str) -> Option<&'static str> {
    let spellings = TOP.iter().map(|key| (*key, *key)).chain(TOP_PLURALS);
    let mut found = spellings.filter(|(spelling, _)| same_key(spelling, key));
    found.next().map(|(_, ours)| ours)
}

/// Whether an untrusted project's value at `path` counts at all. Providers and MCP servers are held
/// back whole, and need no report for each placeholder in them.
pub(super) fn is_used_in_part(path: &str) -> bool {
    let top = path.split('.').next().and_then(top_level);
    top.is_some_and(|key| !["provider", "mcp", "plugin"].contains(&key))
}

/// Whether a variable, header or field with this name is likely to hold a secret.
pub(super) fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let ends = [
        "key",
        "token",
        "secret",
        "password",
        "passwd",
        "authorization",
        "cookie",
        "_pat",
        "auth",
    ];
    ends.iter().any(|end| name.ends_with(end))
}
