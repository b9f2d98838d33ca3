#!/bin/bash
#SBATCH --nodes=4 --exclusive --time=04:00:00 --signal=B:TERM@60
# sbatch slurm.sh FOLDER CONFIG [FLAGS], from a folder that holds ray-start.sh. The nodes share your
# home, and with it the token. The signal makes the driver checkpoint before the time is up, and
# the same command goes on with the run.
set -eu
out=$1
shift
head="$(hostname --ip-address | cut -d ' ' -f 1):6379"
export RAY_AUTH_MODE=token
ray get-auth-token --generate >/dev/null
trap 'kill $(jobs -p); wait' EXIT
./ray-start.sh --head --port 6379 --include-dashboard false --block &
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
