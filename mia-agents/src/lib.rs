//! Agents, configuration, sessions and the engine, tool and hook traits of mia.
