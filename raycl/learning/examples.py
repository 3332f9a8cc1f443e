"""The one interface through which a method sees data, whether that is stored features or images."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from PIL.Image import Image
from torch import Tensor

from raycl.backbone.model import Backbone
from raycl.backbone.outputs import Layout
from raycl.learning import pulse, workers
from raycl.learning.loading import PLAIN, Augmentation, Crop, ImageLoader
from raycl.learning.memo import Memo

IMAGE_BATCH, FEATURE_BATCH = 128, 1024
"""Batch sizes where nothing is learned."""
ONLY_FEATURES = Layout()


@dataclass(frozen=True, eq=False)
class Pool:
    """All examples of one split."""

    label_N: Tensor | None
    """The labels. None for the examples that a method is scored on."""
    device: torch.device
    features_VND: Tensor | None = None
    """The frozen tower's outputs for plain images and, if V is 2, flipped ones. A large set lies on the host."""
    loader: ImageLoader | None = None
    prefetch: bool = False
    """Whether the method reads the images of every batch, so that they are worth loading ahead."""
    memo: Memo | None = None
    layout: Layout = ONLY_FEATURES
    """Which outputs the last dimension of `features_VND` holds."""

    @property
    def labels(self) -> Tensor:
        """The labels. They stay on the CPU, like all rows, so that choosing examples never waits for the device."""
        if self.label_N is None:
            raise RuntimeError(
                "A predictor read the labels of the images that it is scored on, which are hidden from it. "
                "Use only batch.features, batch.images and len(batch)."
            )
        return self.label_N

    def take(self, rows: Tensor | None = None) -> "Examples":
        return Examples(self, torch.arange(len(self.labels)) if rows is None else rows)


@dataclass(eq=False)
class Batch:
    """This worker's part of a batch. Each form of the examples is made when it is first read."""

    pool: Pool
    rows: Tensor
    flipped: Tensor | None = None
    crop: Crop | None = None
    loaded: Tensor | None = None
    """The images before any flip, if they were loaded ahead."""
    span: tuple[int, int] | None = None
    """Where this part starts in the whole batch, and the size of that. None if it is the whole batch."""
    same_path: bool = False
    """Whether every image must go through the same operations, as in an ONNX graph. A predictor that would pick a
    branch for each image then runs all branches, and picks among their results."""

    @classmethod
    def from_images(cls, images: Tensor, backbone: Backbone, layout: Layout, same_path: bool = False) -> "Batch":
        """Preprocessed images that belong to no dataset, and have no labels."""
        pool = Pool(None, backbone.device, loader=ImageLoader(_no_file, backbone), layout=layout)
        return cls(pool, torch.arange(len(images)), loaded=images.to(backbone.device), same_path=same_path)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def start(self) -> int:
        return self.span[0] if self.span else 0

    @property
    def whole_size(self) -> int:
        return self.span[1] if self.span else len(self)

    @cached_property
    def labels(self) -> Tensor:
        return self.pool.labels[self.rows].to(self.pool.device, non_blocking=True)

    @cached_property
    def images(self) -> Tensor:
        if self.loaded is None:
            assert self.pool.loader, "these examples have no images"
            self.loaded = next(self.pool.loader.batches([[(row, 0) for row in self.rows.tolist()]]))
        if self.flipped is None:
            return self.loaded
        flipped = self.flipped.to(self.pool.device, non_blocking=True)
        return torch.where(flipped[:, None, None, None], self.loaded.flip(-1), self.loaded)

    @property
    def features(self) -> Tensor:
        """The frozen tower's unnormalised features of `images`."""
        return self.pool.layout.features(self.outputs)

    @property
    def unprojected(self) -> Tensor:
        """The features before `backbone.projection`, for a method with `Needs(unprojected=True)`."""
        return self.pool.layout.unprojected(self.outputs)

    @property
    def blocks(self) -> Tensor:
        """The class token after each of `Needs.blocks`, before any norm. Of shape (batch, blocks, width)."""
        return self.pool.layout.blocks(self.outputs)

    @cached_property
    def outputs(self) -> Tensor:
        """All that the method reads of the frozen tower, side by side, from the store if it has that view."""
        stored_VND = self.pool.features_VND
        if stored_VND is not None and not self.crop and (self.flipped is None or len(stored_VND) == 2):
            index = self.rows if self.flipped is None else self.rows + self.flipped * stored_VND.shape[1]
            features_BD = stored_VND.flatten(0, 1)[index.to(stored_VND.device, non_blocking=True)]
            return features_BD.to(self.pool.device, non_blocking=True)
        assert self.pool.loader, "these examples have no images"
        return self.pool.loader.backbone.encode_joined(self.images, self.pool.layout.outputs)

    def __getitem__(self, positions: Tensor) -> "Batch":
        """The examples at these positions, which are on the CPU."""
        flipped = None if self.flipped is None else self.flipped[positions]
        loaded = None if self.loaded is None else self.loaded[positions]
        return Batch(self.pool, self.rows[positions], flipped, self.crop, loaded, same_path=self.same_path)

    def gather(self, values: Tensor) -> Tensor:
        """`values` for the whole batch, from each worker's for its own part. For methods that couple a batch."""
        if self.span is None:
            return values
        start, size = self.span
        before, after = (values.new_zeros(count, *values.shape[1:]) for count in (start, size - start - len(self)))
        return workers.total(torch.cat([before, values, after]))

    def remember(self, name: str, compute: Callable[["Batch"], Tensor]) -> Tensor:
        """`compute(batch)`, for a computation on single images that will never change, like a finished branch's.

        An evaluation image then goes through it once in the whole run.
        """
        if self.pool.memo is None:
            return compute(self)
        return self.pool.memo.get(name, self.rows, lambda at: compute(self if len(at) == len(self) else self[at]))


def _no_file(row: int) -> Image:
    raise RuntimeError("These images have no files. Read them as batch.images.")


@dataclass(frozen=True, eq=False)
class Examples:
    """Some rows of a pool. Every worker holds all of them."""

    pool: Pool
    rows: Tensor

    @classmethod
    def from_features(cls, features_ND: Tensor, labels_N: Tensor) -> "Examples":
        return Pool(labels_N.cpu(), features_ND.device, features_ND[None]).take()

    @classmethod
    def from_images(cls, image: Callable[[int], Image], count: int, backbone: Backbone) -> "Examples":
        """Unlabelled images, such as a method's reference set. `image` opens one by its number."""
        return Pool(None, backbone.device, loader=ImageLoader(image, backbone)).take(torch.arange(count))

    def batch(self) -> Batch:
        """All of these examples as one batch."""
        return Batch(self.pool, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Examples") -> "Examples":
        if other.pool is not self.pool:
            raise ValueError("`+` joins examples of one split. Mix in drawn features with `Examples.from_features`.")
        return replace(self, rows=torch.cat([self.rows, other.rows]))

    def __getitem__(self, index: Tensor | slice) -> "Examples":
        return replace(self, rows=self.rows[index])

    @cached_property
    def labels(self) -> Tensor:
        """The examples' labels, on the CPU."""
        return self.pool.labels[self.rows]

    @property
    def features(self) -> Tensor:
        """The frozen tower's unnormalised features of the plain images."""
        return self.pool.layout.features(self.outputs)

    @property
    def unprojected(self) -> Tensor:
        return self.pool.layout.unprojected(self.outputs)

    @property
    def blocks(self) -> Tensor:
        return self.pool.layout.blocks(self.outputs)

    @cached_property
    def outputs(self) -> Tensor:
        if self.pool.features_VND is not None:
            return self.pool.features_VND[0][self.rows].to(self.pool.device)
        return self.map(lambda batch: batch.outputs)

    def of_classes(self, classes: range) -> "Examples":
        return self[(self.labels >= classes.start) & (self.labels < classes.stop)]

    def per_class(self, values: Tensor, classes: range) -> list[Tensor]:
        """`values`, which has an entry for each example, divided by class."""
        return [values[self.labels == label] for label in classes]

    def map(self, function: Callable[[Batch], Tensor], batches: Sequence[Tensor] | None = None) -> Tensor:
        """`function` of every plain example, without gradients. Workers share the batches and all get the result.

        `batches` lists the positions in each batch, and must name each example once.
        """
        if batches is None:
            batches = torch.arange(len(self)).split(IMAGE_BATCH if self.pool.prefetch else FEATURE_BATCH)
        shares = [batches[rank :: workers.count()] for rank in range(workers.count())]
        with torch.no_grad():
            mine = [Batch(self.pool, self.rows[positions]) for positions in shares[workers.rank()]]
            results = [function(batch) for batch in self._loaded(mine, [[0] * len(batch) for batch in mine])]
        if workers.count() > 1:
            parts = workers.from_all([result.cpu() for result in results])
            results = [result.to(self.pool.device) for part in parts for result in part]
        return torch.cat(results)[torch.cat([positions for share in shares for positions in share]).argsort()]

    def add_up(self, total: Tensor, function: Callable[[Batch], Tensor], size: int = 32) -> Tensor:
        """`total` plus `function` of every batch of plain examples, for results too large to keep one an example."""
        mine = [Batch(self.pool, rows) for rows in self.rows.split(size)[workers.rank() :: workers.count()]]
        with torch.no_grad():
            results = map(function, self._loaded(mine, [[0] * len(batch) for batch in mine]))
            return total + workers.total(sum(results, torch.zeros_like(total)))

    def shuffled(self, size: int, generator: torch.Generator, augment: Augmentation = PLAIN) -> Iterator[Batch]:
        """One epoch. The batches and their augmentation are the same for any number of workers."""
        return self.augmented(torch.randperm(len(self), generator=generator).split(size), generator, augment)

    def augmented(self, groups: Sequence[Tensor], generator: torch.Generator, augment: Augmentation) -> Iterator[Batch]:
        """A batch for each group of positions. An example that several groups name is augmented afresh in each."""
        rows = self.rows[torch.cat(list(groups))]
        seeds = torch.randint(2**31, (len(rows),), generator=generator)
        batches, crop_seeds = [], []
        for whole in torch.arange(len(rows)).split([len(group) for group in groups]):
            part, span = whole, None
            if 1 < workers.count() <= len(whole):  # else every worker takes all of a tiny batch
                part = whole.tensor_split(workers.count())[workers.rank()]
                span = (int(part[0] - whole[0]), len(whole))
            flipped = seeds[part] % 2 == 1 if augment.flip else None
            batches.append(Batch(self.pool, rows[part], flipped, augment.crop, span=span))
            crop_seeds.append(seeds[part].tolist())
        return self._loaded(batches, crop_seeds, augment.crop)

    def _loaded(self, batches: list[Batch], seeds: list[list[int]], crop: Crop | None = None) -> Iterator[Batch]:
        """Yields copies, so that no batch's images outlive its step."""
        images: Iterable[Tensor | None] = [None] * len(batches)
        if self.pool.loader and (self.pool.prefetch or crop):
            draws = [list(zip(batch.rows.tolist(), seeds[index], strict=True)) for index, batch in enumerate(batches)]
            images = self.pool.loader.batches(draws, crop)
        for batch, loaded in zip(batches, images, strict=True):
            pulse.beat()
            yield replace(batch, loaded=loaded)
