"""Whether a sweep fits a cluster."""

from collections.abc import Iterator

from raycl.errors import InputError
from raycl.plan.plan import Plan
from raycl.run.measuring.footprint import NoEstimate
from raycl.sweep.capacity import Capacity, Nodes, most_at_once
from raycl.sweep.doctor.findings import Finding
from raycl.sweep.memory import GIB, gpu_memory


def fit_of(plan: Plan, nodes: list[Nodes], gpu_bytes: int | None) -> Iterator[Finding]:
    """Whether the cluster has the resources of each experiment, and its smallest GPU the memory."""
    try:
        capacity = Capacity(nodes, plan.file, most_at_once(plan))
        demands = {
            each: capacity.demand(each.run(each.defaults, plan.file.seeds[0], "test")) for each in plan.experiments
        }
    except InputError as error:
        yield Finding("failed", "resources", str(error))
        return
    yield Finding("ok", "resources", "the cluster can give each run what it asks for")
    sizes = {}
    for each in plan.experiments:
        try:
            sizes[each] = gpu_memory(each)
        except NoEstimate as cause:
            yield Finding("skipped", "GPU memory", f"it cannot be estimated for {each.title}: {cause}")
    if not sizes:
        return
    largest = max(sizes, key=sizes.__getitem__)
    most = f"{largest.title} needs the most, about {sizes[largest] / GIB:.1f} GiB"
    if not capacity.on_gpu or gpu_bytes is None:
        yield Finding("skipped", "GPU memory", f"no GPU is used. On one, {most}")
        return
    over = [each for each in sizes if sizes[each] > demands[each].gpus * gpu_bytes]
    for each in over:
        share = demands[each].gpus * gpu_bytes
        text = f"{each.title} needs about {sizes[each] / GIB:.1f} GiB, and gets {share / GIB:.1f}."
        if sizes[each] > gpu_bytes:
            remedy = "Set `resources.micro_batch`, or use more `workers`, a lower `precision` or a larger GPU."
            yield Finding("failed", "GPU memory", text, remedy)
        else:
            yield Finding("warning", "GPU memory", text, "Set `resources.gpus` to 1.")
    if not over:
        yield Finding("ok", "GPU memory", f"{most} of {gpu_bytes / GIB:.1f}")
