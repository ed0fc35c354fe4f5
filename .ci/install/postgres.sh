#!/usr/bin/env bash
# Installs Debian's PostgreSQL. Only its programs are used: each test starts a server of its own.
set -euo pipefail
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/../common.sh"

newest() {
    { compgen -G '/usr/lib/postgresql/*/bin/initdb' || true; } | sort --version-sort | tail -n 1
}

if [[ -z "$(newest)" ]] || ! command -v openssl >/dev/null; then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [[ "$EUID" == 0 ]] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends postgresql openssl >/dev/null
fi
initdb="$(newest)"
ln -sfn "${initdb%/bin/initdb}" "$peers/postgres"
