"""Where the fault is: heat in the frame's coordinates, regions and overlays.

Heat is 1 where a sample's log density equals γ, and higher where it is worse.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..frames import Frame
from ..inputs.image import Box, ImagePreprocessing, load_frame
from ..inputs.photos import tagged
from ..inputs.resizing import displayable, fitted
from .outline import outlined

_SHOWN_FROM, _RED_AT = 0.95, 2.5  # the overlay's fixed scale
_ALWAYS_SHOWN = 1.25  # cooler areas are left out beside a clear defect, which they would obscure
# Finding lines takes 15 bytes a pixel, so beyond the first size it is done at the second.
_FINEST_PX, _COARSE_PX = 2400, 1300
_UNDRAWN = 1  # no line has this much blue
_UNINSPECTED = 0.9  # the most heat that a place can have which nothing looked at


def cell_heat(heat: Floats, inspected: Array, grid: tuple[int, int]) -> Floats:
    """(B, h, w): the samples' (B, P) heat in its place on the grid."""
    low = heat.min(axis=1, keepdims=True, initial=_UNINSPECTED)
    cells = np.full((len(heat), grid[0] * grid[1]), low, np.float32)
    cells[:, inspected] = heat
    return cells.reshape(-1, *grid)


def pixel_heat(heat: Floats, residual: Floats) -> Floats:
    """A whole frame has one heat. The (B, C, H, W) residual spreads it, with that at the peak."""
    energy = np.abs([cv2.blur(plane, (3, 3)) for plane in np.square(residual).sum(axis=1)])
    share = np.sqrt(energy / energy.max(axis=(1, 2), keepdims=True, initial=1e-12))
    peak = heat.astype(np.float32)[:, None, None]
    return np.asarray(peak - np.maximum(peak, 1) * (1 - share))


@dataclass(frozen=True)
class Region:
    """Connected cells beyond γ, in the frame's own pixels."""

    box: Box
    area_px: int
    peak: tuple[int, int]  # x, y
    peak_heat: float


@dataclass(frozen=True)
class HeatGrid:
    """Heat by cell. It is small, and is enlarged to the frame only on request."""

    cells: Floats  # (h, w) float32, over the region of interest
    size: tuple[int, int]  # the frame's width and height
    preprocessing: ImagePreprocessing
    scale: float  # nats to one unit of heat
    tones: Floats | None = None  # of cells that are coarse enough to need `outlined`
    everywhere: bool = False  # the frame as a whole is at fault, so it is the one region

    def raised(self, nats: float) -> "HeatGrid":
        """As it would be with γ higher by `nats`."""
        return replace(self, cells=self.cells + np.float32(nats / self.scale))

    def enlarged(self, size: tuple[int, int] | None = None) -> Floats:
        """(H, W) float32. What is not inspected takes the lowest value."""
        cells = self.cells if self.tones is None else outlined(self.cells, self.tones, _SHOWN_FROM)
        low = float(self.cells.min(initial=_UNINSPECTED))
        return self._placed(cells, size or self.size, low)

    def _placed(self, cells: Array, size: tuple[int, int], elsewhere: float) -> Array:
        """`cells` stretched over what is inspected in a frame of this size."""
        width, height = size
        x, y, w, h = self.preprocessing.roi_box(width, height)
        inside = cv2.resize(cells, (w, h))
        if (ignored := self.preprocessing.ignored) is not None:
            mask = cv2.resize(ignored.view(np.uint8), (w, h), interpolation=cv2.INTER_NEAREST_EXACT)
            inside[mask > 0] = elsewhere
        if (w, h) == size:
            return inside
        return np.pad(inside, ((y, height - y - h), (x, width - x - w)), constant_values=elsewhere)

    def regions(self) -> tuple[Region, ...]:
        """Worst first. The hottest cell always counts: a reject's worst sample is beyond γ."""
        beyond = (self.cells >= min(1.0, self.cells.max())) | self.everywhere
        count, labels, stats, _ = cv2.connectedComponentsWithStats(beyond.view(np.uint8))
        regions = (self._region(labels == label, stats[label]) for label in range(1, count))
        return tuple(sorted(regions, key=lambda region: -region.peak_heat))

    def _region(self, member: Array, stats: Array) -> Region:
        x, y, w, h = self.preprocessing.roi_box(*self.size)
        origin, cell = np.array([x, y]), np.array([w, h]) / self.cells.shape[::-1]
        start = np.floor(origin + stats[:2] * cell).astype(int)
        stop = np.ceil(origin + (stats[:2] + stats[2:4]) * cell - 1e-6).astype(int)
        row, column = divmod(int(np.where(member, self.cells, -np.inf).argmax()), member.shape[1])
        peak = origin + (np.array([column, row]) + 0.5) * cell
        return Region(
            box=(int(start[0]), int(start[1]), int(stop[0] - start[0]), int(stop[1] - start[1])),
            area_px=max(1, round(float(stats[4] * cell.prod()))),
            peak=(int(peak[0]), int(peak[1])),
            peak_heat=float(self.cells[row, column]),
        )

    def overlay(self, frame: Frame, regions: tuple[Region, ...], max_side: int | None) -> Array:
        """8-bit BGR, with a line around each hot area, which itself stays as it was taken.

        A frame with no regions has passed, and gets no line: single hot cells are ordinary.
        """
        size, is_file = fitted(self.size, max_side), not isinstance(frame, np.ndarray)
        white_level = self.preprocessing.white_level
        picture = displayable(load_frame(frame), white_level, size, is_spare=is_file)
        if not regions:
            return picture
        if max(size) <= _FINEST_PX:
            self._outline(picture, regions)
        else:
            step = -(-max(size) // _COARSE_PX)
            lines = np.full_like(picture[::step, ::step], _UNDRAWN)
            self._outline(lines, regions)
            _paint(picture, lines, step)
        return tagged(picture)

    def _outline(self, picture: Array, regions: tuple[Region, ...]) -> None:
        size = picture.shape[1], picture.shape[0]
        heat, inspected = self.enlarged(size), self._placed(np.ones((1, 1), np.uint8), size, 0)
        if self.everywhere:
            _draw_outlines(picture, heat, inspected, inspected)
            return
        level = min(_SHOWN_FROM + max(regions[0].peak_heat - 1, 0) / 4, _ALWAYS_SHOWN)
        hot, (x, y) = (heat > level).view(np.uint8), regions[0].peak
        hot[y * size[1] // self.size[1], x * size[0] // self.size[0]] = 1  # the worst place always
        _draw_outlines(picture, heat, hot, inspected)
        if 2 * cv2.countNonZero(hot) > cv2.countNonZero(inspected):  # that line points at nothing
            worst = heat > (np.median(heat[hot > 0]) + heat.max()) / 2
            _draw_outlines(picture, heat, worst.view(np.uint8), inspected)


def _paint(picture: Array, lines: Array, step: int) -> None:
    """Each drawn pixel of `lines` becomes a square of `step` pixels."""
    rows, columns = np.nonzero(lines[..., 0] != _UNDRAWN)
    colours, (height, width) = lines[rows, columns], picture.shape[:2]
    for down, across in np.ndindex(step, step):
        y, x = (
            (step * rows + down).clip(max=height - 1),
            (step * columns + across).clip(max=width - 1),
        )
        picture[y, x] = colours


def _draw_outlines(picture: Array, heat: Floats, hot: Array, inspected: Array) -> None:
    """Yellow around heat that peaks at γ, and red far beyond it. A black edge shows on any part."""
    line_px = max(1, round(max(picture.shape) / 300))
    areas = cv2.dilate(hot, _square(4 * line_px)) & inspected
    within = cv2.erode(areas, _square(line_px), borderValue=0)
    picture[areas > cv2.erode(within, _square(max(1, line_px // 2)), borderValue=0)] = 0
    count, labels = cv2.connectedComponents(areas)
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, labels[hot > 0], heat[hot > 0])
    colours = np.full((count, 3), (0, 0, 255), np.uint8)
    colours[:, 1] = 230 * np.clip((_RED_AT - peaks) / (_RED_AT - 1), 0, 1)
    line = areas > within
    picture[line] = colours[labels[line]]


def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
