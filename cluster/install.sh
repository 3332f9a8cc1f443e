#!/bin/bash
# Install this checkout on a node of cluster/aws.yaml or cluster/gcp.yaml. Arguments go to `uv pip install`.
#
# The versions that the head gets are listed in ~/raycl-versions.txt. Ray copies that file to each worker, so one
# that starts days later computes with the same libraries.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
export VIRTUAL_ENV=~/raycl-venv

# One release of uv knows one latest Python 3.11, and Ray wants the very same on all nodes.
curl --fail --silent --show-error --location --retry 5 https://astral.sh/uv/0.13.8/install.sh |
  UV_UNMANAGED_INSTALL=~/raycl-uv sh
uv=~/raycl-uv/uv

"$uv" venv --managed-python --python 3.11 --allow-existing "$VIRTUAL_ENV"
"$uv" pip install --compile-bytecode --constraints "$checkout/constraints.txt" --reinstall-package raycl \
  "${checkout}[transformers]" "$@"
"$uv" pip freeze --exclude raycl >~/raycl-versions.txt

# Ray runs its commands after ~/.bashrc. PyTorch brings its CUDA libraries, which the machine image's would hide.
# Google's image also sets NCCL up for a network (NCCL_NET=gIB) that only its largest machines have.
setting="export PATH=$VIRTUAL_ENV/bin:\$PATH; unset LD_LIBRARY_PATH \${!NCCL_@}"
grep --quiet --fixed-strings "$setting" ~/.bashrc || echo "$setting" >>~/.bashrc
