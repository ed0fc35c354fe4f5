#!/usr/bin/env bash
# The terminal that the chat's live tests type into.
set -euo pipefail

if ! command -v tmux >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends tmux
fi
