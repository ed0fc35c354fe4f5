#!/usr/bin/env bash
# Installs the official TypeScript client of the Agent Client Protocol.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
version=2.12.1

if [[ ! -e "$peers/acp/.ready-$version" ]]; then
    mkdir -p "$peers/acp"
    npm install --silent --no-audit --no-fund --prefix "$peers/acp" "@agentclientprotocol/sdk@$version"
    touch "$peers/acp/.ready-$version"
fi
