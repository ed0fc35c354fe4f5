#!/usr/bin/env bash
# Installs Temporal's CLI, whose development server the live and slow tests start on loopback.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"
temporal="$peers/temporal"

if [[ ! -x "$temporal/bin/temporal" ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install Temporal's CLI; or put that at $temporal/bin/temporal" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$temporal" --channel conda-forge temporalio-cli=1.7.0
fi
