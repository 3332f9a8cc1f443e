#!/bin/bash
# One sweep on a SLURM allocation. With raycl's environment active, and your site's options before the script:
#
#   sbatch --partition=gpu cluster/slurm.sh sweeps/clap.yaml [key.path=value ...]
#
# Nodes are exclusive, because `ray symmetric-run` refuses one that already runs Ray. A requeued job resumes.
#SBATCH --job-name=raycl
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -eq 0 || -z ${SLURM_JOB_ID:-} ]]; then
  echo "Usage: sbatch cluster/slurm.sh SWEEP_FILE [key.path=value ...]" >&2
  exit 2
fi

RAY_AUTH_TOKEN=$(ray get-auth-token --generate)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
RAY_TMPDIR=$(mktemp --dry-run /tmp/ray-XXXXXXXX)   # on the node's disk, and short enough for a socket's path
export RAY_TMPDIR
export RAY_SYMMETRIC_RUN_CLUSTER_WAIT_TIMEOUT=600  # Python is slow to start from a shared file system
export RAY_py_gcs_connect_timeout_s=600            # a worker's first connection comes before that wait
export RAYCL_CACHE=${RAYCL_CACHE:-/tmp/raycl-$UID}  # raycl checks its owner, and closes it to other users

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
address=${nodes[0]}:6379

# Ray keeps logs and spilled data here, and would let every user of the node read them.
srun --ntasks="${#nodes[@]}" mkdir --mode=700 "$RAY_TMPDIR"

# Every node starts Ray. The first, where this script runs, also runs the sweep, and all stop when that ends.
# `ray symmetric-run` exits with 0 when Ray fails to start, so the sweep leaves its exit status in a file.
status=$RAY_TMPDIR/status
# shellcheck disable=SC2016
srun --ntasks="${#nodes[@]}" --cpus-per-task="$SLURM_CPUS_ON_NODE" \
  ray symmetric-run --address="$address" --min-nodes="${#nodes[@]}" \
  --num-cpus="$SLURM_CPUS_ON_NODE" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" \
  -- bash -c '"$@"; echo $? >"$0"' "$status" env RAY_ADDRESS="$address" python -m raycl.sweep "$@" || true

if [[ ! -s $status ]]; then
  echo "The sweep did not reach its end: Ray failed to start, or was stopped. The lines above say why." >&2
  exit 1
fi
exit "$(<"$status")"
