//! Model APIs as mia engines: OpenAI-compatible, Anthropic and Gemini.
