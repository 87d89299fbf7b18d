"""Limits on HTTP clients. When room runs out, the one that has been silent longest gives way."""

import asyncio
from time import monotonic

from fastapi import Request
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 128
_UPLOAD_S = 30


class Connection(H11Protocol):
    """Uvicorn's own limit refuses the newcomer, so silent clients would keep everyone out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._heard = monotonic()
        peers = (each for each in self.connections if isinstance(each, Connection))
        held = [each for each in peers if not each.transport.is_closing()]
        if len(held) > MOST_CONNECTIONS:
            min(held, key=lambda each: (each._awaits_answer, each._heard)).transport.abort()

    def data_received(self, data: bytes) -> None:
        self._heard = monotonic()
        super().data_received(data)

    @property
    def _awaits_answer(self) -> bool:
        return bool(self.cycle and not self.cycle.more_body and not self.cycle.response_started)


class Uploads:
    """Bodies on their way, which together hold no more than `room` bytes."""

    def __init__(self, largest: int, room: int) -> None:
        self._largest, self._room = largest, room
        self._sizes: dict[asyncio.Timeout, int] = {}  # the longest silent first

    async def receive(self, request: Request) -> bytes | None:
        """None if it is too large. Raises TimeoutError if it takes too long or must give way."""
        if int(request.headers.get("content-length", 0)) > self._largest:
            return None
        body = bytearray()
        async with asyncio.timeout(_UPLOAD_S) as upload:
            try:
                async for part in request.stream():
                    body += part
                    if len(body) > self._largest:
                        return None
                    self._grow(upload, len(body))
            finally:
                self._sizes.pop(upload, None)
        return bytes(body)

    def _grow(self, upload: asyncio.Timeout, size: int) -> None:
        self._sizes.pop(upload, None)
        self._sizes[upload] = size
        while sum(self._sizes.values()) > self._room:
            del self._sizes[silent := next(iter(self._sizes))]
            if not silent.expired():
                silent.reschedule(0)
