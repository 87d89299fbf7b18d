"""What the simulated producer lacks: features on a real GenApi node map, and pixel formats.

No producer is loaded here.
"""

import numpy as np
import pytest

from runtime.line.shots import LineError
from runtime.line.sources.camera import CameraSettings

genapi = pytest.importorskip("genicam.genapi")

from runtime.line.sources.genicam.connection import GenICamConnection, _layout  # noqa: E402
from runtime.line.sources.genicam.features import configure  # noqa: E402
from runtime.line.sources.genicam.pixels import Layout, can_read  # noqa: E402

HEADER = """<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="M"
 VendorName="V" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1"
 SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0"
 ProductGuid="00000000-0000-0000-0000-000000000001"
 VersionGuid="00000000-0000-0000-0000-000000000002"><Category Name="Root"/>"""


def choice(name, *names, **numbered):
    values = {each: number for number, each in enumerate(names)} | numbered
    entries = (f'<EnumEntry Name="{n}"><Value>{v}</Value></EnumEntry>' for n, v in values.items())
    first = next(iter(values.values()))
    return f'<Enumeration Name="{name}">{"".join(entries)}<Value>{first}</Value></Enumeration>'


def number(kind, name, locked_by=None):
    lock = f"<pIsLocked>{locked_by}</pIsLocked>" if locked_by else ""
    return f'<{kind} Name="{name}">{lock}<Value>8</Value><Min>0</Min><Max>9000000</Max></{kind}>'


def camera(exposure="ExposureTime", gain=("Float", "Gain")):
    """It starts on automatic, which locks the exposure and the gain, and waiting for triggers."""
    features = [
        choice("ExposureAuto", Continuous=1, Off=0),
        choice("GainAuto", Continuous=1, Off=0),
        choice("TriggerSelector", "AcquisitionStart", "FrameStart"),
        choice("TriggerMode", "On", "Off"),
        choice("TriggerSource", "Line1", "Line0", "Software"),
        choice("PixelFormat", YUV422Packed=0x210001F, RGB8Packed=0x2180014),
        number("Float", exposure, "ExposureAuto"),
        number(*gain, "GainAuto"),
        *(number("Integer", name) for name in ("Width", "Height", "Fired")),
        '<Command Name="TriggerSoftware"><pValue>Fired</pValue><CommandValue>1</CommandValue>'
        "</Command>",
    ]
    nodes = genapi.NodeMap()
    nodes.load_xml_from_string(f"{HEADER}{''.join(features)}</RegisterDescription>")
    return nodes


@pytest.mark.parametrize(
    ("exposure", "gain"),
    [("ExposureTime", ("Float", "Gain")), ("ExposureTimeAbs", ("Integer", "GainRaw"))],
)
def test_exposure_and_gain_are_set_under_new_names_and_old(exposure, gain):
    configure(nodes := camera(exposure, gain), CameraSettings(exposure=1_500_000, gain=6))
    assert (nodes.get_node(exposure).value, nodes.get_node(gain[1]).value) == (1_500_000, 6)
    assert nodes.TriggerMode.value == "Off"


def test_a_setting_that_another_undoes_is_an_error():
    nodes = camera()
    genapi.register(nodes.Gain.node, lambda _: nodes.ExposureTime.set_value(20))
    with pytest.raises(LineError, match="exposure 500 but reports 20"):
        configure(nodes, CameraSettings(exposure=500, gain=6))


@pytest.mark.parametrize(("given", "source"), [("software", "Software"), ("Line0", "Line0")])
def test_a_trigger_is_chosen_sent_and_watched_over(given, source):
    configure(nodes := camera(), CameraSettings(camera_trigger=given))
    assert (nodes.TriggerSelector.value, nodes.TriggerSource.value) == ("FrameStart", source)
    connection = object.__new__(GenICamConnection)
    connection._nodes = nodes
    connection.check()
    connection.fire()
    assert nodes.Fired.value == 1
    nodes.TriggerMode.value = "Off"
    with pytest.raises(LineError, match="no longer waits"):
        connection.check()


def test_a_wrong_choice_is_answered_with_the_right_ones():
    with pytest.raises(LineError, match="cannot be Line7, only Line1, Line0, Software"):
        configure(camera(), CameraSettings(camera_trigger="Line7"))
    with pytest.raises(LineError, match="takes no focus"):
        configure(camera(), CameraSettings(focus=3))
    with pytest.raises(LineError, match=r"cannot read YUV422Packed.*has: RGB8Packed"):
        _layout(nodes := camera())
    configure(nodes, CameraSettings(pixel_format="RGB8Packed"))
    assert _layout(nodes) == Layout("RGB8", 8, 8)


def encoded(row, depth):
    """One row as the Pixel Format Naming Convention and GigE Vision lay it out, bit by bit."""
    bits, values = int(depth.rstrip("Ppacked")), row.tolist()
    if depth.endswith("Packed"):  # the high bytes of two pixels, with their low bits between
        low = bits - 8
        pairs = zip(values[::2], values[1::2], strict=True)
        return b"".join(bytes([a >> low, a % 2**low | b % 2**low << 4, b >> low]) for a, b in pairs)
    step = bits if depth.endswith("p") or bits == 8 else 16
    stream = sum(value << step * place for place, value in enumerate(values))
    return stream.to_bytes(step * len(values) // 8, "little")


DEPTHS = ["8", "10", "12", "16", "10p", "12p", "10Packed", "12Packed"]


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("depth", [*DEPTHS, "14"])
def test_grey_formats_keep_every_value(depth, padding):
    values = np.random.default_rng(0).integers(2 ** int(depth.rstrip("Ppacked")), size=(6, 8))
    content = b"ab" + b"".join(encoded(row, depth) + bytes(padding) for row in values) + b"chunks"
    assert can_read(f"Mono{depth}")
    image = Layout(f"Mono{depth}", 8, 6).image(content, 2, padding)
    assert np.array_equal(image, values)
    assert image.dtype == (np.uint8 if depth == "8" else np.uint16)


@pytest.mark.parametrize("pattern", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_bayer_formats_become_bgr(pattern):
    for depth in DEPTHS:
        colour = dict(zip("BGR", [10, 100, 2 ** int(depth.rstrip("Ppacked")) - 1], strict=True))
        mosaic = np.tile(np.reshape([colour[each] for each in pattern], (2, 2)), (3, 4))
        format = f"Bayer{pattern[:2]}{depth}"
        assert can_read(format)
        image = Layout(format, 8, 6).image(b"".join(encoded(row, depth) for row in mosaic))
        assert (image == list(colour.values())).all(), format


@pytest.mark.parametrize("format", ["RGB8", "RGBa8", "BGR8", "BGRa8"])
def test_colour_formats_become_bgr(format):
    pixel = bytes({"B": 1, "G": 2, "R": 3, "a": 9}[letter] for letter in format[:-1])
    assert can_read(format) and (Layout(format, 4, 2).image(8 * pixel) == [1, 2, 3]).all()


def test_other_formats_are_refused():
    assert not any(map(can_read, ["Mono8s", "Mono4p", "RGB10", "RGB8_Planar", "Coord3D_C16"]))
