#!/bin/bash
#SBATCH --nodes=4 --exclusive --time=04:00:00 --signal=B:TERM@60
# sbatch slurm.sh FOLDER CONFIG [FLAGS], from a folder that holds ray-start.sh. The nodes share your
# home, and with it the token. The signal makes the driver checkpoint before the time is up, and
# the same command goes on with the run.
set -eu
out=$1
shift
# The host's name may stand for a loopback address, which the other nodes cannot reach.
addresses="$(hostname --ip-address || true) $(hostname --all-ip-addresses || true)"
address="$(tr ' ' '\n' <<<"$addresses" | grep -E '^[0-9.]+$' | grep -m 1 -v '^127\.')" ||
    { echo "this node has no address but loopback" >&2; exit 1; }
head="$address:6379"
export RAY_AUTH_MODE=token
(umask 077 && ray get-auth-token --generate >/dev/null)
trap 'kill $(jobs -p); wait' EXIT
./ray-start.sh --head --node-ip-address "$address" --port 6379 --include-dashboard false --block &
until timeout 10 ray health-check --address "$head" 2>/dev/null; do
    kill -0 $!
    sleep 1
done
others=$((SLURM_JOB_NUM_NODES - 1))
if [ "$others" -gt 0 ]; then
    srun --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" \
        ./ray-start.sh --address "$head" --block &
fi
if [ -e "$out/checkpoint.json" ]; then
    wann resume "$out" --address "$head" &
else
    wann search "$@" --address "$head" --out "$out" &
fi
driver=$!
trap 'kill $driver; wait $driver' TERM
wait $driver
