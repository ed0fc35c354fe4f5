//! Structured, service-tagged logging on tracing.
