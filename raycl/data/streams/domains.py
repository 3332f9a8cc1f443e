"""Give the domains of a domain-incremental stream one set of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from raycl.data.classes.names import folded
from raycl.data.dataset import Split
from raycl.errors import InputError, located, some


class Domain(NamedTuple):
    name: str
    classes: tuple[str, ...]
    train: Split
    test: Split


def share_labels(domains: Sequence[Domain]) -> tuple[list[Domain], tuple[int, ...]]:
    """The domains with the first one's classes, each sorted by label; and how many classes each is first to train.

    A class may have no training image in the first domains. It is then numbered after those that do.
    """
    first, labels, by_content = domains[0], [], dict[bytes, int]()
    for index, domain in enumerate(domains):
        with located(f"parts[{index}]"):
            if not (len(domain.train) and len(domain.test)):
                raise InputError(f"the domain {domain.name} needs both training and test images. Add some.")
            if (twin := by_content.setdefault(np.sort(domain.train.digests).tobytes(), index)) != index:
                raise InputError(
                    f"the domain {domain.name} has the same training images as {domains[twin].name}. "
                    "Give each its own `root`."
                )
            labels.append(_match(domain, first))
    trained_TC = np.zeros((len(domains), len(first.classes)), bool)
    for trained_C, domain, label_C in zip(trained_TC, domains, labels, strict=True):
        trained_C[label_C[domain.train.labels]] = True
    if untrained := [first.classes[label] for label in np.flatnonzero(~trained_TC.any(0))]:
        raise InputError(
            f"no domain has training images of these classes: {some(untrained)}. "
            "Add some, or leave the classes out with `subset`.",
            "parts",
        )
    arrival_C = trained_TC.argmax(0)
    order = np.argsort(arrival_C, kind="stable")
    classes, rank_C = tuple(first.classes[label] for label in order), np.argsort(order)
    shared = [
        Domain(domain.name, classes, _relabel(domain.train, rank_C[label_C]), _relabel(domain.test, rank_C[label_C]))
        for domain, label_C in zip(domains, labels, strict=True)
    ]
    return shared, tuple(np.bincount(arrival_C, minlength=len(domains)).tolist())


def _match(domain: Domain, first: Domain) -> np.ndarray:
    """For each class of `domain`, the label of the first domain's class of that name."""
    if domain.classes == first.classes:
        return np.arange(len(first.classes))
    for one in (first, domain):
        counts = Counter(map(folded, one.classes))
        if twins := sorted({name for name in one.classes if counts[folded(name)] > 1}):
            raise InputError(
                f"domains are matched by class name, and several classes of {one.name} are called {some(twins)}. "
                "Rename them with `class_names`."
            )
    known = {folded(name): label for label, name in enumerate(first.classes)}
    if unknown := sorted(name for name in domain.classes if folded(name) not in known):
        raise InputError(
            f"the domain {domain.name} has classes that the first domain, {first.name}, lacks: {some(unknown)}. "
            "Rename them with `class_names`, leave them out with `subset`, or start with a domain that has them."
        )
    return np.array([known[folded(name)] for name in domain.classes])


def _relabel(split: Split, labels_C: np.ndarray) -> Split:
    split = replace(split, labels=labels_C[split.labels])
    return split.take(np.argsort(split.labels, kind="stable"))
