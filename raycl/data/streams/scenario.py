"""All that differs between scenarios. Code outside this package asks a `Scenario`, and never compares its name."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

ScenarioName = Literal["class", "task", "open", "domain", "blurry"]


@dataclass(frozen=True)
class Scenario:
    name: ScenarioName
    """The name that a sweep file gives it. With `few_shot`, it is the scenario's part of a run's key."""
    known_as: str = ""
    """The words that name it in the titles of tables and plots. Empty for the default."""
    table: str | None = None
    """The file name of the table that its papers use, beside the main one."""
    among: str = "the classes seen by then"
    """What a test image chooses among, in words."""
    tells_task: bool = False
    """Whether a test image comes with its task, and chooses among that task's classes."""
    offers_future: bool = False
    """Whether a test image also chooses among the classes of tasks to come."""
    returning_classes: bool = False
    """Whether a task may bring more images of old classes. A method needs the ability of this name."""
    by_domain: bool = False
    """Whether each part is one task, with the same classes and test images of its own."""
    blurs: bool = False
    """Whether some classes' images are spread over all tasks. Such a stream is always online."""
    few_shot: bool = False
    """Whether a whole base task is followed by tasks of a few images a class."""

    @property
    def scores_whole_matrix(self) -> bool:
        """Whether Avg covers tasks that are yet to be learned, and a part is one task, as in MTIL and X-TAIL."""
        return self.tells_task or self.offers_future

    @property
    def later_images_are_novel(self) -> bool:
        """Whether the test images of later tasks are of classes that the method cannot choose."""
        return not (self.scores_whole_matrix or self.by_domain)

    @property
    def names_later_tasks(self) -> bool:
        """Whether a task to come is scored by name, among its own classes."""
        return not (self.offers_future or self.by_domain)

    def is_among(self, names: Collection[str]) -> bool:
        """Whether a method's `scenarios` allows it. Where classes return, the method's abilities decide instead."""
        return self.returning_classes or self.name in names


CLASS = Scenario("class")
FEW_SHOT = replace(CLASS, known_as="few-shot", table="by_step", few_shot=True)
SCENARIOS: dict[str, Scenario] = {
    scenario.name: scenario
    for scenario in (
        CLASS,
        Scenario("task", "task-incremental", "by_task", "its own task's classes", tells_task=True),
        Scenario("open", "open-vocabulary", "by_task", "the classes of all tasks, future ones too", offers_future=True),
        Scenario("domain", "domain-incremental", "by_domain", returning_classes=True, by_domain=True),
        Scenario("blurry", "blurry", returning_classes=True, blurs=True),
    )
}
WITHOUT_RETURNS = tuple(name for name, scenario in SCENARIOS.items() if not scenario.returning_classes)


def scenario_of(name: str, few_shot: bool = False) -> Scenario:
    """Few-shot learning counts as a scenario of its own only where it is class-incremental."""
    return FEW_SHOT if few_shot and SCENARIOS[name] == CLASS else SCENARIOS[name]
