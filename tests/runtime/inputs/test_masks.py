"""Masks as paint and labelling programs save them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from runtime import FrameError
from runtime.inputs.masks import read_mask

TRUTH = np.zeros((48, 64), bool)
TRUTH[8:24, 16:40] = True
LABELS, CLEAR = TRUTH.astype(np.uint8), np.zeros((48, 64), np.uint8)
WHITE = 255 * LABELS


def paletted(indices, colours, **info):
    picture = Image.fromarray(indices)
    picture.putpalette(np.ravel(colours).tolist())
    picture.info |= info
    return picture


def layer(colour, alpha):
    return Image.fromarray(np.dstack([colour, colour, colour, alpha]))


MASKS = {
    "one bit": Image.fromarray(TRUTH),
    "labels": Image.fromarray(LABELS * np.arange(1, 65, dtype=np.uint8)),
    "16-bit labels": Image.fromarray(TRUTH.astype(np.uint16)),
    "a palette with a coloured background": paletted(LABELS, [(68, 1, 84), (253, 231, 36)]),
    "a palette of blacks": paletted(LABELS, [(0, 0, 0), (0, 0, 0)]),
    "a palette that begins with white": paletted(1 - LABELS, [(255, 255, 255), (0, 0, 0)]),
    "a palette with a clear entry": paletted(LABELS, [(9, 9, 9), (0, 0, 0)], transparency=0),
    "black on a clear layer": layer(CLEAR, WHITE),
    "white with its shape in alpha": layer(CLEAR + 255, WHITE),
    "grey and alpha": Image.fromarray(np.dstack([CLEAR, WHITE])),
    "opaque": layer(WHITE, CLEAR + 255),
    "with a clear margin": layer(WHITE, np.pad(CLEAR[2:-2, 2:-2] + 255, 2)),
    "twice the size": Image.fromarray(WHITE.repeat(2, 0).repeat(2, 1)),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_form_gives_the_same_mask(name, tmp_path):
    MASKS[name].save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png", (64, 48)), TRUTH)


def test_soft_edges_count_from_half(tmp_path):
    soft = Image.fromarray(cv2.blur(WHITE, (3, 3)))
    for name, painted in ("mask.jpg", False), ("mask.png", True):
        soft.save(tmp_path / name)
        assert (read_mask(tmp_path / name, painted=painted) != TRUTH).sum() <= 4  # the corners


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (Image.fromarray(WHITE.T), "48x64, another shape"),
        (Image.fromarray(WHITE[:, :60]), "60x48, another shape"),
        (Image.fromarray(LABELS + 1), "no background"),
        (paletted(LABELS, [(255, 255, 255), (0, 0, 0)]), "background could be"),
    ],
)
def test_a_mask_that_cannot_be_read_for_sure_is_refused(picture, cause, tmp_path):
    picture.save(tmp_path / "mask.png")
    with pytest.raises(FrameError, match=cause):
        read_mask(tmp_path / "mask.png", (64, 48))
