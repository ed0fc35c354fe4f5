#!/usr/bin/env bash
# Installs Mermaid, and checks for the Chromium in which the slow tests draw plans and reports.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
mermaid="$peers/mermaid"

if [[ ! -e "$mermaid/mermaid.min.js" ]]; then
    mkdir -p "$mermaid"
    # The bundle holds all that Mermaid needs, so its dependencies are not installed.
    archive="$(npm pack --silent --pack-destination "$mermaid" mermaid@13.0.0)"
    tar -xzf "$mermaid/$archive" -C "$mermaid" --strip-components=2 package/dist/mermaid.min.js
    rm "$mermaid/$archive"
fi

if ! command -v chromium >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi
