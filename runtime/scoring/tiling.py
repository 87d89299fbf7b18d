"""Cells of a working image, computed tile by tile so that memory does not grow with it."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field

from ..arrays import Array, Floats, joined
from ..inputs.resizing import WHITE
from ..schema import Record


def network_input(image: Array, gain: float = 1) -> Floats:
    """Working pixels as float32, with white at `gain`."""
    return np.multiply(image, gain / WHITE, dtype=np.float32)


class Tiling(Record):
    """Lengths are in cells, but for `cell_px`."""

    cell_px: int = Field(ge=1)
    rows: int = Field(ge=1)
    columns: int = Field(ge=1)
    margin: int = Field(ge=0)  # context on a tile's inner sides, whose cells are dropped

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return self.rows * self.cell_px, self.columns * self.cell_px, 3

    def describe(self, image: Array, features: Callable[[Floats], Floats], gain: float) -> Floats:
        """(P, m) descriptors in row order. `features` maps (1, H, W, C) to (1, h, w, m)."""
        px, grid = self.cell_px, []
        for top, kept_rows in self._spans(image.shape[0] // px, self.rows):
            strip, cells = image[top * px : (top + self.rows) * px], []
            for left, kept_columns in self._spans(image.shape[1] // px, self.columns):
                tile = strip[None, :, left * px : (left + self.columns) * px]
                cells.append(features(network_input(tile, gain))[0, kept_rows, kept_columns])
            grid.append(joined(cells, axis=1))
        return joined(grid).reshape(-1, grid[0].shape[-1])

    def _spans(self, length: int, tile: int) -> Iterator[tuple[int, slice]]:
        """Each tile's first cell, and the part of it that is kept."""
        done = 0
        while done < length:
            start = min(max(done - self.margin, 0), length - tile)
            stop = length if start + tile == length else start + tile - self.margin
            yield start, slice(done - start, stop - start)
            done = stop

    def grid(self, shape: tuple[int, ...]) -> tuple[int, int]:
        return shape[0] // self.cell_px, shape[1] // self.cell_px

    def inspected(self, shape: tuple[int, ...], ignored: Array | None) -> Array:
        """Indices of the cells that hold any pixel outside the ignore mask."""
        rows, columns = self.grid(shape)
        if ignored is None:
            return np.arange(rows * columns)
        return np.flatnonzero(~ignored.reshape(rows, self.cell_px, columns, -1).all(axis=(1, 3)))
