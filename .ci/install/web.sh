#!/usr/bin/env bash
# Installs what checks the web page and the HTTP API: the linters, a browser's driver and schemathesis.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
web="$peers/web"

if [[ ! -e "$web/.ready-1" ]]; then
    mkdir -p "$web"
    npm install --silent --no-audit --no-fund --prefix "$web" \
        playwright-core@1.66.1 axe-core@4.14.1 eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 typescript@7.1.2
    python3 -m venv "$web/python"
    "$web/python/bin/pip" install --quiet schemathesis==4.32.5
    touch "$web/.ready-1"
fi

# This one sees to Chromium.
"$(dirname "$0")/mermaid.sh"
