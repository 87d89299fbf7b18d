"""The handshake as Modbus TCP registers. docs/plc.md has the map."""

import asyncio
import struct
import threading

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from ...verdicts import is_flagged
from ..shots import LineError
from ..station import Station
from .handshake import Handshake, Signals

TRIGGER, SEQUENCE, SELECT = range(3)  # the registers that the PLC writes
STATUS = 3  # the first of those that it reads
STATUS_NAMES = (
    *("busy", "valid", "pass", "reject", "fault", "sequence"),
    *("heartbeat", "drift", "alarm", "model", "score_high", "score_low"),
    *("sequence_high", "provisional"),
)
_FUNCTIONS = (3, 4, 6, 16)  # read registers, write one, write several
_WORD = 2**16
_LOWEST_FLOAT32 = -3e38


def _status_registers(signals: Signals, products: list[str]) -> list[int]:
    score = struct.pack(">f", max(signals.log_density, _LOWEST_FLOAT32))
    values = {
        "busy": signals.busy,
        "valid": signals.verdict is not None,
        "pass": signals.verdict == "pass",
        "reject": signals.verdict is not None and is_flagged(signals.verdict),
        "fault": signals.fault,
        "sequence": signals.sequence,
        "sequence_high": signals.sequence // _WORD,
        "heartbeat": signals.heartbeat,
        "drift": "drift" in signals.alarms,
        "alarm": bool(signals.alarms.keys() - {"drift"}),
        "provisional": "provisional" in signals.alarms,
        "model": products.index(signals.product) + 1 if signals.product else 0,
        "score_high": int.from_bytes(score[:2]),
        "score_low": int.from_bytes(score[2:]),
    }
    return [values[name] % _WORD for name in STATUS_NAMES]


class Modbus:
    """Answers for any unit id, with the same map as holding and as input registers."""

    def __init__(self, address: tuple[str, int], station: Station, lifetime_s: float = 1) -> None:
        self._handshake, self._models = Handshake(station, lifetime_s), station.models
        if station.triggers:
            station.triggers.highest_sequence = _WORD - 1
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
            return self._write(dict(enumerate(values, address)), registers)
        status = _status_registers(self._handshake.signals(), self._models.names)
        registers[STATUS : STATUS + len(status)] = status
        return None

    def _write(self, written: dict[int, int], before: list[int]) -> ExcCodes | None:
        if max(written) >= STATUS:
            return ExcCodes.ILLEGAL_ADDRESS
        if written.get(TRIGGER) and not self._handshake.takes_triggers:
            return ExcCodes.ILLEGAL_VALUE
        if number := written.get(SELECT):
            name = dict(enumerate(self._models.names, 1)).get(number, f"number {number}")
            if number != before[SELECT] or name != self._models.wanted:  # PLCs write every cycle
                self._handshake.select(name)
        if TRIGGER in written:
            sequence = written.get(SEQUENCE, before[SEQUENCE])
            self._handshake.set_trigger(bool(written[TRIGGER]), sequence)
        return None

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
