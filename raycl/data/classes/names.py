"""Finding the class that a word stands for, and giving each class its name."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from raycl.data.dataset import readable
from raycl.data.files.text import as_number
from raycl.errors import InputError, some

WNID = re.compile(r"n\d{8}")


def makes_no_prompt(name: str) -> bool:
    """Whether a name is only a number or a WordNet id, which tells the text tower nothing."""
    return bool(re.fullmatch(r"(?i)((n|c|id|class|label|category)\W*\d)?[\W\d]*", name))


def _numbering(names: Sequence[str]) -> list[re.Match[str]]:
    """Each name's number, separator and rest, if the classes differ in both number and rest. Otherwise empty."""
    found = [parts for name in names if (parts := re.fullmatch(r"(\d{1,9})([._ )-]+)(.*[^\W\d_].*)", name))]
    distinct = len({int(parts[1]) for parts in found}) == len({parts[3] for parts in found}) == len(names) > 1
    return found if distinct else []


def without_numbering(names: Sequence[str]) -> tuple[str, ...]:
    """Remove numbers that can only be there to sort the classes: 001.Heron, 01_heron, 1. heron, or 0_real, 1_fake."""
    found = _numbering(names)
    padded = any(re.match(r"0\d", name) for name in names) and len({len(parts[1]) for parts in found}) == 1
    decimal = any(re.match(r"\d+\.\d", name) for name in names)
    from_zero = not decimal and {int(parts[1]) for parts in found} == set(range(len(names)))
    dotted = all(re.fullmatch(r"\d+[.)][ _]*\D.*", name) for name in names)
    return tuple(parts[3] for parts in found) if found and (padded or from_zero or dotted) else tuple(names)


def may_be_numbered(names: Sequence[str]) -> bool:
    """Whether the names start with 1, 2, 3, …. That may be their numbering, or a part of them, as in 2_door_coupe."""
    return {int(parts[1]) for parts in _numbering(names)} == set(range(1, len(names) + 1))


def folded(word: str) -> str:
    """A form of the word that is the same for every spelling of a name or a number."""
    number = as_number(word)
    return readable(word).casefold() if number is None else str(number)


def _unhyphenated(word: str) -> str:
    return folded(re.sub(r"(?<=[^\W\d])[-/](?=[^\W\d])", " ", word))


class Lookup:
    """Positions by word. An exact spelling comes first, so that classes `A` and `a` can be told apart."""

    def __init__(self, *spellings: Sequence[str]) -> None:
        self.exact: dict[str, set[int]] = {}
        self.loose: dict[str, set[int]] = {}
        self.unhyphenated: dict[str, set[int]] = {}
        for words in spellings:
            for position, word in enumerate(words):
                self.exact.setdefault(word, set()).add(position)
                self.loose.setdefault(folded(word), set()).add(position)
                self.unhyphenated.setdefault(_unhyphenated(word), set()).add(position)

    def __call__(self, word: str) -> int | None:
        """The word's position. None if no class has that name, or if several do."""
        found = (
            self.exact.get(word) or self.loose.get(folded(word)) or self.unhyphenated.get(_unhyphenated(word), set())
        )
        return next(iter(found)) if len(found) == 1 else None


def by_id(pairs: Iterable[tuple[str, str]], ids: Sequence[str], where: object, key: str) -> tuple[str, ...]:
    """A name for each id, from pairs of an id and a name. Other classes' pairs are ignored."""
    find, names = Lookup(ids), dict[int, str]()
    for word, name in pairs:
        if name and (position := find(word)) is not None and names.setdefault(position, name) != name:
            raise InputError(f"{where} calls {word} both {names[position]} and {name}. Remove one.", key)
    if lacking := [word for position, word in enumerate(ids) if position not in names]:
        raise InputError(f"{where} has no name for these classes: {some(lacking)}. Add them.", key)
    return tuple(names[position] for position in range(len(ids)))


def in_order(names: Sequence[str], ids: Sequence[str], where: object, key: str) -> tuple[str, ...]:
    """Names that are listed in the order of the classes. Numbered classes count by number, so 10 follows 9."""
    numbers = [number for word in ids if (number := as_number(word)) is not None]
    numeric = len(numbers) == len(ids)
    if len(names) != len(ids):
        detail = ""
        if numeric and numbers:
            expected = range(first := int(0 not in numbers and max(numbers) >= len(names)), first + len(names))
            extra, empty = sorted(set(numbers) - set(expected)), sorted(set(expected) - set(numbers))
            detail += f" These labels have no name: {some(extra)}." * bool(extra)
            detail += f" These have no examples: {some([names[number - first] for number in empty])}." * bool(empty)
        raise InputError(
            f"{where} has {len(names)} names, and the data has {len(ids)} classes.{detail} "
            "Give one name for each class, and nothing else.",
            key,
        )
    if numeric:
        rank = {number: position for position, number in enumerate(sorted(numbers))}
        return tuple(names[rank[number]] for number in numbers)
    find = Lookup(ids)
    # A name may be a folder's own, or begin with it as in `cat Felis catus`. It must then be in that folder's place.
    firsts = [find(name.partition(" ")[0]) for name in names]
    found = firsts if set(firsts) == set(range(len(ids))) else list(map(find, names))
    if moved := [name for position, name in enumerate(names) if found[position] not in (None, position)]:
        raise InputError(
            f"{where} lists names in another order than the data's, and would give these to the wrong class: "
            f"{some(moved)}. List them in the order {some(ids, 5)}. To set the order of the tasks, use `order`.",
            key,
        )
    return tuple(names)


def renamed(given: Mapping[str, str], ids: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    new = dict(zip(find_classes(list(given), ids, names, "class_names"), given.values(), strict=True))
    return tuple(new.get(position, name) for position, name in enumerate(names))


def find_classes(words: Sequence[str], ids: Sequence[str], names: Sequence[str], key: str) -> list[int]:
    """The position of each word's class. Words are folders or labels, names, or else all positions from 0."""
    lookups = (Lookup(ids), Lookup(ids, names), Lookup([str(position) for position in range(len(ids))]))
    for find in lookups:
        if len(found := [position for position in map(find, words) if position is not None]) == len(words):
            break
    else:
        unknown = min(([word for word in words if find(word) is None] for find in lookups), key=len)
        raise InputError(
            f"these name no class of the data, or more than one: {some(unknown)}. Its classes are {some(ids, 5)}.", key
        )
    if twice := [ids[position] for position, count in Counter(found).items() if count > 1]:
        raise InputError(f"these classes are listed more than once: {some(twice)}. List each once.", key)
    if not found:
        raise InputError("this lists no class. Add some, or remove the key.", key)
    return found
