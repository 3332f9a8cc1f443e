"""The `report` section of a sweep file: its title, the published figures that it checks, and further plots."""

from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from raycl.data.spec import Metric
from raycl.settings import Many, Some, StrictModel


class Figures(StrictModel):
    """What a paper gives for one row. Accuracies are in percent and changes in points, as in raycl's tables."""

    avg: float | None = None
    last: float | None = None
    avg_std: float | None = Field(None, description="The standard deviation of Avg over runs.")
    first: float | None = Field(None, description="The accuracy after the first task.")
    auc: float | None = Field(None, description="The mean of an online stream's periodic tests.")
    transfer: float | None = None
    backward_transfer: float | None = None
    forgetting: float | None = None
    ece: float | None = Field(None, description="The calibration error after the last task.")
    avg_ece: float | None = None
    auroc: float | None = None
    aupr: float | None = None
    fpr95: float | None = None
    performance_drop: float | None = None
    harmonic_mean: float | None = Field(None, description="The harmonic mean after the last task.")
    gap_start: float | None = Field(None, description="Task 1's accuracy at a later task's first update.")
    trainable_parameters: float | None = None
    added_parameters: float | None = None
    update_seconds: float | None = Field(None, description="The time of one training update.")
    batch_seconds: float | None = Field(None, description="The time of one test batch.")
    latency_ms: Many[float] | None = Field(None, description="The latency after the last task, or a list by task.")
    by_task: Many[float] | None = Field(None, description="The accuracy on each task after the last.")
    differences: Some[str] = Field((), description="What is known to differ from the paper in this row alone.")

    @model_validator(mode="before")
    @classmethod
    def _from_last(cls, values: Any) -> Any:
        return {"last": values} if isinstance(values, int | float) else values


class Published(StrictModel):
    """One column of a paper's table. Its figures stand beside the cells that match all that it names."""

    source: str = Field(min_length=1, description="The paper, and its table or figure.")
    backbone: str | None = Field(None, description="The backbone, as tables name it. By default, any.")
    dataset: str | None = Field(None, description="The dataset's label or name. By default, any.")
    tasks: PositiveInt | None = Field(None, description="The number of tasks. By default, any.")
    metric: Metric | None = Field(None, description="The metric of the paper's figures. By default, the dataset's.")
    tolerance: PositiveFloat | None = Field(None, description="The report says whether ours is this near each figure.")
    differences: Some[str] = Field((), description="What is known to differ from the paper in every row.")
    figures: dict[str, Figures] = Field({}, description="The paper's figures by row label. A bare number is Last.")


class ReportOptions(StrictModel):
    title: str | None = Field(None, description="What the sweep reproduces or asks. It heads the report.")
    published: Some[Published] = Field((), description="Figures to show beside ours.")
    plots: Some[str] = Field((), description="Further columns of results.csv to plot by step.")
