"""Long tails and wrong labels. Both take and return each class's positions in the training split, by dataset label."""

from collections.abc import Mapping, Sequence

import numpy as np

from raycl.data.classes.names import folded
from raycl.data.dataset import Dataset
from raycl.data.streams.options import LabelNoise
from raycl.errors import InputError, some
from raycl.store.keys import seed_of

Members = Mapping[int, np.ndarray]

GROUP = 5
"""`next_label` stays within runs of this many labels, as in Mammoth."""
CIFAR_SUPERCLASSES = (
    "beaver, dolphin, otter, seal, whale",
    "aquarium fish, flatfish, ray, shark, trout",
    "orchid, poppy, rose, sunflower, tulip",
    "bottle, bowl, can, cup, plate",
    "apple, mushroom, orange, pear, sweet pepper",
    "clock, keyboard, lamp, telephone, television",
    "bed, chair, couch, table, wardrobe",
    "bee, beetle, butterfly, caterpillar, cockroach",
    "bear, leopard, lion, tiger, wolf",
    "bridge, castle, house, road, skyscraper",
    "cloud, forest, mountain, plain, sea",
    "camel, cattle, chimpanzee, elephant, kangaroo",
    "fox, porcupine, possum, raccoon, skunk",
    "crab, lobster, snail, spider, worm",
    "baby, boy, girl, man, woman",
    "crocodile, dinosaur, lizard, snake, turtle",
    "hamster, mouse, rabbit, shrew, squirrel",
    "maple tree, oak tree, palm tree, pine tree, willow tree",
    "bicycle, bus, motorcycle, pickup truck, train",
    "lawn mower, rocket, streetcar, tank, tractor",
)


def long_tail(members: Members, largest_first: Sequence[int], ratio: float) -> Members:
    """The class of rank r among C keeps ⌊n·ratio^(r/(C−1))⌋ images and at least one, where the largest has n.

    The images are drawn as in Long-Tailed-CIL: one generator of seed 0 shuffles each class, in the order of the labels.
    """
    most, generator = max(map(len, members.values())), np.random.RandomState(0)
    counts = {
        label: max(int(most * ratio ** (rank / max(len(members) - 1, 1)) + 1e-9), 1)  # 100 * 0.29 is just under 29
        for rank, label in enumerate(largest_first)
    }
    return {label: np.sort(generator.permutation(members[label])[: counts[label]]) for label in sorted(members)}


def mislabel(members: Members, dataset: Dataset, noise: LabelNoise, seed: int) -> Members:
    """Move round(rate × its size) images of each class to other classes, whatever the order of classes or files."""
    labels = [label for label in sorted(members) if len(members[label])]  # a domain may lack some classes
    digests, given = dataset.train.digests, np.full(len(dataset.train), -1)
    for group in _confusable(labels, dataset.classes, noise):
        if len(group) == 1:
            raise InputError(
                f"{dataset.classes[group[0]]} has no class to be mistaken for. Use more classes, or another kind.",
                "label_noise",
            )
        for place, label in enumerate(group):
            images = members[label][np.argsort(digests[members[label]], kind="stable")]
            generator = np.random.RandomState(seed_of("label_noise", seed, digests[images].tolist()))
            wrong = generator.permutation(images)[: round(noise.rate * len(images))]
            ahead = generator.randint(1, len(group), len(wrong)) if noise.kind == "symmetric" else 1
            given[images] = label
            given[wrong] = np.array(group)[(place + ahead) % len(group)]
    noisy = {label: np.flatnonzero(given == label) for label in members}
    if emptied := [dataset.classes[label] for label in labels if not len(noisy[label])]:
        raise InputError(
            f"with seed {seed}, no training image keeps or gets the label of {some(emptied)}. Lower the rate.",
            "label_noise",
        )
    return noisy


def _confusable(labels: list[int], names: Sequence[str], noise: LabelNoise) -> list[list[int]]:
    """The groups within which an image's label may change."""
    if noise.kind == "symmetric":
        return [labels]
    if noise.kind == "next_label":  # a last label that would be alone joins the group before it
        return [group.tolist() for group in np.split(np.array(labels), range(GROUP, len(labels) - 1, GROUP))]
    superclass = {folded(name): family for family in CIFAR_SUPERCLASSES for name in family.split(", ")}
    if unknown := [names[label] for label in labels if folded(names[label]) not in superclass]:
        raise InputError(
            f"only CIFAR-100's classes have superclasses, under their own names, and not {some(unknown)}. "
            "Use symmetric or next_label.",
            "label_noise.kind",
        )
    groups: dict[str, list[int]] = {}
    for label in labels:
        groups.setdefault(superclass[folded(names[label])], []).append(label)
    return list(groups.values())
