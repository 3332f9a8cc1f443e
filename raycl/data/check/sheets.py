"""Contact sheets: a few images of each class of a task, under the name that its prompts will have."""

import math
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from raycl.data.check.findings import task_classes
from raycl.data.streams.stream import Stream, TaskData

TRAIN, TEST = 4, 2
"""Images of each class."""
SIDE, GAP, LINE, MARGIN = 80, 4, 24, 16
TEST_LEFT = TRAIN * (SIDE + GAP) + 3 * GAP
WIDTH, HEIGHT = TEST_LEFT + TEST * (SIDE + GAP) + MARGIN, LINE + SIDE + MARGIN // 2


def contact_sheet(stream: Stream, task: TaskData, title: str) -> Image.Image:
    labels = task_classes(stream, task)
    # Pillow's own font has no accents.
    font = ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", 14)
    columns = math.ceil(math.sqrt(len(labels) / 4))
    rows, top = math.ceil(len(labels) / columns), MARGIN + 2 * LINE
    sheet = Image.new("RGB", (MARGIN + columns * WIDTH, top + rows * HEIGHT + MARGIN // 2), "white")
    draw = ImageDraw.Draw(sheet)
    draw.text((MARGIN, MARGIN), title, "black", font)
    draw.text((MARGIN, MARGIN + LINE - GAP), "Training images on the left, test images on the right", "grey", font)
    for index, label in enumerate(labels):
        cell = Image.new("RGB", (WIDTH - MARGIN, HEIGHT), "white")  # it cuts a long name short
        counts = []
        for split, positions, most, left in (
            (stream.train, task.train, TRAIN, 0),
            (stream.test, task.test, TEST, TEST_LEFT),
        ):
            members = positions.start + np.flatnonzero(split.labels[positions.start : positions.stop] == label)
            counts.append(len(members))
            shown = np.linspace(0, len(members) - 1, min(most, len(members)), dtype=int)
            for slot, position in enumerate(members[shown]):
                tile = ImageOps.pad(split.image(position), (SIDE, SIDE), color="whitesmoke")
                cell.paste(tile, (left + slot * (SIDE + GAP), LINE))
        caption = f"{stream.classes[label]}  ({counts[0]:,} + {counts[1]:,})"
        ImageDraw.Draw(cell).text((0, GAP), caption, "black", font)
        sheet.paste(cell, (MARGIN + index // rows * WIDTH, top + index % rows * HEIGHT))
    return sheet
