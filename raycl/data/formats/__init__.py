"""Layouts that any dataset may have on disk, and what they call its splits."""

import re
from collections.abc import Collection, Sequence

from raycl.data.cautions import caution
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some, suggest
from raycl.settings import match_name

TRAINS = ("train", "training")
TESTS = ("test", "testing", "val", "valid", "validation")
"""The names of a test split, in order of preference."""
VALIDATION_FIRST = ("val", "valid", "validation", "test", "testing")


def split_word(name: str) -> str:
    """`train` for train_1.txt and Train-00000-of-00003.parquet."""
    return re.split(r"[^a-z]", name.lower())[0]


def choose_splits(
    found: Collection[str], spec: DatasetSpec, tests: Sequence[str], where: object
) -> tuple[str, str | None]:
    """Which of the splits that were found is trained on, and which is tested on."""

    def choose(given: str | None, usual: Sequence[str], key: str) -> str | None:
        chosen = next(filter(None, (match_name(name, found) for name in ([given] if given else usual))), None)
        if given and not chosen:
            raise InputError(f"{where} has no split {given}. {suggest(given, found)}", key)
        return chosen

    train = choose(spec.train, TRAINS, "train")
    if train is None:
        raise InputError(f"{where} has no training split, only {some(sorted(found))}. Name one with this key.", "train")
    test = choose(spec.test, [name for name in tests if not match_name(name, [train])], "test")
    if test == train:
        raise InputError("this is the training split too. Remove this key to hold a share of it out.", "test")
    unused = [name for name in sorted(found) if match_name(name, tests) and name not in (train, test)]
    if unused and not spec.test:
        caution(f"{where}: {test} is the test set, and {some(unused)} is not used. `test` chooses another.")
    return train, test
