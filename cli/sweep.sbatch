#!/usr/bin/env bash
# Runs one shard of a sweep in each task of a Slurm job array:
#   sbatch --array=1-N --cpus-per-task=C sweep.sbatch ARGUMENTS-OF-SWEEP...
# Afterwards, `nyuzi-hsa sweep --merge FOLDER` joins the shards.
#SBATCH --job-name=nyuzi-hsa-sweep
set -euo pipefail
first=${SLURM_ARRAY_TASK_MIN:?submit this with sbatch --array=1-N}
shard=$((SLURM_ARRAY_TASK_ID - first + 1))/$((SLURM_ARRAY_TASK_MAX - first + 1))
exec nyuzi-hsa sweep --shard "$shard" --host-threads "${SLURM_CPUS_PER_TASK:-1}" "$@"
