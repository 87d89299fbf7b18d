"""What a person should know about a calibration or an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    message: str
    sources: tuple[str, ...] = ()

    def __str__(self) -> str:
        more = f" and {len(self.sources) - 10} more" if len(self.sources) > 10 else ""
        return (
            f"{self.message}: {', '.join(self.sources[:10])}{more}"
            if self.sources
            else self.message
        )


def naming(message: str, sources: Sequence[str]) -> list[Finding]:
    """One finding about these frames, with their count in the place of {}; none if no frames."""
    return [Finding(message.format(len(sources)), tuple(sources))] if sources else []
