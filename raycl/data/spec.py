"""A `datasets` entry of a sweep file."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from raycl.data.streams.options import Imbalance, LabelNoise, Online
from raycl.data.streams.scenario import CLASS, Scenario, ScenarioName, scenario_of
from raycl.errors import InputError, some
from raycl.settings import LocalPath, Many, Some, StrictModel, match_name

Metric = Literal["accuracy", "mean_class_recall", "task_mean_accuracy"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]

DEFAULT_ORDER_SEED = 1993

INHERITED = (
    *("root", "lists", "templates", "descriptions", "order_seed", "shots", "train_per_class", "test_per_class"),
    *("imbalance", "label_noise", "bit_depth"),
)
"""What an entry with `parts` hands on to each part that does not say otherwise."""
OF_THE_WHOLE = ("label", "metric", "memory", "memory_per_class", "scenario", "online", "parts")
OF_BLURRY = ("disjoint", "blur", "counts")
LISTABLE = ("base", "increment", "shots", "memory", "memory_per_class", "order_seed", "train_per_class")
"""Keys that take a list, as `tasks` does. Each combination of their values is a column of the table."""


class ColumnSpec(NamedTuple):
    spec: "DatasetSpec"
    """The entry, with one value for each key in `LISTABLE`."""
    tasks: int | None
    """The number of tasks. None where it follows from other keys."""
    point: dict[str, Any]
    """This column's value of each key that was given a list."""


def _allow_lists(schema: dict[str, Any]) -> None:
    """Tell editors of the forms that `_fill_in` accepts."""
    schema["required"].remove("name")
    for key in LISTABLE:
        one = schema["properties"][key]
        schema["properties"][key] = {"description": one["description"], "anyOf": [one, {"type": "array", "items": one}]}


def _picked(values: Mapping[Any, Any], keys: Iterable[str]) -> dict[str, Any]:
    """The spelling that `values` has for each of these keys, if it has one."""
    return {known: key for key in values if (known := match_name(str(key), keys))}


class DatasetSpec(StrictModel):
    model_config = ConfigDict(json_schema_extra=_allow_lists)

    name: str = Field(min_length=1, description="A benchmark, or any name for your own data.")
    benchmark: str | None = Field(None, min_length=1, description="A benchmark. Unlike `name`, never your own data.")
    lists: str | None = Field(None, description="Whose classes, names, split and templates of the benchmark to use.")
    domain: str | None = Field(None, min_length=1, description="Which of the benchmark's domains to use.")
    label: str | None = Field(None, min_length=1, description="Its column in tables. By default, the name.")
    scenario: ScenarioName = Field(
        CLASS.name,
        description="A test image chooses among all seen classes (`class`), its own task's (`task`) or every task's "
        "(`open`). In `domain`, each of `parts` is a task with the same classes. In `blurry`, classes return.",
    )
    parts: "Many[DatasetSpec] | None" = Field(None, description="Datasets to learn in sequence and test jointly.")

    root: LocalPath | None = Field(None, description="Where the data is, or is downloaded to.")
    hub: str | None = Field(None, description="A Hugging Face dataset of parquet files, as ID or ID@REVISION.")
    format: Literal["folder", "parquet", "list", "features"] | None = Field(
        None, description="The layout under `root`. By default it is told from the files there."
    )
    train: str | None = Field(None, description="The folder, list file or parquet split to train on.")
    test: str | None = Field(None, description="The folder, list file or parquet split to test on.")
    test_share: float | None = Field(
        None, gt=0, lt=1, description="The share of each class to test on, without a test split. By default, 0.2."
    )
    image_column: str | None = Field(None, description="The column of images or paths in parquet or CSV files.")
    label_column: str | None = Field(None, description="The column of labels in parquet or CSV files.")

    image_folder: Many[str] | None = Field(
        None, max_length=2, description="Where a list's paths start: one folder, or the training and the test images'."
    )
    bit_depth: int | None = Field(None, ge=8, le=16, description="The bits that the values of 16-bit images use.")

    class_names: Path | tuple[str, ...] | dict[str, str] | None = Field(
        None, description="Names for prompts: a list, a mapping from folders or labels, or a file of either."
    )
    names_format: Literal["name", "id_name", "name_id"] | None = Field(
        None, description="What each line of a text file of names holds, where that could be read in two ways."
    )
    templates: Many[str] | None = Field(None, description="Prompts for every method, with {} for the class.")
    descriptions: Path | None = Field(None, description="A JSON file of sentences by class, in place of templates.")

    tasks: Some[PositiveInt] = Field((), description="The number of tasks. A list makes a column for each.")
    base: NonNegativeInt = Field(0, description="Classes in the first task: the m of B-m Inc-n. 0 is as in the others.")
    increment: PositiveInt | None = Field(None, description="Classes in each later task, in place of `tasks`.")
    task_sizes: Many[PositiveInt] | None = Field(None, description="Classes in each task, in place of `tasks`.")
    shots: PositiveInt | None = Field(
        None, description="Training images a class after the base task, drawn by the run's seed."
    )
    shot_lists: Path | None = Field(
        None, description="A folder of session_1.txt, session_2.txt, …, which fix the shots."
    )
    subset: Path | tuple[str, ...] | None = Field(None, description="The classes to keep: a list, or a file of one.")
    order: Literal["shuffled", "unshuffled"] | Path | tuple[str, ...] | None = Field(
        None, description="How classes arrive. A list, or a file of one, gives the order itself."
    )
    order_seed: Seed | Literal["per_seed"] = Field(
        DEFAULT_ORDER_SEED, description="Shuffles the classes. `per_seed` is 1993 plus the run's seed."
    )
    classes: PositiveInt | None = Field(None, description="Use only the first classes of the order, for every seed.")
    skip_classes: NonNegativeInt = Field(
        0, exclude_if=lambda count: not count, description="Leave out the first classes of the order, for every seed."
    )
    train_per_class: PositiveInt | None = Field(None, description="Use only each class's first training images.")
    test_per_class: PositiveInt | None = Field(None, description="Use only each class's first test images.")

    imbalance: Imbalance | None = Field(None, description="Cuts the training images to a long tail.")
    label_noise: LabelNoise | None = Field(None, description="Gives training images wrong labels, by the run's seed.")
    online: Online | None = Field(None, description="One pass, with tests along the way.")
    disjoint: float = Field(0.5, ge=0, le=1, description="In `blurry`: the share of classes that stay in one task.")
    blur: float = Field(0.1, ge=0, le=1, description="In `blurry`: the share of the other classes' images that move.")
    counts: Literal["random", "equal"] = Field(
        "random", description="In `blurry`: how many classes each task gets. Si-Blurry draws them, i-Blurry does not."
    )

    metric: Metric | None = Field(None, description="What tables show and searches maximise.")
    memory: PositiveInt | None = Field(None, description="Exemplars in total, for methods that do not set their own.")
    memory_per_class: PositiveInt | None = Field(None, description="Exemplars a class, in place of any total.")

    _listed: dict[str, tuple[Any, ...]] = PrivateAttr({})
    """The values of each key in `LISTABLE` that was given a list. The field itself holds the first."""

    @field_validator("parts", mode="before")
    @classmethod
    def _are_one_task_each(cls, parts: object, info: ValidationInfo) -> object:
        """Outside the `class` scenario, a part that does not say how it is divided is one task."""

        def complete(part: object) -> object:
            if not isinstance(part, Mapping) or _picked(part, ("tasks", "increment", "task_sizes")):
                return part
            return {**part, "tasks": 1}

        if parts is None or scenario_of(info.data.get("scenario", CLASS.name)) == CLASS:
            return parts
        return [complete(part) for part in parts] if isinstance(parts, list | tuple) else complete(parts)

    @field_validator("online", mode="before")
    @classmethod
    def _may_be_a_switch(cls, online: object, info: ValidationInfo) -> object:
        if online is False and scenario_of(info.data.get("scenario", CLASS.name)).blurs:
            raise ValueError("a blurry stream is always online. Remove this key.")
        return {} if online is True else None if online is False else online

    @field_validator("templates")
    @classmethod
    def _has_a_place_for_the_name(cls, templates: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for template in templates or ():
            if "{}" not in template:
                raise ValueError(f'"{template}" has no place for the class name. Add {{}}, as in "a photo of a {{}}.".')
        return templates

    @field_validator("class_names", "subset", "order", mode="before")
    @classmethod
    def _is_a_file_or_flat(cls, value: object) -> object:
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        if isinstance(value, int | float) or any(isinstance(item, list | dict | bool | None) for item in items):
            raise ValueError("give the path of a file, or a plain list, as in [cat, dog].")
        return value

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for one, other in (
            ("templates", "descriptions"),
            ("memory", "memory_per_class"),
            ("test", "test_share"),
            ("task_sizes", "base"),
            ("task_sizes", "increment"),
            ("imbalance", "shots"),
            ("shot_lists", "skip_classes"),
        ):
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f"give either `{one}` or `{other}`.")
        if self.hub and self.format not in (None, "parquet"):
            raise ValueError("`hub` reads parquet files. Remove `format`.")
        if self.shot_lists and not self.shots:
            raise ValueError("`shot_lists` needs `shots`, the number of images that it lists for each class.")
        self._check_arrival()
        if not self.parts:
            if scenario_of(self.scenario).by_domain:
                raise ValueError("`scenario: domain` needs `parts`, one for each domain.")
            if not (self.tasks or self.increment or self.task_sizes):
                raise ValueError("give `tasks`, the number of tasks; or `increment`, the classes in each.")
            return self
        if misplaced := [key for key in self._given() if key not in ("name", "tasks", *INHERITED, *OF_THE_WHOLE)]:
            raise ValueError(f"move these keys into one of the `parts`: {some(misplaced)}.")
        for part in self.parts:
            if misplaced := [key for key in part._given() if key in OF_THE_WHOLE]:
                raise ValueError(f"the part {part.name} cannot have its own {some(misplaced)}. Move that up a level.")
            if len(part.tasks) > 1:
                raise ValueError(f"the part {part.name} has several numbers of tasks. Make a dataset for each.")
            if part._listed:
                raise ValueError(
                    f"the part {part.name} has a list for {some([*part._listed])}. Make a dataset for each."
                )
            if scenario_of(self.scenario).by_domain:
                if part.tasks != (1,) or part.base or part.increment or part.task_sizes:
                    raise ValueError(f"a domain is one task. Remove the keys that divide the part {part.name}.")
                if part.templates or part.descriptions:
                    raise ValueError(f"domains share their classes' prompts. Move those of {part.name} up a level.")
        return self

    def _check_arrival(self) -> None:
        scenario, given = scenario_of(self.scenario), self._given()
        if self.online and scenario.scores_whole_matrix:
            raise ValueError(
                f"`online` tests among the classes seen so far, and in `scenario: {scenario.name}` a test image "
                f"chooses among {scenario.among}. Remove one of the two."
            )
        if not scenario.blurs:
            if misplaced := [key for key in OF_BLURRY if key in given]:
                raise ValueError(f"only `scenario: blurry` has {some(misplaced)}. Add that, or remove these.")
        elif misplaced := [key for key in ("parts", "base", "increment", "task_sizes", "shots") if key in given]:
            raise ValueError(f"a blurry stream draws its own tasks from one dataset. Remove {some(misplaced)}.")
        elif self.imbalance and self.imbalance.order == "ordered":
            raise ValueError("a blurry stream cannot learn the largest classes first. Use `order: shuffled`.")

    @model_validator(mode="wrap")
    @classmethod
    def _fill_in(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """Name an entry after its domain or benchmark, and validate each value of a key that has a list."""
        if not isinstance(values, Mapping):
            return validate(values)
        values, spelled = dict(values), _picked(values, ("name", "domain", "benchmark", *LISTABLE))
        if "name" not in spelled and (key := spelled.get("domain", spelled.get("benchmark"))):
            values["name"] = values[key]
        lists = {name: given for name in LISTABLE if isinstance(given := values.get(spelled.get(name)), list | tuple)}
        values |= {spelled[name]: given[0] for name, given in lists.items() if given}
        listed = {
            name: tuple(getattr(validate(values | {spelled[name]: value}), name) for value in given)
            for name, given in lists.items()
            if len(given) > 1
        }
        spec = validate(values)
        spec._listed = listed
        return spec

    @model_serializer(mode="wrap")
    def _with_lists(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return {key: list(self._listed[key]) if key in self._listed else value for key, value in dump(self).items()}

    @property
    def columns(self) -> int:
        """How many columns the entry adds to the table."""
        return math.prod(map(len, self._listed.values())) * (len(self.tasks) or 1)

    def each_column(self) -> list[ColumnSpec]:
        columns = []
        for values in itertools.product(*self._listed.values()):
            point = dict(zip(self._listed, values, strict=True))
            spec = self.parse(dict(self) | point)
            if spec.parts:  # a stored run keeps this spec, and a dump cannot tell inherited keys from a part's own
                spec = spec.model_copy(update={"parts": tuple(spec.each_part())})
            for tasks in self.tasks or [None]:
                columns.append(ColumnSpec(spec, tasks, point | ({"tasks": tasks} if len(self.tasks) > 1 else {})))
        return columns

    def _given(self) -> list[str]:
        return [key for key, field in type(self).model_fields.items() if getattr(self, key) != field.default]

    @property
    def rules(self) -> Scenario:
        """The entry's scenario. It is few-shot if shots follow a task that they do not limit."""
        first, *later = self.each_part() or [self]
        few_shot = first.has_base_task if first.shots else any(part.shots for part in later)
        return scenario_of(self.scenario, few_shot)

    @property
    def pace(self) -> Online | None:
        """How an online stream is batched and tested. None for any other."""
        return self.online or (Online() if self.rules.blurs else None)

    @property
    def departures(self) -> list[str]:
        """Short descriptions of how the images arrive otherwise than in the ordinary stream."""
        changes = [
            str(change)
            for part in self.each_part() or [self]
            for change in (part.imbalance, part.label_noise)
            if change
        ]
        if self.rules.blurs:
            changes.append(
                " ".join(["blurry", *(f"{key}={getattr(self, key)}" for key in OF_BLURRY if key in self._given())])
            )
        return list(dict.fromkeys(changes + [str(self.online)] * bool(self.online)))

    @property
    def chooses_order(self) -> bool:
        """Whether the entry says how its classes are ordered."""
        return self.order is not None or self.order_seed != DEFAULT_ORDER_SEED

    @property
    def has_base_task(self) -> bool:
        """Whether the first task is of another kind than the rest, so that `shots` does not limit it."""
        return bool(self.base or self.task_sizes)

    def each_part(self) -> list[Self]:
        """The parts, with what they inherit. One that names a folder under the entry's `root` has that as its own."""
        parts = []
        for part in self.parts or ():
            stated = {key for key in part.model_fields_set if getattr(part, key) is not None}
            if stated & {"templates", "descriptions"}:
                stated |= {"templates", "descriptions"}
            inherited = {key: getattr(self, key) for key in INHERITED if key not in stated}
            says_where = part.root or part.hub or part.benchmark or part.train or part.test
            if self.root and not says_where and (self.root / part.name).is_dir():
                inherited["root"] = self.root / part.name
            parts.append(self.model_validate(dict(part) | inherited))
        return parts

    def at(self, root: Path) -> Self:
        return self.model_copy(update={"root": root})

    def file(self, name: str | Path, key: str) -> Path:
        """The file that `key` names: under `root`, or else from the working directory."""
        path = Path(name).expanduser()
        places = list(dict.fromkeys([*([self.root / path] if self.root else []), path.absolute()]))
        if found := next(filter(Path.is_file, places), None):
            return found
        raise InputError(f"there is no file {' or '.join(map(str, places))}. Correct the path.", key)
