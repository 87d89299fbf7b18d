"""The separate things in a mask of what differs from the empty belt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import cv2
import numpy as np

from ....arrays import Array

SMALLEST_PART = 0.005  # of the view
_REACH = 0.02  # of the view: specks this close together are pieces of one thing
_WAIST = 0.6  # of a thing's thickness


class Blob:
    """One thing in view. Lengths are shares of the view's width and height."""

    def __init__(self, contours: Sequence[Array], view_shape: tuple[int, ...]) -> None:
        self._contours, self._view_shape = contours, view_shape
        self.hull = cv2.convexHull(np.concatenate(contours))  # in pixels
        x, y, w, h = cv2.boundingRect(self.hull)
        self.edges = np.array([[x, y], [x + w, y + h]]) / view_shape[::-1]  # (near and far, axes)
        self.cut = self.edges == [[0], [1]]  # by the view's edges
        self.centre = self.edges.mean(axis=0)
        self.offset = float(np.hypot(*self.centre - 0.5))
        self.area = sum(map(cv2.contourArea, contours)) / (view_shape[0] * view_shape[1])

    def covers(self, point: Array | float) -> bool:
        return bool(((self.edges[0] <= point) & (point <= self.edges[1])).all())

    def has_waist(self) -> bool:
        """Whether it is two thick bodies that meet at a point, and not the ends of a rod."""
        filled = np.zeros(self._view_shape, np.uint8)
        cv2.drawContours(filled, self._contours, -1, 1, cv2.FILLED)
        depth = distance_to(np.pad(filled, 1) == 0)
        cores = depth > _WAIST * depth.max()
        return _count(distance_to(cores) <= depth.max()) < _count(cores)


def distance_to(mask: Array) -> Array:
    """From each pixel to the nearest that is set."""
    return cv2.distanceTransform(
        np.logical_not(mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )


def _count(mask: Array) -> int:
    return cv2.connectedComponents(mask.view(np.uint8))[0]


def find_blobs(mask: Array) -> list[Blob]:
    """Of any size. Things as large as a part stay apart, however narrow the gap."""
    reach = np.ones((1 + round(_REACH * max(mask.shape)),) * 2, np.uint8)
    labels = cv2.connectedComponents(cv2.dilate(mask, reach))[1]
    groups = defaultdict(list)
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y = contour[0, 0]
        groups[labels[y, x]].append(contour)
    return [blob for group in groups.values() for blob in _things(group, mask.shape)]


def _things(group: list[Array], shape: tuple[int, ...]) -> Iterator[Blob]:
    least = SMALLEST_PART * shape[0] * shape[1]
    hulls = [cv2.convexHull(contour) for contour in group if cv2.contourArea(contour) >= least]
    interlocked = any(cv2.intersectConvexConvex(a, b)[0] > 0 for a, b in combinations(hulls, 2))
    if len(hulls) < 2 or interlocked:
        yield Blob(group, shape)
    else:
        yield from (Blob([contour], shape) for contour in group)
