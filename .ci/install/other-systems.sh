#!/usr/bin/env bash
# Installs a Rust toolchain that has the standard libraries of Windows and macOS.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

if [[ ! -x "$peers/cross/bin/cargo" ]]; then
    micromamba create --yes --quiet --prefix "$peers/cross" --channel conda-forge --no-deps \
        rust{,-std-{x86_64-unknown-linux-gnu,x86_64-pc-windows-msvc,aarch64-apple-darwin}}=1.96.0
fi
