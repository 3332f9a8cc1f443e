"""The backbone of each experiment: the file's, fitted to a method's own preprocessing or to a dataset's features."""

from raycl.backbone.loaders import no_model
from raycl.backbone.spec import BackboneInfo, BackboneSpec, Preprocess
from raycl.backbone.weights import resolve
from raycl.errors import InputError, located, refuse_twins
from raycl.plan.columns import Column
from raycl.plan.schema import SweepFile
from raycl.plan.variants import Variant

ByPreprocess = dict[Preprocess | None, BackboneInfo]
"""One backbone, by each `preprocess` that a `methods` entry gives. The key None has the backbone unchanged."""


def resolve_backbones(file: SweepFile, variants: list[Variant]) -> list[ByPreprocess]:
    found: dict[str, ByPreprocess] = {}
    for index, spec in enumerate(file.backbone):
        with located(location := f"backbone[{index}]" if len(file.backbone) > 1 else "backbone"):
            forms = found[location] = {None: resolve(spec)}
        for variant in variants:
            if variant.preprocess and variant.preprocess not in forms:
                with located(variant.location):
                    # The label stays, so that these rows stand in the same table as the others.
                    changed = resolve(_with_preprocess(spec, variant.preprocess))
                    forms[variant.preprocess] = changed.model_copy(update={"label": forms[None].label})
    refuse_twins(((location, forms[None].label) for location, forms in found.items()), "Remove or rename one.")
    return list(found.values())


def backbone_for(forms: ByPreprocess, variant: Variant, column: Column, seed: int) -> BackboneInfo:
    info, width = forms[variant.preprocess], column.stream(seed).feature_width
    if info.model == no_model.NAME:
        if width is None:
            raise InputError(
                "it holds images, and `backbone: none` reads only a `features` dataset. Name a backbone.",
                column.location,
            )
        return info.model_copy(update={"width": width})
    if width not in (None, info.width):
        raise InputError(
            f"its features have width {width}, and those of {info.label} have {info.width}. "
            "Name the backbone that made them, or use `backbone: none`.",
            column.location,
        )
    if width and variant.preprocess:
        raise InputError(
            f"{column.label} holds only features, which no preprocessing changes. Remove this key.",
            f"{variant.location}.preprocess",
        )
    return info


def _with_preprocess(spec: BackboneSpec, changes: Preprocess) -> BackboneSpec:
    merged = (spec.preprocess or Preprocess()).model_copy(update=changes.model_dump(exclude_none=True))
    return spec.model_copy(update={"preprocess": merged})
