"""From a decoded image to a tower's input: resize, crop the centre, normalise."""

from collections.abc import Callable, Sequence

from PIL.Image import Image
from torch import Tensor

from raycl.backbone.spec import Preprocess
from raycl.errors import InputError

Transform = Callable[[Image], Tensor]


def height_width(size: int | Sequence[int] | None) -> tuple[int, int]:
    assert size is not None
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def overridden(default: Preprocess, changes: Preprocess | None) -> Preprocess:
    """The model's own preprocessing with the user's changes, in one spelling, so that equal pipelines share a key."""
    merged = default.model_copy(update=changes.model_dump(exclude_none=True) if changes else {})
    if lacking := [name for name, value in merged if value is None]:
        raise InputError(f"the model's files do not tell its {' or '.join(lacking)}. Give that here.", "preprocess")
    crop = height_width(merged.crop)
    if any(side > available for side, available in zip(crop, height_width(merged.resize), strict=True)):
        raise InputError(
            f"a crop of {merged.crop} does not fit an image resized to {merged.resize}. Give `resize` and `crop`.",
            "preprocess",
        )
    return merged.model_copy(update={"crop": crop[0] if crop[0] == crop[1] else crop})


def labelled(label: str, default: Preprocess, used: Preprocess) -> str:
    """The backbone's label, followed by whatever differs from its own preprocessing."""
    changed = [
        f"{name} {'/'.join(map(str, value)) if isinstance(value, tuple) else value}"
        for name, value in used
        if value != getattr(default, name)
    ]
    return f"{label} ({', '.join(changed)})" if changed else label


def transform(preprocess: Preprocess) -> Transform:
    from torchvision import transforms

    resize = transforms.Resize(preprocess.resize, transforms.InterpolationMode(preprocess.interpolation))
    return transforms.Compose([resize, transforms.CenterCrop(preprocess.crop), normaliser(preprocess)])


def normaliser(preprocess: Preprocess) -> Transform:
    from torchvision import transforms

    return transforms.Compose([transforms.ToTensor(), transforms.Normalize(preprocess.mean, preprocess.std)])
