"""The handshake's signals as 16-bit registers. docs/plc.md has the map."""

import struct
from collections.abc import Sequence

from ..parts import MOST_BYTES
from .handshake import VERDICT_CODES, Signals, ViewSignals

WORD = 2**16
PART_WORDS = MOST_BYTES // 2

TRIGGER, SEQUENCE, SELECT = range(3)  # the registers that the PLC writes
STATUS = 3  # the first of those that it reads
STATUS_NAMES = (
    *("busy", "valid", "pass", "reject", "fault", "sequence"),
    *("heartbeat", "drift", "alarm", "model", "score_high", "score_low"),
    *("sequence_high", "provisional", "gamma_high", "gamma_low", "review", "view"),
)
RESULT_PART, VIEWS, VIEW_WORDS = 32, 64, 5
# Registers 0 to 2 once more, so that one request can write them with the part's id behind them.
REQUEST = 200
PART = REQUEST + STATUS
END = PART + PART_WORDS
MOST_VIEWS = (REQUEST - VIEWS) // VIEW_WORDS

_LARGEST_FLOAT32 = 3e38


def readable(signals: Signals, products: Sequence[str]) -> list[int]:
    """The registers from STATUS up to REQUEST. Those with no meaning are 0."""
    views = [word for view in signals.views for word in _view_words(view)]
    return [
        *_padded(_status_words(signals, products), RESULT_PART - STATUS),
        *text_words(signals.part or ""),
        *_padded(views, REQUEST - VIEWS),
    ]


def _padded(words: list[int], count: int) -> list[int]:
    return words + [0] * (count - len(words))


def _status_words(signals: Signals, products: Sequence[str]) -> list[int]:
    values = {
        **signals.flags,
        "sequence": signals.sequence,
        "sequence_high": signals.sequence // WORD,
        "heartbeat": signals.heartbeat,
        "model": products.index(signals.product) + 1 if signals.product else 0,
        "view": signals.views.index(signals.worst) + 1 if signals.view else 0,
    }
    values["score_high"], values["score_low"] = _float_words(signals.worst.log_density)
    values["gamma_high"], values["gamma_low"] = _float_words(signals.worst.gamma)
    return [values[name] % WORD for name in STATUS_NAMES]


def _view_words(view: ViewSignals) -> tuple[int, ...]:
    return VERDICT_CODES[view.verdict], *_float_words(view.log_density), *_float_words(view.gamma)


def _float_words(value: float) -> tuple[int, ...]:
    """As float32, high word first. NaN stays NaN."""
    bounded = min(max(value, -_LARGEST_FLOAT32), _LARGEST_FLOAT32)
    return struct.unpack(">2H", struct.pack(">f", bounded))


def text_words(text: str) -> tuple[int, ...]:
    """Two bytes to a register, the first in the high half, and then zeros."""
    return struct.unpack(f">{PART_WORDS}H", text.encode().ljust(MOST_BYTES, b"\0"))


def words_text(words: Sequence[int]) -> str:
    """Up to the first zero byte."""
    return struct.pack(f">{len(words)}H", *words).partition(b"\0")[0].decode(errors="replace")
