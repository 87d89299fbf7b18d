"""Keeps the nodes up with the handshake, and hands it what a PLC writes."""

import asyncio
import logging
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.ua import uaerrors

from ...settings import Address, in_url, is_loopback
from ...shots import LineError
from ...station import Station
from ..background import Background
from ..handshake import Handshake, Signals
from .access import Login, guarded_server
from .nodes import COUNTS, PART, PRODUCT, REQUEST, SEQUENCE, TRIGGER, add_nodes, node_id, readable

_PUBLISH_S = 0.02  # for subscribers; a read gets the signals of its own moment
_WRITABLE = {node_id(path): path for path in REQUEST}

# Or it prints a traceback for each refused request. What a user can act on, we say ourselves.
logging.getLogger("asyncua").addHandler(logging.NullHandler())


class OpcUa:
    """Any address but loopback needs a login."""

    def __init__(
        self, address: Address, station: Station, lifetime_s: float = 1, login: Login | None = None
    ) -> None:
        if not (login or is_loopback(address[0])):
            raise LineError(
                f"OPC UA on {address[0]} needs a certificate and a login: give --opcua-certificate,"
                " --opcua-key and --opcua-user, and set GPND_OPCUA_PASSWORD"
            )
        self._handshake, self._models = Handshake(station, lifetime_s), station.models
        self._handshake.limit_sequence(COUNTS - 1)
        self._shown: dict[str, str] = {}
        self._signals: Signals | None = None
        self._selected = ""
        self._background = Background()
        self._background.run(self._prepare(login))
        self.url = self._background.run(self._listen(address))

    async def _prepare(self, login: Login | None) -> None:
        server = self._server = await guarded_server(login)
        server.name, server.product_uri = "gpnd", "urn:gpnd"
        server.application_type = ua.ApplicationType.Server
        build = version("gpnd"), "", datetime.now(UTC)
        await server.set_build_info(server.product_uri, server.name, server.name, *build)
        await add_nodes(server, REQUEST | readable(self._handshake.signals(), self._models.names))
        server.subscribe_server_callback(CallbackType.PreRead, self._publish)
        server.subscribe_server_callback(CallbackType.PreWrite, self._check)
        server.subscribe_server_callback(CallbackType.PostWrite, self._obey)

    async def _listen(self, address: Address) -> str:
        self._server.set_endpoint(f"opc.tcp://{in_url(address)}")
        try:
            await self._server.start()
        except OSError as error:
            raise LineError(
                f"OPC UA cannot listen on {in_url(address)}: {error.strerror}"
            ) from None
        self._publishing = asyncio.create_task(self._keep_publishing())
        assert self._server.bserver
        return f"opc.tcp://{in_url((address[0], self._server.bserver.port))}"

    async def _keep_publishing(self) -> None:
        while True:
            await self._publish()
            await asyncio.sleep(_PUBLISH_S)

    async def _publish(self, *_: Any) -> None:
        """No await here waits, so no request sees half of one result and half of the next."""
        if (signals := self._handshake.signals()) == self._signals:
            return
        self._signals, now = signals, ua.DateTime.now(UTC)
        for path, value in readable(signals, self._models.names).items():
            if self._shown.get(path) != (text := repr(value.Value)):  # as text, NaN equals NaN
                self._shown[path] = text
                dated = ua.DataValue(value, SourceTimestamp=now, ServerTimestamp=now)
                await self._server.write_attribute_value(node_id(path), dated)

    def _check(self, event: ServerItemCallback, _: object) -> None:
        """All of a request or none of it, or a trigger could fire with the last part's id."""
        for write in event.request_params.NodesToWrite if event.is_external else ():
            self._check_one(write)

    def _check_one(self, write: ua.WriteValue) -> None:
        path, value, status = _WRITABLE.get(write.NodeId), write.Value.Value, write.Value.StatusCode
        if not path or write.AttributeId != ua.AttributeIds.Value:
            raise uaerrors.BadNotWritable
        if write.IndexRange or (status is not None and not status.is_good()):
            raise uaerrors.BadWriteNotSupported
        if not value or value.is_array or value.VariantType != REQUEST[path].VariantType:
            raise uaerrors.BadTypeMismatch
        if path == TRIGGER and value.Value and not self._handshake.takes_triggers:
            raise uaerrors.BadInvalidState

    async def _obey(self, event: ServerItemCallback, _: object) -> None:
        """After the whole request, so that the order of its nodes does not matter."""
        written = {_WRITABLE.get(write.NodeId) for write in event.request_params.NodesToWrite}
        if PRODUCT in written:
            self._select(self._requested(PRODUCT) or "")
        if TRIGGER in written:
            self._handshake.set_trigger(*map(self._requested, (TRIGGER, SEQUENCE, PART)))
        await self._publish()

    def _requested(self, path: str) -> Any:
        value = self._server.read_attribute_value(node_id(path)).Value
        return value and value.Value

    def _select(self, text: str) -> None:
        before, self._selected = self._selected, text.strip()  # a PLC may pad it
        if self._selected:
            self._handshake.hold_selection(self._selected, changed=self._selected != before)

    def close(self) -> None:
        self._background.run(self._server.stop())
        self._background.close()
