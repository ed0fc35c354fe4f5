//! Runs mia plans as Temporal workflows.
