"""Sentences that describe each class, and stand in for templates."""

from collections.abc import Sequence

from raycl.data.benchmarks import Benchmark
from raycl.data.classes.names import Lookup
from raycl.data.files.text import read_json
from raycl.data.spec import DatasetSpec
from raycl.errors import InputError, some

KEY = "descriptions"


def read_descriptions(spec: DatasetSpec, benchmark: Benchmark, classes: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    """The sentences of each of these classes, from a file or else from the benchmark's published set of that name."""
    assert spec.descriptions
    published = benchmark.descriptions.get(str(spec.descriptions))
    try:
        file, spellings = spec.file(spec.descriptions, KEY), list[Sequence[str]]()
    except InputError:
        if published is None:
            if str(spec.descriptions) == "lang_cl":
                raise InputError(f"Lang-CL has no descriptions of {spec.name}. Remove this key.", KEY) from None
            raise
        file, spellings = published.file.path(KEY), list(published.spellings())
    given = read_json(file, KEY)
    values = list(given.values()) if isinstance(given, dict) else []
    lists = [value if isinstance(value, list) else [value] for value in values]
    if not lists or not all(isinstance(text, str) for texts in lists for text in texts):
        raise InputError(f'{file} must map class names to sentences: {{"cat": ["A cat has…"]}}.', KEY)
    by_key, by_spelling = Lookup(list(given)), Lookup(*spellings)

    def position(name: str) -> int | None:
        places = (by_key(name), by_key(benchmark.synonyms.get(name, name)), by_spelling(name))
        return next((at for at in places if at is not None), None)

    found = map(position, classes)
    prompts = tuple(() if at is None else tuple(filter(None, map(str.strip, lists[at]))) for at in found)
    if lacking := [name for name, texts in zip(classes, prompts, strict=True) if not texts]:
        raise InputError(
            f"{file} does not describe these classes: {some(lacking)}. Add them. If it calls them otherwise, "
            "give its names in `class_names`, as in {NAME HERE: NAME THERE}.",
            KEY,
        )
    return prompts
