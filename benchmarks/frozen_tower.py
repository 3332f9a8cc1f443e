"""The frozen tower's fast path against the library's own forward pass, on one CPU thread.

python -m benchmarks.frozen_tower ViT-B-16-quickgelu --pretrained openai [--precision bf16]
"""

import argparse
import time
from collections.abc import Callable

import torch
from torch import Tensor

from raycl.backbone.model import load_backbone
from raycl.backbone.outputs import Outputs
from raycl.backbone.spec import BackboneSpec
from raycl.backbone.weights import resolve


def timed(encode: Callable[[Tensor], Tensor], images: Tensor) -> tuple[float, Tensor]:
    start = time.process_time()
    features = encode(images)
    return time.process_time() - start, features


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--pretrained")
    parser.add_argument("--precision", default="fp32", choices=["fp32", "bf16"])
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    weights = resolve(BackboneSpec(model=arguments.model, pretrained=arguments.pretrained))
    backbone = load_backbone(weights, torch.device("cpu"), arguments.precision)
    images = torch.randn(arguments.batch, 3, *backbone.image_size, generator=torch.Generator().manual_seed(0))
    paths = (backbone.encode_images, lambda images: backbone.encode_joined(images, Outputs()))
    for path in paths:
        path(images[:1])
    # The paths take turns, since a shared machine's speed drifts.
    plain, fast = zip(*([timed(path, images) for path in paths] for _ in range(arguments.rounds)), strict=True)
    plain_rate, fast_rate = (len(images) * len(rounds) / sum(took for took, _ in rounds) for rounds in (plain, fast))
    print(
        f"{weights.label}, {arguments.precision}: {fast_rate:.2f} images/s against {plain_rate:.2f}, "
        f"{fast_rate / plain_rate:.2f} times. Features differ by at most {(fast[0][1] - plain[0][1]).abs().max():.0e}."
    )


if __name__ == "__main__":
    main()
