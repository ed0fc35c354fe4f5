//! MCP servers as mia tools.
