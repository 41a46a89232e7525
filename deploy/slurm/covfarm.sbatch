#!/bin/bash
# usage: sbatch [SBATCH OPTION...] covfarm.sbatch SUITE [JOB OPTION...]
# Runs one suite in one allocation, with no standing coordinator. Each task is a worker. The nodes
# need covfarm on PATH, and the suite and the build at the same paths. Exits as `covfarm run` does.
#SBATCH --job-name=covfarm
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=4
#SBATCH --no-kill
# Before the time limit, stop and write what has been counted.
#SBATCH --signal=B:TERM@120
set -u

private=$(mktemp -d) || exit 2
trap 'rm -rf "$private"' EXIT

covfarm run --workers 0 --listen :0 --access-out "$private/access" "$@" &
run=$!
trap 'kill "$run"' TERM INT
while [[ ! -e $private/access && -e /proc/$run ]]; do sleep 0.1; done

# srun gives its input to every task, so the credential needs no shared disk. If workers failed,
# the run has two minutes to finish writing, and is then told that none will come.
if [[ -e $private/access ]]; then
    {
        srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --no-kill --kill-on-bad-exit=0 --wait=0 \
            --input=all covfarm worker --access - < "$private/access" ||
            { sleep 120 && kill "$run"; }
    } &
fi

# A signal ends a wait early. The last one gives the run's own exit code.
while [[ -e /proc/$run ]]; do wait "$run"; done
wait "$run"
code=$?
# Slurm would log the workers that are still leaving as cancelled.
timeout 5 tail --pid=$! --sleep-interval=0.1 --follow /dev/null
exit "$code"
