//! The providers that need no config.

use std::collections::BTreeMap;

use super::provider::{ProviderConfig, WireFormat};
use crate::agent::ModelRef;

pub(super) struct Known {
    pub id: &'static str,
    pub format: WireFormat,
    pub base_url: Option<&'static str>,
    pub key_variables: &'static [&'static str],
    /// The variable that the provider's own clients take an address from, and the path that they
    /// add to it.
    pub address: Option<(&'static str, &'static str)>,
    /// What is used when a key is found and no model is configured.
    pub model: Option<&'static str>,
}

const fn program(id: &'static str, format: WireFormat) -> Known {
    Known {
        id,
        format,
        base_url: None,
        key_variables: &[],
        address: None,
        model: None,
    }
}

const fn server(id: &'static str, base_url: &'static str) -> Known {
    Known {
        base_url: Some(base_url),
        ..program(id, WireFormat::OpenAi)
    }
}

const fn service(
    id: &'static str,
    base_url: &'static str,
    key_variables: &'static [&'static str],
    model: Option<&'static str>,
) -> Known {
    Known {
        key_variables,
        model,
        ..server(id, base_url)
    }
}

/// In the order in which a key in the environment decides the model.
pub(super) const KNOWN: [Known; 19] = [
    Known {
        format: WireFormat::Anthropic,
        address: Some(("ANTHROPIC_BASE_URL", "/v1")),
        ..service(
            "anthropic",
            "https://api.anthropic.com/v1",
            &["ANTHROPIC_API_KEY"],
            Some("claude-sonnet-5-6"),
        )
    },
    Known {
        address: Some(("OPENAI_BASE_URL", "")),
        ..service(
            "openai",
            "https://api.openai.com/v1",
            &["OPENAI_API_KEY"],
            Some("gpt-5.5"),
        )
    },
    Known {
        format: WireFormat::Gemini,
        address: Some(("GOOGLE_GEMINI_BASE_URL", "/v1beta")),
        ..service(
            "google",
            "https://generativelanguage.googleapis.com/v1beta",
            &[
                "GEMINI_API_KEY",
                "GOOGLE_GENERATIVE_AI_API_KEY",
                "GOOGLE_API_KEY",
            ],
            Some("gemini-flash-latest"),
        )
    },
    service(
        "openrouter",
        "https://openrouter.ai/api/v1",
        &["OPENROUTER_API_KEY"],
        Some("openrouter/auto"),
    ),
    service(
        "deepseek",
        "https://api.deepseek.com",
        &["DEEPSEEK_API_KEY"],
        Some("deepseek-v4-pro"),
    ),
    service(
        "xai",
        "https://api.x.ai/v1",
        &["XAI_API_KEY"],
        Some("grok-4.7"),
    ),
    service(
        "mistral",
        "https://api.mistral.ai/v1",
        &["MISTRAL_API_KEY"],
        Some("mistral-medium-latest"),
    ),
    service(
        "groq",
        "https://api.groq.com/openai/v1",
        &["GROQ_API_KEY"],
        Some("openai/gpt-oss-120b"),
    ),
    service(
        "cerebras",
        "https://api.cerebras.ai/v1",
        &["CEREBRAS_API_KEY"],
        Some("gpt-oss-120b"),
    ),
    service(
        "togetherai",
        "https://api.together.xyz/v1",
        &["TOGETHER_API_KEY"],
        None,
    ),
    service(
        "fireworks-ai",
        "https://api.fireworks.ai/inference/v1",
        &["FIREWORKS_API_KEY"],
        None,
    ),
    service(
        "perplexity",
        "https://api.perplexity.ai",
        &["PERPLEXITY_API_KEY"],
        None,
    ),
    Known {
        address: Some(("OLLAMA_HOST", "/v1")),
        ..server("ollama", "http://127.0.0.1:11434/v1")
    },
    server("llama.cpp", "http://127.0.0.1:8080/v1"),
    server("lmstudio", "http://127.0.0.1:1234/v1"),
    server("vllm", "http://127.0.0.1:8000/v1"),
    program("claude", WireFormat::ClaudeCli),
    program("gemini", WireFormat::GeminiCli),
    program("local", WireFormat::Embedded),
];

/// Keys of services that we reach only through other programs or extensions.
pub(super) const OTHER_KEY_VARIABLES: [&str; 6] = [
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENCODE_API_KEY",
    "TEMPORAL_API_KEY",
];

pub(super) fn model_for_a_key(providers: &BTreeMap<String, ProviderConfig>) -> Option<ModelRef> {
    KNOWN.iter().find_map(|known| {
        providers.get(known.id)?.api_key.as_ref()?;
        Some(ModelRef::new(known.id, known.model?))
    })
}
