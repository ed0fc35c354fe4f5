//! Lazy resources, ordered shutdown, events, stores and child processes for mia.
