"""A density for rows that form many clusters: mixtures of flat Student's t distributions.

The decoder's manifold is one smooth surface, so it also spans the gaps between the clusters.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Archive, Array, Floats
from .geometry import ONE_THREAD

CLUSTERS = "clusters.npz"
FREEDOM = 4  # degrees; with such heavy tails, a far row's score follows its distance's logarithm
_BLOCK = 128  # rows, whose products with every cluster stay in the cache
_NEGLIGIBLE = -80  # nats; the exponential of less is a subnormal number, and those are slow


@dataclass(frozen=True)
class Clusters(Archive):
    """E mixtures of K clusters. Each cluster is round, but for q directions in which it is wider.

    With e = x `metric` − `centres`, a row's squared distance is (‖e‖² − ‖`axes` e‖²) / `variances`.
    """

    metric: Floats  # (E, m, m)
    centres: Floats  # (E, K, m)
    axes: Floats  # (E, K, q, m)
    variances: Floats  # (E, K)
    log_peaks: Floats  # (E, K): the cluster's share times its density at its centre

    def __call__(self, x: Floats) -> tuple[Floats, Floats]:
        """The (B,) log densities of (B, m) rows, and what each of their values adds to the squared
        distance from the likeliest cluster. Both are means over the mixtures."""
        y = _product(x, self.metric)
        blocks = (y[:, start : start + _BLOCK] for start in range(0, len(x), _BLOCK))
        sums, nearest = map(
            np.hstack, zip(*(_log_sum(self._terms(b)) for b in blocks), strict=True)
        )
        return sums.mean(axis=0, dtype=np.float64), self._by_value(y, nearest)

    def _by_value(self, y: Floats, nearest: Array) -> Floats:
        own = np.arange(len(nearest))[:, None], nearest
        offsets, axes = y - self.centres[own], self.axes[own]
        along = np.vecdot(axes, offsets[:, :, None])
        pull = (offsets - np.einsum("ebq,ebqm->ebm", along, axes)) / self.variances[own][..., None]
        shares = _product(offsets, self._unmetric) * _product(pull, self.metric.mT)
        return np.asarray(np.maximum(shares.mean(axis=0), 0))

    def _terms(self, y: Floats) -> Floats:
        """(E, B, K) log densities. The distances are small differences, so they need float64."""
        lengths = np.vecdot(y, y)[..., None]
        extended = np.concatenate([y, np.ones_like(lengths), lengths], axis=2)
        products = _product(extended[:, None], self._forms)
        whole, along = products[:, 0], products[:, 1:]
        ratios = (whole - np.einsum("eqbk,eqbk->ebk", along, along)).astype(np.float32)
        terms: Floats = np.log(ratios, out=ratios)
        terms *= -(y.shape[2] + FREEDOM) / 2
        terms += self.log_peaks[:, None].astype(np.float32)
        return terms

    @cached_property
    def _forms(self) -> Floats:
        """(E, 1 + q, m + 2, K). From (y, 1, ‖y‖²) they give 1 + ‖e‖²/s and each axis's e/√s,
        where s is `FREEDOM` times the variance."""
        centres, scale = self.centres[:, :, None], FREEDOM * self.variances[..., None, None]
        squares, offsets = np.vecdot(centres, centres), np.vecdot(self.axes, centres)[..., None]
        whole = [-2 * centres, squares[..., None] + scale, np.ones_like(scale)]
        along = [self.axes, -offsets, np.zeros_like(offsets)]
        forms = np.concatenate([np.block(whole) / scale, np.block(along) / scale**0.5], axis=2)
        return np.ascontiguousarray(forms.transpose(0, 2, 3, 1))

    @cached_property
    def _unmetric(self) -> Floats:
        """The metric's columns are at right angles."""
        return np.asarray(self.metric.mT / np.square(self.metric).sum(axis=1)[..., None])


def _product(rows: Floats, matrices: Floats) -> Floats:
    """(..., B, a) times (..., a, b), in pieces that leave OpenBLAS's threads asleep."""
    count, step = rows.shape[-2], max(1, ONE_THREAD // math.prod(matrices.shape[-2:]))
    products = np.empty((*matrices.shape[:-2], count, matrices.shape[-1]))
    for start in range(0, count, step):
        some = slice(start, start + step)
        np.matmul(rows[..., some, :], matrices, out=products[..., some, :])
    return products


def _log_sum(terms: Floats) -> tuple[Floats, Array]:
    """Over the last axis, and where the largest term is. It overwrites `terms`."""
    where = terms.argmax(axis=-1)
    largest = np.take_along_axis(terms, where[..., None], axis=-1)
    terms -= largest
    np.maximum(terms, _NEGLIGIBLE, out=terms)
    return largest[..., 0] + np.log(np.exp(terms, out=terms).sum(axis=-1)), where
