"""The handshake by Modbus TCP."""

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from ..shots import LineError
from ..station import Station
from .background import Background
from .handshake import Handshake
from .registers import (
    END,
    MOST_VIEWS,
    PART,
    REQUEST,
    SELECT,
    SEQUENCE,
    STATUS,
    TRIGGER,
    WORD,
    readable,
    words_text,
)

_FUNCTIONS = (3, 4, 6, 16, 23)  # read registers, write one, write several, write and then read


class Modbus:
    """Answers for any unit id, with the same map as holding and as input registers."""

    def __init__(self, address: tuple[str, int], station: Station, lifetime_s: float = 1) -> None:
        self._handshake, self._models = Handshake(station, lifetime_s), station.models
        if len(station.models.views) > MOST_VIEWS:
            raise LineError(f"Modbus has registers for {MOST_VIEWS} views at most")
        self._request = [0] * (END - REQUEST)  # all that the PLC has written
        self._handshake.limit_sequence(WORD - 1)
        self._background = Background()
        try:
            self._server = self._background.run(self._listen(address))
        except RuntimeError:
            raise LineError("Modbus cannot listen on {}:{}".format(*address)) from None

    async def _listen(self, address: tuple[str, int]) -> ModbusTcpServer:
        registers = [
            SimData(0, count=STATUS, datatype=DataType.REGISTERS),
            SimData(STATUS, count=REQUEST - STATUS, datatype=DataType.REGISTERS, readonly=True),
            SimData(REQUEST, count=END - REQUEST, datatype=DataType.REGISTERS),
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
        if values:  # pymodbus has refused those that touch a read-only register
            return self._write(dict(enumerate(values, address % REQUEST)))
        shown = readable(self._handshake.signals(), self._models.names)
        registers[:END] = *self._request[:STATUS], *shown, *self._request
        return None

    def _write(self, written: dict[int, int]) -> ExcCodes | None:
        if written.get(TRIGGER) and not self._handshake.takes_triggers:
            return ExcCodes.ILLEGAL_VALUE
        before = self._request
        self._request = now = [written.get(place, word) for place, word in enumerate(before)]
        if number := written.get(SELECT):
            name = dict(enumerate(self._models.names, 1)).get(number, f"number {number}")
            self._handshake.hold_selection(name, changed=number != before[SELECT])
        if TRIGGER in written:
            part = words_text(now[PART - REQUEST :])
            self._handshake.set_trigger(bool(now[TRIGGER]), now[SEQUENCE], part)
        return None

    def close(self) -> None:
        self._background.run(self._server.shutdown())
        self._background.close()
