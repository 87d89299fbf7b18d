"""The three kinds of model: how each reads its data, and makes samples of them."""

from .base import Kind
from .patches import PatchKind
from .whole import ImageKind, VectorKind

KINDS: dict[str, type[Kind]] = {"patch": PatchKind, "image": ImageKind, "vector": VectorKind}
