#!/usr/bin/env bash
# Installs the claude and gemini programs that the live tests of mia-cli-engines drive.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
packages=(@anthropic-ai/claude-code@2.1.358 @google/gemini-cli@0.72.0)
clis="$peers/clis"

if [[ "$(cat "$clis/.ready" 2>/dev/null)" != "${packages[*]}" ]]; then
    rm -rf "$clis"
    mkdir -p "$clis"
    npm install --silent --no-audit --no-fund --prefix "$clis" "${packages[@]}"
    # Tests run with a short PATH, on which this machine's node may not be.
    ln -s "$(command -v node)" "$clis/node_modules/.bin/node"
    echo "${packages[*]}" >"$clis/.ready"
fi
