//! Permission policies for agents that understand shell and paths, and can be proven.
