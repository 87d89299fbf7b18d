"""What was taught on the line. Good lessons come first: a defect is what they leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, Floats
from ..design import Design
from ..kinds import Patches
from ..manifold import Rebuilt
from .defects import DefectFinder, Detector
from .signatures import WorstCells
from .tints import Tint, tint_of
from .variants import MARKS, OpenVariant, Variant

TAUGHT = "taught"  # the name of the part of the score that taught defects give


@dataclass(frozen=True)
class Explained:
    """What good lessons leave of a frame. Only its worst cells are projected, which saves time."""

    variant: OpenVariant | None
    rebuilt: Rebuilt  # of one frame; its norms are of what is left, and its residuals not yet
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
        self.tints = list(dict.fromkeys(each.tint for each in newest.values() if each.tint))
        self.kinds = [kind for kind, signatures in defects for _ in signatures]
        # As those photos would look today, after all that was taught as good since.
        self.signatures = np.array([self.left_of(s, s) for _, each in defects for s in each])
        self.finder = DefectFinder(detector, self.signatures, self.kinds) if detector else None

    def variant_of(self, signature: Floats, tint: Tint | None = None) -> OpenVariant | None:
        """Of those that admit it, the one that explains most of it; or else the marks."""
        admitting = [each for each in self.variants if each.admits(signature, tint)]
        proper = [each for each in admitting if each.stored.number != MARKS]
        if len(proper) > 1:
            return min(proper, key=lambda each: np.square(each.unexplained(signature)).sum())
        return next(iter(proper or admitting), None)

    def left_of(self, residual: Floats, signature: Floats) -> Floats:
        """Of some stored residuals of a frame with this signature."""
        variant = self.variant_of(signature)
        return variant.unexplained(residual) if variant else residual

    def untinted(self, values: Array) -> tuple[Array, Tint | None]:
        """A batch of one frame, as the networks are to see it, and the tint that was undone."""
        tint = tint_of(values[0], self.tints)
        return tint.undone(values[0])[None] if tint else values, tint

    def explain(self, rebuilt: Rebuilt, design: Design, tint: Tint | None) -> Explained:
        """`rebuilt` is of one frame, from which this tint was undone."""
        assert isinstance(design, Patches)
        worst = WorstCells.of(rebuilt.residual[0], rebuilt.residual_norm[0])
        if not (variant := self.variant_of(worst.signature, tint)):
            return Explained(None, rebuilt, worst)
        if variant.stamp:
            rebuilt = variant.stamp.covered(rebuilt, design)
        norm = variant.unexplained_norm(rebuilt.residual[0], rebuilt.residual_norm[0])
        worst = WorstCells.of(rebuilt.residual[0], norm)
        left = replace(
            worst,
            residual=variant.stored.level * variant.unexplained(worst.residual),
            signature=variant.stored.level * variant.unexplained(worst.signature),
            variant=variant.stored.number,
        )
        return Explained(variant, replace(rebuilt, residual_norm=norm[None]), left)


NO_LESSONS = Lessons()
