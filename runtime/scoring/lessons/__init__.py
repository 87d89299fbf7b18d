"""What was taught on the line. Both kinds of lesson read only the cells' residuals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats
from .defects import DefectFinder, Detector
from .signatures import WorstCells
from .variants import OpenVariant, Variant

TAUGHT = "taught"  # the name of the part of the score that taught defects give


@dataclass(frozen=True)
class Explained:
    """What good lessons leave of a frame. Only its worst cells are projected, which saves time."""

    variant: OpenVariant | None
    norm: Floats  # (P,)
    worst: WorstCells

    def left_of(self, residual: Floats) -> Floats:
        return self.variant.unexplained(residual) if self.variant else residual


class Lessons:
    """Ready to score. `defects` has the kind and the (N, 2, m) signatures of each lesson."""

    def __init__(
        self,
        variants: Sequence[Variant] = (),
        defects: Sequence[tuple[str, Floats]] = (),
        detector: Detector | None = None,
    ) -> None:
        newest = {variant.number: variant for variant in variants}
        self.variants = list(map(OpenVariant, newest.values()))
        self.kinds = [kind for kind, signatures in defects for _ in signatures]
        # As those photos would look today, after all that was taught as good since.
        self.signatures = np.array([self._left_of(s) for _, each in defects for s in each])
        self.finder = DefectFinder(detector, self.signatures, self.kinds) if detector else None

    def variant_of(self, signature: Floats) -> OpenVariant | None:
        """Of those whose gates admit it, the one that explains most of it; or else the marks."""
        admitting = [each for each in self.variants if each.admits(signature)]
        gated = [each for each in admitting if each.stored.gate]
        if len(gated) > 1:
            return min(gated, key=lambda each: np.square(each.unexplained(signature)).sum())
        return next(iter(gated or admitting), None)

    def _left_of(self, signature: Floats) -> Floats:
        variant = self.variant_of(signature)
        return variant.unexplained(signature) if variant else signature

    def explain(self, residual: Floats, norm: Floats) -> Explained:
        """From one frame's (P, m) residuals and their norms."""
        worst = WorstCells.of(residual, norm)
        if not (variant := self.variant_of(worst.signature)):
            return Explained(None, norm, worst)
        norm = variant.unexplained_norm(residual, norm)
        worst = WorstCells.of(residual, norm)
        left = replace(
            worst,
            residual=variant.unexplained(worst.residual),
            signature=variant.unexplained(worst.signature),
        )
        return Explained(variant, norm, left)


NO_LESSONS = Lessons()
