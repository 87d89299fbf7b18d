"""A Modbus TCP server with the trigger handshake. docs/line.md has the register map."""

import asyncio
import struct
import threading
from time import monotonic

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from ..result import Result
from .shots import LineError
from .station import Station
from .verdicts import Verdict

TRIGGER, SEQUENCE, SELECT = range(3)
STATUS = 3
STATUS_NAMES = (
    *("busy", "valid", "pass", "reject", "fault", "sequence"),
    *("heartbeat", "drift", "alarm", "model", "score_high", "score_low"),
)
_FUNCTIONS = (3, 4, 6, 16)  # read registers, write one, write several


class Handshake:
    """The status is worked out at each read, so it is right even while the loop hangs."""

    def __init__(self, station: Station, lifetime_s: float) -> None:
        self._station, self._lifetime_s = station, lifetime_s

    def write(self, before: list[int], after: list[int]) -> ExcCodes | None:
        station, rises = self._station, after[TRIGGER] and not before[TRIGGER]
        if rises and not station.triggers:
            return ExcCodes.ILLEGAL_VALUE
        if after[SELECT]:
            names = dict(enumerate(station.models.names, 1))
            name = names.get(after[SELECT], f"number {after[SELECT]}")
            if after[SELECT] != before[SELECT] or name != station.models.wanted:
                station.models.select(name)
        if rises and station.triggers:
            station.triggers.fire(after[SEQUENCE])
        return None

    def status(self) -> list[int]:
        station, (verdict, sequence, waiting, late) = self._station, self._current()
        models, alarms = station.models, station.alarms.active
        outcome = verdict.outcome if verdict else None
        sound = verdict and verdict.model == models.wanted and isinstance(outcome, Result)
        word = outcome.verdict if outcome and sound else "error" if verdict or late else None
        score = outcome.log_density if isinstance(outcome, Result) and sound else float("nan")
        return [
            *map(int, (waiting, word is not None, word == "pass", word == "reject")),
            int(word == "error" or (word is None and not station.status()["healthy"])),
            sequence % 2**16,
            int(2 * station.ticked) % 2**16,
            int("drift" in alarms),
            int(bool(alarms.keys() - {"drift"})),
            models.names.index(models.active) + 1 if models.active else 0,
            *struct.unpack(">2H", struct.pack(">f", max(score, -3e38))),
        ]

    def _current(self) -> tuple[Verdict | None, int, bool, bool]:
        """The verdict to show, its sequence number, and whether it is awaited or overdue."""
        station, now = self._station, monotonic()
        if not station.triggers:
            latest = station.latest
            if latest and not latest.shot.backlog and now - latest.decided < self._lifetime_s:
                return latest, latest.number, False, False
        elif trigger := station.triggers.latest:
            if trigger.answer.done():
                return trigger.answer.result(), trigger.sequence, False, False
            return None, trigger.sequence, now <= trigger.deadline, now > trigger.deadline
        return None, 0, False, False


class Modbus:
    """Answers for any unit id, with the same map as holding and as input registers."""

    def __init__(self, address: tuple[str, int], station: Station, lifetime_s: float = 1) -> None:
        self._handshake = Handshake(station, lifetime_s)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        try:
            self._server = asyncio.run_coroutine_threadsafe(
                self._listen(address), self._loop
            ).result()
        except RuntimeError:
            raise LineError("Modbus cannot listen on {}:{}".format(*address)) from None

    async def _listen(self, address: tuple[str, int]) -> ModbusTcpServer:
        registers = [
            SimData(0, count=STATUS, datatype=DataType.REGISTERS),
            SimData(STATUS, count=len(STATUS_NAMES), datatype=DataType.REGISTERS, readonly=True),
        ]
        server = ModbusTcpServer(SimDevice(0, registers, action=self._access), address=address)
        await server.serve_forever(background=True)
        return server

    async def _access(
        self,
        function: int,
        _start: int,
        address: int,
        count: int,
        registers: list[int],
        values: list[int] | list[bool] | None,
    ) -> ExcCodes | None:
        if function not in _FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if values:
            after = [*registers[:address], *values, *registers[address + count :]]
            return self._handshake.write(registers, after)
        registers[STATUS : STATUS + len(STATUS_NAMES)] = self._handshake.status()
        return None

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
