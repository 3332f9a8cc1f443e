"""Read other tokens than the one that an image tower pools. B: batch, L: tokens, W: the tower's width."""

from torch import Tensor


def as_images(tokens_BLW: Tensor, registers: int = 0) -> Tensor:
    """For the last block's output: makes each token a sequence of its own, so that the tower's final norm and
    projection give B × L features.

    A tower pools its first token, or those after it and its `registers`. So a sequence repeats its token in each place.
    """
    return tokens_BLW.flatten(0, 1)[:, None].repeat(1, 2 + registers, 1)
