#!/usr/bin/env bash
# Runs one shard of a sweep in each task of a Slurm job array:
#   sbatch --array=1-N --cpus-per-task=C sweep.sbatch ARGUMENTS-OF-SWEEP...
# To run only some of the N shards, give their numbers and say what N is:
#   NYUZI_HSA_SHARDS=N sbatch --array=3,7 --cpus-per-task=C sweep.sbatch ARGUMENTS-OF-SWEEP...
# Afterwards, `nyuzi-hsa sweep --merge FOLDER` joins the shards.
#SBATCH --job-name=nyuzi-hsa-sweep
set -euo pipefail
task=${SLURM_ARRAY_TASK_ID:?submit this with sbatch --array=1-N}
if [[ -n ${NYUZI_HSA_SHARDS:-} ]]; then
    shard=$task/$NYUZI_HSA_SHARDS
else
    # Slurm describes only this submission. Its tasks share the whole sweep if they have no gaps.
    count=$((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1))
    if ((${SLURM_ARRAY_TASK_COUNT:-count} != count)); then
        echo "error: the array has gaps; set NYUZI_HSA_SHARDS to the number of all shards" >&2
        exit 2
    fi
    shard=$((task - SLURM_ARRAY_TASK_MIN + 1))/$count
fi
exec nyuzi-hsa sweep --shard "$shard" --host-threads "${SLURM_CPUS_PER_TASK:-1}" "$@"
