"""`capture` by HTTP: the camera's picture and its figures, for the set-up page."""

import json
from typing import Annotated

from fastapi import APIRouter, FastAPI, HTTPException, Query, Response

from ...arrays import Array
from ...errors import FrameError
from ...inputs.decoding import encode_image
from ...inputs.image import Box
from ...inputs.quality import measure_quality
from ...inputs.resizing import WHITE, SeenWhite, checked, displayable, resized
from ..station import Station
from .pages import add_page
from .server import make_app
from .watch_api import watch_app

_LONGEST_PX = 1920
_BURNT = 0.99 * WHITE

Pixels = Annotated[int, Query(ge=0)]


def setup_app(station: Station, token: str | None = None) -> FastAPI:
    """In front of the API of `watch`, which takes the triggers."""
    routes, white, (camera, *_) = APIRouter(), SeenWhite(), station.cameras

    @routes.get("/frame", response_class=Response)
    def frame(x: Pixels = 0, y: Pixels = 0, w: Pixels = 0, h: Pixels = 0) -> Response:
        """The newest frame as a JPEG. X-Frame has its true size, and the figures of this box."""
        shot = camera.latest
        if (outage := station.cameras.outage) or not shot or (image := shot.pixels()) is None:
            raise HTTPException(503, outage or (shot and shot.error) or "none has come yet")
        white_level = white.level(image)
        try:
            pixels = checked(image, white_level)
        except FrameError as error:
            raise HTTPException(503, str(error)) from None
        shown = _shrunk(pixels, white_level)
        region = _region(pixels, (x, y, w, h))
        facts = {
            "width": pixels.shape[1],
            "height": pixels.shape[0],
            "bits": white_level.bit_length() if pixels.itemsize == 2 else 8,
            "age_s": station.clock() - shot.arrived,
            **_figures(shown if region is None else _shrunk(region, white_level)),
        }
        headers = {"X-Frame": json.dumps(facts)}
        return Response(encode_image(displayable(shown), ".jpg"), 200, headers, "image/jpeg")

    app = make_app(routes, station.status, token)
    add_page(app, "setup.html")
    app.mount("", watch_app(station, token))
    return app


def _region(pixels: Array, box: Box) -> Array | None:
    x, y, w, h = box
    region = pixels[y : y + h, x : x + w]
    return region if region.size else None


def _shrunk(pixels: Array, white_level: int) -> Array:
    """A working image, (H, W, C), that is small enough to send several times a second."""
    height, width = pixels.shape[:2]
    scale = min(1, _LONGEST_PX / max(width, height))
    width, height = max(1, round(scale * width)), max(1, round(scale * height))
    return resized(pixels, width, height, white_level).reshape(height, width, -1)


def _figures(image: Array) -> dict[str, float]:
    brightness, sharpness = measure_quality(image)
    burnt = float((image >= _BURNT).mean())
    return {"brightness": brightness, "sharpness": sharpness, "burnt": burnt}
