#!/usr/bin/env bash
# Installs the reference MCP servers.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
version=2026.8.31

if [[ ! -e "$peers/mcp/.ready-$version" ]]; then
    mkdir -p "$peers/mcp"
    npm install --silent --no-audit --no-fund --prefix "$peers/mcp" \
        "@modelcontextprotocol/server-everything@$version" "@modelcontextprotocol/server-filesystem@$version"
    touch "$peers/mcp/.ready-$version"
fi
