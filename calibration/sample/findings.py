"""What a person should know about a calibration or an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass

_NAMED = 10


@dataclass(frozen=True)
class Finding:
    message: str
    sources: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.sources:
            return self.message
        more = f" and {len(self.sources) - _NAMED} more" if len(self.sources) > _NAMED else ""
        return f"{self.message}: {', '.join(self.sources[:_NAMED])}{more}"


def naming(message: str, sources: Sequence[str]) -> list[Finding]:
    """One finding about these frames, with their count in the place of {}; none if no frames."""
    return [Finding(message.format(len(sources)), tuple(sources))] if sources else []
