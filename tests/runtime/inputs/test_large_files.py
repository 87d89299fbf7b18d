"""Large files are decoded in place, to the same pixels and with the same refusals."""

import io
import os
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image

from runtime import FrameError
from runtime.inputs import pixels
from runtime.inputs.decoding import decode_image, encode_image
from runtime.inputs.resizing import displayable

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def turned(orientation):
    (exif := Image.Exif())[0x112] = orientation
    Image.fromarray(NOISE).save(file := io.BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


FILES = {
    **{suffix: encode_image(NOISE, suffix) for suffix in (".jpg", ".png", ".bmp", ".tif", ".ppm")},
    **{f"deep{suffix}": encode_image(NOISE * np.uint16(99), suffix) for suffix in (".png", ".tif")},
    **{f"turned {orientation}": turned(orientation) for orientation in (3, 6, 7)},
    "grey": encode_image(NOISE[..., 0], ".jpg"),
    "padded": encode_image(NOISE, ".jpg") + bytes(9),
    "webp": encode_image(NOISE, ".webp"),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_a_large_file_is_read_as_a_small_one(content, monkeypatch):
    expected = decode_image(content)
    monkeypatch.setattr(pixels, "LARGE_PIXELS", 1)
    np.testing.assert_array_equal(decode_image(content), expected, strict=True)
    for share in (0.5, 0.98):
        with pytest.raises(FrameError, match="truncated"):
            decode_image(content[: int(share * len(content))])


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs files in memory")
def test_only_a_system_with_no_files_in_memory_takes_the_way_that_copies(monkeypatch, tmp_path):
    monkeypatch.setattr(pixels, "LARGE_PIXELS", 1)
    with monkeypatch.context() as patch:
        patch.delattr(cv2, "imdecode")
        assert np.array_equal(decode_image(FILES[".png"]), NOISE)
    monkeypatch.setattr(pixels, "_DESCRIPTORS", tmp_path / "missing")
    assert np.array_equal(decode_image(FILES[".png"]), NOISE)


def test_a_deep_frame_is_shown_in_less_memory_than_it_takes():
    frame = np.tile(NOISE * np.uint16(257), (20, 20, 1))
    tracemalloc.start()
    shown = displayable(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.nbytes and np.array_equal(shown[-120:, -160:], NOISE)
