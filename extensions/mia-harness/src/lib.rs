//! Harness manifests: conversations with several modes, run by mia agents.
