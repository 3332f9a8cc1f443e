"""Run every check on a plugin's methods, and put the findings into words."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from raycl.contract.candidate import Bench, Candidate, Inapplicable, small_settings
from raycl.contract.checks import CHECKS, Broken, Limited, learns_every_task
from raycl.errors import Diverged, InputError, suggest
from raycl.methods.loading.registry import methods_defined_by
from raycl.run.attempt import describe_failure
from raycl.run.failures import Raised
from raycl.settings import match_name

RATE_FACTORS = (1, 10, 100, 0.1, 0.01)
"""A rate chosen for a real backbone may not suit the toy one, so these multiples of it are tried in turn."""


class Verdict(NamedTuple):
    status: Literal["passed", "FAILED", "note", "skipped"]
    title: str
    detail: str = ""


def candidates_of(bench: Bench, plugin: Path, only: str | None, settings: Mapping[str, Any]) -> list[Candidate]:
    """The plugin's methods, each with those of `settings` that it has."""
    methods = methods_defined_by(plugin)
    if only:
        if not (name := match_name(only, methods)):
            raise InputError(f"{plugin} defines no method {only}. {suggest(only, methods)}")
        methods = {name: methods[name]}
    fields = [name for method in methods.values() for name in method.Settings.model_fields]
    if unknown := next((name for name in settings if not match_name(name, fields)), None):
        raise InputError(f"no method of {plugin} has the setting {unknown}. {suggest(unknown, fields)}")

    candidates = []
    for name, method in methods.items():
        known = method.Settings.model_fields
        given = {field: value for key, value in settings.items() if (field := match_name(key, known))}
        candidate = Candidate(bench, name, small_settings(method) | given, [plugin])
        rate = candidate.run.values.get("lr")  # planning reports a bad setting before any check starts
        candidates.append(candidate if "lr" in given or not isinstance(rate, float) else _that_learns(candidate, rate))
    return candidates


def _that_learns(candidate: Candidate, rate: float) -> Candidate:
    for factor in RATE_FACTORS:
        other = replace(candidate, settings={**candidate.settings, "lr": float(f"{rate * factor:.6g}")})
        try:
            learns_every_task(other)
        except (Broken, Diverged, InputError):
            continue
        except Limited:  # it learned, as far as that could be checked
            pass
        except Exception:  # no other rate would mend it, and `examine` reports it
            break
        return other
    return candidate


def examine(candidate: Candidate) -> Iterator[Verdict]:
    settings = " ".join(f"{name}={value}" for name, value in candidate.settings.items())
    first = _verdict(f"runs on the toy task{f', with {settings}' if settings else ''}", attrgetter("steps"), candidate)
    yield first
    if first.status == "passed":
        for check in CHECKS:
            yield _verdict(check.__name__.replace("_", " "), check, candidate)


def _verdict(title: str, check: Callable[[Candidate], object], candidate: Candidate) -> Verdict:
    try:
        check(candidate)
    except Inapplicable as reason:
        return Verdict("skipped", title, str(reason))
    except Limited as limit:
        return Verdict("note", title, str(limit))
    except (Broken, Diverged, InputError) as error:
        return Verdict("FAILED", title, str(error))
    except Exception as error:
        failure = describe_failure(error)
        frames = failure.user_frames if isinstance(failure, Raised) else ""
        return Verdict("FAILED", title, frames + failure.message if frames else failure.traceback)
    return Verdict("passed", title)
