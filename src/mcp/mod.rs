//! The MCP server: translation only.
