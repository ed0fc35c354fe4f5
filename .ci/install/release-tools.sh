#!/usr/bin/env bash
# Installs cargo-deny and cargo-public-api.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

if [[ ! -x "$peers/deny/bin/cargo-deny" ]]; then
    micromamba create --yes --quiet --prefix "$peers/deny" --channel conda-forge cargo-deny=0.19.0
fi
if [[ ! -x "$peers/public-api/bin/cargo-public-api" ]]; then
    # Unoptimised: it builds in a third of the time, and reads a crate in a second either way.
    (cd / && env -u CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false \
        cargo install --quiet --debug --locked --root "$peers/public-api" cargo-public-api@0.52.0)
fi
