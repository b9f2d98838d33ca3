#!/bin/sh
# `ray start` with its token on, and without its usage reports and its requests to cloud metadata
# addresses. It takes the arguments of `ray start`.
set -eu
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN_PATH="${RAY_AUTH_TOKEN_PATH:-$HOME/.ray/auth_token}"
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
# Ray asks where it runs unless its home holds this file, which has no place in your own home.
export PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}" HOME="$HOME/.cache/wann/ray-home"
mkdir -p "$HOME"
echo '{}' > "$HOME/ray_bootstrap_config.yaml"
exec ray start --resources '{"TPU": 0}' "$@"
