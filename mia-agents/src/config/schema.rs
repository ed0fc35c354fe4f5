//! The shape of `mia-code.json`, from which its JSON Schema is generated. The loader reads more
//! spellings than these, and reads them by hand so that it can point at lines.

#![expect(dead_code, reason = "these types are described, never built")]

use std::collections::BTreeMap;
use std::sync::Arc;

use mia_policy::Action;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::{Extension, SandboxMode};
use crate::agent::{Mode, ModelRef};

pub(super) fn generate(extensions: &[Arc<dyn Extension>]) -> Value {
    // Draft 7 is the one that editors understand best.
    let mut generator = SchemaSettings::draft07().into_generator();
    let further = extensions.iter().flat_map(|it| it.schema(&mut generator));
    let further: Vec<_> = further.collect();
    let mut schema = generator.into_root_schema_for::<ConfigFile>();
    if let Some(Value::Object(keys)) = schema.get_mut("properties") {
        keys.extend((further.into_iter()).map(|(key, it)| (key.to_owned(), it.to_value())));
    }
    schema.insert("allowComments".into(), true.into());
    schema.insert("allowTrailingCommas".into(), true.into());
    schema.to_value()
}

/// The configuration of mia. Keys that are not listed are left for extensions.
#[derive(JsonSchema)]
#[schemars(title = "mia-code.json")]
struct ConfigFile {
    /// Where an editor finds this schema.
    #[schemars(rename = "$schema")]
    schema: Option<String>,
    /// The model of agents that name none, or a list in fallback order.
    model: Option<Models>,
    /// The model for quick jobs. `explore` uses it.
    small_model: Option<Models>,
    /// The agent that a session starts with. It must be primary, and not hidden.
    default_agent: Option<String>,
    /// The agent that runs a plan's tasks.
    executor: Option<String>,
    /// Agents by key. An entry for an existing agent changes only the fields that it sets.
    agent: Option<BTreeMap<String, AgentEntry>>,
    /// The same as `agent`.
    agents: Option<BTreeMap<String, AgentEntry>>,
    /// Primary agents by key: an older spelling.
    mode: Option<BTreeMap<String, AgentEntry>>,
    /// Rules for every agent. The last match wins.
    permission: Option<Permissions>,
    /// The same as `permission`.
    permissions: Option<Permissions>,
    /// Tools to allow or deny: an older spelling, read before `permission`.
    tools: Option<BTreeMap<String, bool>>,
    /// Denials that no agent's rules can lift.
    policies: Option<Vec<Statement>>,
    /// Whether destructive commands ask although a rule allows them. On by default.
    #[schemars(rename = "permissionGuard")]
    permission_guard: Option<bool>,
    /// How shell commands are confined.
    sandbox: Option<Sandbox>,
    /// Providers by id.
    provider: Option<BTreeMap<String, Provider>>,
    /// Providers that are not to be used.
    disabled_providers: Option<Vec<String>>,
    /// The only providers that are to be used.
    enabled_providers: Option<Vec<String>>,
    /// MCP servers by name.
    mcp: Option<BTreeMap<String, Server>>,
    /// Files and globs that are appended to every system prompt.
    instructions: Option<Vec<String>>,
    /// Where else skills are found.
    skills: Option<Skills>,
    /// Names that switch on an extension's agents. No package is run.
    plugin: Option<Vec<Value>>,
    /// The most tasks that run at once.
    #[schemars(rename = "maxParallel", range(min = 1))]
    max_parallel: Option<u32>,
    /// The most messages in a request before old ones are pruned. 80 by default.
    #[schemars(rename = "maxMessages", range(min = 1))]
    max_messages: Option<u32>,
    /// Where sessions and runs are kept: `memory`, a folder, or a database's address.
    store: Option<String>,
}

/// An agent. Keys that are not listed are options for the provider.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct AgentEntry {
    /// The name that lists show.
    name: Option<String>,
    /// What the agent is for.
    description: Option<String>,
    /// Who the agent works for.
    mode: Option<Mode>,
    /// Its model, or a list in fallback order.
    model: Option<Models>,
    /// The system prompt's template, or `@path` for a file.
    prompt: Option<String>,
    /// Its own rules, which come after the top-level ones.
    permission: Option<Permissions>,
    /// The same as `permission`.
    permissions: Option<Permissions>,
    /// Tools to allow or deny, or a list of the only tools that it may use.
    tools: Option<Tools>,
    /// The sampling temperature.
    #[schemars(range(min = 0, max = 2))]
    temperature: Option<f64>,
    /// Nucleus sampling.
    #[schemars(range(min = 0, max = 1))]
    top_p: Option<f64>,
    /// The model's variant, such as a reasoning effort.
    variant: Option<String>,
    /// The most model calls in a turn. 100 by default.
    #[schemars(range(min = 1))]
    steps: Option<u32>,
    /// Leaves the agent out of lists.
    hidden: Option<bool>,
    /// Removes the agent.
    disable: Option<bool>,
    /// The colour that a frontend may show it in.
    color: Option<String>,
    /// Options for the provider.
    options: Option<Map<String, Value>>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Tools {
    Switches(BTreeMap<String, bool>),
    List(Vec<String>),
    Line(String),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Models {
    One(Model),
    Fallbacks(Vec<Model>),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Model {
    Text(ModelRef),
    Parts {
        #[schemars(rename = "providerID")]
        provider: String,
        #[schemars(rename = "modelID")]
        model: String,
        variant: Option<String>,
    },
}

/// One action for everything, an object of permissions, or a list of rules.
#[derive(JsonSchema)]
#[schemars(untagged)]
enum Permissions {
    All(Action),
    ByPermission(BTreeMap<String, Patterns>),
    Rules(Vec<RuleEntry>),
}

/// One action for every subject, or an action for each pattern.
#[derive(JsonSchema)]
#[schemars(untagged)]
enum Patterns {
    All(Action),
    ByPattern(BTreeMap<String, Action>),
}

#[derive(JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
enum RuleEntry {
    Rule {
        /// `read`, `edit`, `bash`, a tool's name, or a wildcard over those.
        permission: String,
        /// A wildcard over the subject. `*` by default.
        pattern: Option<String>,
        action: Action,
        /// Why, in words that are passed on to the model.
        reason: Option<String>,
    },
    OpenCode {
        action: String,
        resource: Option<String>,
        effect: Action,
    },
}

#[derive(JsonSchema)]
struct Statement {
    /// `tool.use` or `provider.use`.
    action: String,
    /// A wildcard over `permission:subject`, or over provider ids.
    resource: String,
    effect: Action,
}

#[derive(JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
enum Sandbox {
    Mode(SandboxMode),
    Full {
        mode: Option<SandboxMode>,
        /// Further folders that commands may write to, from the project's root.
        folders: Option<Vec<String>>,
    },
}

#[derive(JsonSchema)]
struct Skills {
    /// Folders of skills.
    paths: Option<Vec<String>>,
}

#[derive(JsonSchema)]
struct Provider {
    /// The wire format: `@ai-sdk/openai-compatible` (the default), `@ai-sdk/anthropic` or `@ai-sdk/google`.
    npm: Option<String>,
    /// The environment variables that may hold the key.
    env: Option<Vec<String>>,
    options: Option<ProviderOptions>,
    /// Models by the name that agents use.
    models: Option<BTreeMap<String, ProviderModel>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct ProviderOptions {
    /// The address, with the version: `http://127.0.0.1:8080/v1`.
    #[schemars(rename = "baseURL")]
    base_url: Option<String>,
    /// The key. Write `{env:NAME}` or `{file:path}` to keep it out of the file.
    api_key: Option<String>,
    /// Headers for every request.
    headers: Option<BTreeMap<String, String>>,
    /// How long the provider may stay silent, in milliseconds.
    timeout: Option<u32>,
}

#[derive(JsonSchema)]
struct ProviderModel {
    /// The id to send to the provider, if it is not the key.
    id: Option<String>,
    limit: Option<Limit>,
    cost: Option<Cost>,
    /// Options for the provider.
    options: Option<Map<String, Value>>,
    /// Further options for each variant.
    variants: Option<Map<String, Value>>,
}

/// Sizes in tokens.
#[derive(JsonSchema)]
struct Limit {
    context: Option<u32>,
    output: Option<u32>,
}

/// Prices in US dollars for a million tokens.
#[derive(JsonSchema)]
struct Cost {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

/// A server needs a `command` or a `url`, from this layer or an earlier one.
#[derive(JsonSchema)]
struct Server {
    /// `local` or `remote`.
    r#type: Option<String>,
    /// The program and its arguments.
    command: Option<Vec<String>>,
    /// Variables to add to the program's environment.
    environment: Option<BTreeMap<String, String>>,
    /// Where the program runs, from the project's root.
    cwd: Option<String>,
    /// The server's address.
    url: Option<String>,
    /// Headers for every request.
    headers: Option<BTreeMap<String, String>>,
    /// On by default.
    enabled: Option<bool>,
    /// How long a request may take, in milliseconds.
    timeout: Option<u32>,
}

#[cfg(test)]
mod tests {
    use super::super::keys;

    #[test]
    fn the_schema_and_the_loader_know_the_same_keys() {
        let schema = super::generate(&[]);
        let top = schema["properties"].as_object().unwrap();
        for key in keys::TOP {
            assert!(top.contains_key(key), "the schema lacks {key}");
        }
        for key in top.keys() {
            assert!(keys::top_level(key).is_some(), "the loader lacks {key}");
        }
        let agent = &schema["definitions"]["AgentEntry"]["properties"];
        for key in agent.as_object().unwrap().keys() {
            assert!(
                keys::AGENT.contains(&key.as_str()),
                "the loader lacks {key}"
            );
        }
    }
}
