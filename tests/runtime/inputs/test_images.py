"""The same picture gives the same score, and a bad one is named."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from examples.parts import belt, draw_part, save
from runtime import FrameError, Scorer
from runtime.inputs.decoding import decode_image, encode_image, find_images
from runtime.inputs.resizing import displayable, resized
from tests.support import at_gamma, build


def score(scorer, frame, **options):
    return scorer.score(frame, **options).log_density


def test_arrays_in_every_layout(scorer, bad):
    original, expected = bad.copy(), score(scorer, bad)
    frozen = bad.copy()
    frozen.flags.writeable = False
    forms = [
        frozen,
        np.repeat(bad, 2, axis=1)[:, ::2],
        np.asfortranarray(bad),
        cv2.cvtColor(bad, cv2.COLOR_BGR2BGRA),
        bad.astype(np.uint16) * 257,
        (bad.astype(np.uint16) * 257).astype(">u2"),
        bad / 255,
        (bad / 255).astype(np.float32),
    ]
    assert [score(scorer, form) for form in forms] == [expected] * len(forms)
    assert score(scorer, bad[..., ::-1], rgb=True) == expected
    assert (bad == original).all()


def test_grey_in_every_layout(scorer, bad):
    grey = bad[..., 1]
    forms = [grey, grey[..., None], np.dstack([grey] * 3), np.dstack([grey] * 4)]
    assert len({score(scorer, form) for form in forms}) == 1


@pytest.mark.parametrize("name", ["a.png", "b.BMP", "ü ß 部.tiff", "c.webp", "d.ppm"])
def test_lossless_files(scorer, bad, tmp_path, name):
    Image.fromarray(bad[..., ::-1]).save(path := tmp_path / name, lossless=True)
    assert score(scorer, path) == score(scorer, str(path)) == score(scorer, bad)
    assert score(scorer, path.read_bytes()) == score(scorer, path, rgb=True) == score(scorer, bad)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_16_bit_files(scorer, bad, tmp_path, name):
    save(bad.astype(np.uint16) * 257, tmp_path / name)
    assert score(scorer, tmp_path / name) == score(scorer, bad)


def tiff(samples, bits, meaning, more_tags=()):
    """An uncompressed little-endian TIFF of (H, W, C) samples. Tags are (number, value)."""
    if bits in (8, 16):
        strip = samples.astype(f"<u{bits // 8}").tobytes()
    else:
        digits = samples[..., None].astype(int) >> np.arange(bits)[::-1] & 1
        strip = np.packbits(digits.reshape(len(samples), -1), axis=1).tobytes()
    height, width, channels = samples.shape
    tags = {
        256: width,
        257: height,
        258: bits,
        262: meaning,
        273: 8,
        277: channels,
        279: len(strip),
    }
    tags = sorted((tags | dict(more_tags)).items())
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags)
    return (
        b"II*\0"
        + struct.pack(f"<I{len(strip)}sH", 8 + len(strip), strip, len(tags))
        + entries
        + bytes(4)
    )


RAMP = np.arange(256).reshape(8, 32, 1)
CLEAR = np.zeros_like(RAMP)
TIFFS = {
    **{f"packed {n}": tiff(np.rint(RAMP / 255 * (2**n - 1)), n, 1) for n in (10, 12, 14)},
    "white is zero, 8": tiff(255 - RAMP, 8, 0),
    "white is zero, 16": tiff(257 * (255 - RAMP), 16, 0),
    "grey and alpha": tiff(np.dstack([RAMP, CLEAR]), 8, 1, {338: 2}),
    "colour and alpha, 8": tiff(np.dstack([RAMP] * 3 + [CLEAR]), 8, 2, {338: 2}),
    "colour and alpha, 16": tiff(257 * np.dstack([RAMP] * 3 + [CLEAR]), 16, 2, {338: 2}),
}


@pytest.mark.parametrize("form", TIFFS)
def test_each_form_of_tiff_shows_the_same_picture(form):
    assert (displayable(decode_image(TIFFS[form])) == RAMP).all()


def test_a_tiff_with_alpha_keeps_its_colours_in_order(bad):
    samples = np.dstack([bad[..., ::-1], bad[..., 0]])[160:200, 100:140]
    assert np.array_equal(decode_image(tiff(samples, 8, 2, {338: 2})), bad[160:200, 100:140])


def test_a_tiff_that_would_be_misread_is_refused():
    with pytest.raises(FrameError, match="separate planes"):
        decode_image(tiff(np.dstack([RAMP] * 3), 16, 2, {284: 2}))


def mosaic(frame):
    """RGGB."""
    raw = frame[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = frame[::2, ::2, 2], frame[1::2, 1::2, 0]
    return raw


@pytest.mark.parametrize("shift", [(0, 0), (0, 1), (1, 0), (1, 1)])  # the four Bayer patterns
def test_a_bayer_mosaic_is_named(scorer, good, shift):
    with pytest.raises(FrameError, match="Bayer mosaic"):
        scorer.score(np.roll(mosaic(good), shift, (0, 1)))
    assert scorer.prepare(good[..., 1]).mosaic is None


def test_a_model_that_learnt_from_mosaics_judges_them(bad, tmp_path):
    frames = [mosaic(draw_part(np.random.default_rng(seed))[0]) for seed in range(30)]
    scorer = Scorer(build(frames[:20], tmp_path, size=128, views=20, steps=150))
    assert "pass" in {result.verdict for result in scorer.score_batch(frames[20:])}
    scorer = at_gamma(scorer, scorer.score(frames[0]).log_density + 1)
    assert scorer.score(frames[0]).verdict == scorer.score(mosaic(bad)).verdict == "reject"


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_a_wrong_bit_depth_is_named(scorer, bad, bits):
    with pytest.raises(FrameError, match=f"fit in {bits} bits, but the model expects 16"):
        scorer.score(bad.astype(np.uint16) << (bits - 8))


def test_a_dark_empty_view_in_16_bits_stays_a_reject(scorer):
    assert (
        scorer.score((belt(np.random.default_rng(0)) * 257).astype(np.uint16)).verdict == "reject"
    )


@pytest.mark.parametrize(("tag", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(scorer, bad, tag, turns):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = tag
    stored = Image.fromarray(np.rot90(bad[..., ::-1], turns))
    stored.save(file, "JPEG", quality=100, subsampling=0, exif=exif)
    Image.fromarray(bad[..., ::-1]).save(
        upright := io.BytesIO(), "JPEG", quality=100, subsampling=0
    )
    expected = score(scorer, upright.getvalue())
    assert score(scorer, file.getvalue()) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("size", [(960, 720), (1443, 1081), (4000, 3000)])
def test_another_resolution_of_the_same_view(scorer, good, bad, size):
    results = [
        scorer.score(cv2.resize(f, size, interpolation=cv2.INTER_LANCZOS4)) for f in (good, bad)
    ]
    assert [result.verdict for result in results] == ["pass", "reject"]
    assert results[1].heatmap.shape == size[::-1]


@pytest.mark.parametrize("shape", [(1000, 1000), (1001, 777), (40, 900), (30, 30)])
def test_resizing_keeps_a_thin_line_even_in_the_last_row(shape):
    frame = np.zeros(shape, np.uint8)
    frame[-1] = 255
    working = resized(frame, 64, 64, 65535)
    assert working.shape == (64, 64)
    assert working[-1].min() >= 0.9 * 65535 * min(1, 64 / shape[0])


@pytest.mark.parametrize("shape", [(100, 100, 3), (131, 257), (1300, 1100, 3)])
def test_halving_in_8_bits_is_alike_at_all_depths_and_within_half_a_level(shape):
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[::-1]
    quick = resized(frame, 64, 64, 65535, eight_bit=True)
    for deeper in (frame.astype(np.uint16) * 257, frame / 255):
        assert np.array_equal(resized(deeper, 64, 64, 65535, eight_bit=True), quick)
    assert np.abs(quick.astype(int) - resized(frame, 64, 64, 65535)).max() <= 257 // 2 + 2


def test_a_view_whose_rows_overlap_is_read_as_it_is():
    view = np.lib.stride_tricks.sliding_window_view(np.arange(60, dtype=np.uint8), 40)
    assert np.array_equal(resized(view, 16, 16, 65535), resized(view.copy(), 16, 16, 65535))


def test_12_bit_data_keeps_its_depth(tmp_path, caplog):
    random = np.random.default_rng(0)
    frames = [random.integers(500, 4096, (32, 32)).astype(np.uint16) for _ in range(12)]
    with caplog.at_level("INFO"):
        scorer = Scorer(build(frames, tmp_path, kind="image", width=4, steps=2))
    assert "white level is 4095" in caplog.text
    assert len(np.unique(scorer.prepare(frames[0]).values)) == len(np.unique(frames[0]))
    with pytest.raises(FrameError, match="white level 4095"):
        scorer.score(frames[0] * 16)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (np.zeros((360, 480, 3), np.uint8), "too dark"),
        (np.indices((360, 480)).sum(axis=0).astype(np.uint8) % 2, "too dark"),
        (np.full((360, 480), 255, np.uint8), "too bright"),
        (np.full((360, 480), np.nan), "floats from 0 to 1"),
        (np.full((360, 480), 200.0), "floats from 0 to 1"),
        (np.zeros((0, 0, 3), np.uint8), "empty"),
        (np.zeros((360, 480, 2), np.uint8), "channels"),
        (np.zeros((360, 480), np.int64), "int64"),
        (np.zeros((480, 360), np.uint8), r"0\.75.*1\.33"),
        (None, "NoneType"),
        (b"", "empty"),
        (b"not an image", "not an image"),
    ],
)
def test_a_bad_frame_is_named(scorer, frame, cause):
    with pytest.raises(FrameError, match=cause):
        scorer.score(frame)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif", ".webp"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.95])
def test_a_truncated_file_is_an_error(scorer, good, suffix, share):
    content = encode_image(good, suffix)
    with pytest.raises(FrameError, match="truncated"):
        scorer.score(content[: int(share * len(content))])


@pytest.mark.parametrize("model", ["patch_model", "image_model"])
def test_a_poor_frame_does_not_pass_even_the_laxest_gamma(model, request, good):
    scorer = Scorer(request.getfixturevalue(model))
    scorer = at_gamma(scorer, -1e30)
    poor = [cv2.GaussianBlur(good, (0, 0), 25), good // 4, np.full_like(good, 90)]
    assert [outcome.verdict for outcome in scorer.score_each([*poor, good])] == [
        *["error"] * 3,
        "pass",
    ]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_a_small_file_that_declares_a_huge_picture_is_refused(scorer, good, side):
    content = bytearray(encode_image(good))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(FrameError, match="160,000,000 pixels"):
        scorer.score(bytes(content))


def test_folders_as_people_keep_them(tmp_path, caplog):
    folder = tmp_path / ".hidden parent" / "Gut Teile"
    wanted = ["frame9.JPG", "frame10.jpg", "photo.heic", "sub folder/größe.PNG"]
    for name in [*wanted, "Thumbs.db", ".DS_Store", "._frame9.JPG", "__MACOSX/a.png", "notes.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / "sub folder/loop").symlink_to(folder)
    assert find_images(folder) == [folder / name for name in wanted]
    assert "notes.txt" in caplog.text
    assert "Thumbs" not in caplog.text
