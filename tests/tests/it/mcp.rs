//! `airlock-mcp` as a harness sees it.
