//! The Prompt Decomposition Engine: plans, planners and a durable parallel executor.
