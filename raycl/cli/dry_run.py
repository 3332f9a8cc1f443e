"""`--dry-run`: the runs, what is already stored, their GPU memory, and the images to encode."""

from raycl.cli.console import out
from raycl.cli.summary import print_grid
from raycl.plan.plan import Plan
from raycl.run.measuring.footprint import NoEstimate
from raycl.sweep.jobs import RunJob
from raycl.sweep.memory import GIB, gpu_memory
from raycl.sweep.schedule import Schedule


def print_plan(plan: Plan) -> None:
    schedule = Schedule(plan, write=False)
    rows, waiting = [], 0
    unknown: list[str] = []
    for experiment in plan.all_experiments:
        lines, to_make = [], 0
        if study := schedule.studies.get(experiment):
            stored = sum(trial.record.state != "RUNNING" for trial in study.trials)
            searched = ", ".join(experiment.variant.space)
            lines.append((f"search of {searched}", f"{stored} of {study.budget} trials stored"))
            to_make += study.budget - stored
        for seed in plan.file.seeds if experiment in schedule.finals else ():
            job = schedule.finals[experiment].get(seed)
            lines.append((f"seed {seed}", _state(job) if job else "to run, after the search"))
            to_make += not job or job.state != "done"
        try:
            memory = f"{gpu_memory(experiment) / GIB:.1f} GiB" if to_make else ""
        except NoEstimate as cause:
            memory = "unknown"
            unknown.append(f"The memory of {experiment.title} is unknown: {cause}")
        rows += [[f"{experiment.title} · {name}", state, memory] for name, state in lines]
        waiting += to_make
    backbones = dict.fromkeys(experiment.weights.label for experiment in plan.experiments)
    print_grid(["Run", "State", "GPU memory"], rows, f"{plan.file.name}: {', '.join(backbones)}")
    schedule.add_encoding(on_gpu=True)
    out.print("\nGPU memory is one worker's, estimated from tensor shapes, with searched settings at their defaults.")
    for sentence in unknown:
        out.print(sentence)
    out.print(f"Runs to make, trials included: {waiting:,}")
    out.print(f"Images to encode, flips included: {sum(job.encoding.images for job in schedule.encoding):,}")
    out.print(f"Output: {plan.folder}")


def _state(job: RunJob) -> str:
    if job.state == "done":
        return "stored"
    return f"to resume, with {job.stored} of {job.run.steps} tasks stored" if job.stored else "to run"
