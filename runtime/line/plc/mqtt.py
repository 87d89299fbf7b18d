"""Verdicts to a broker, and triggers and changeovers from it."""

import json
import logging
import os
import ssl
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field, StrictInt, StrictStr, ValidationError

from ...schema import Record
from ..outputs import Output, record_output
from ..picking.pulse import Pulse, repeating
from ..shots import LineError
from ..station import Station
from .handshake import Handshake

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_WAIT_S = 2
_PROBE_S = 0.1
_STRICT_CHECKS = range(80, 95)  # OpenSSL's error codes under VERIFY_X509_STRICT

log = logging.getLogger("gpnd")


def _parsed(url: str) -> tuple[SplitResult, str, int]:
    """The URL's parts, its host and its port. The error leaves out the URL, for its password."""
    with suppress(ValueError):
        parts = urlsplit(url)
        has_wildcard = {"#", "+"} & set(parts.path)
        if parts.scheme in _PORTS and parts.hostname and not has_wildcard:
            return parts, parts.hostname, parts.port or _PORTS[parts.scheme]
    raise LineError("expected --mqtt as mqtt[s]://[user:password@]host[:port][/prefix]")


def _trusting(authority: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authority)
    except ssl.SSLError:
        raise LineError(f"--mqtt-ca: {authority} is not a certificate in PEM") from None


def _why_unreachable(error: BaseException | None) -> str:
    if not isinstance(error, ssl.SSLCertVerificationError):
        return f"no connection ({error}): check its address"
    is_strict = error.verify_code in _STRICT_CHECKS
    advice = "Python 3.13 checks this, so issue it anew" if is_strict else "see --mqtt-ca"
    return f"its certificate is not accepted ({error.verify_message}): {advice}"


class _Request(Record):
    sequence: int | None = Field(default=None, ge=0, lt=10**18)
    part: StrictStr | StrictInt | None = None


def _request(text: str) -> _Request | None:
    """A trigger is empty, a sequence number, or a JSON object."""
    try:
        if text.isdecimal():
            return _Request.model_validate({"sequence": text})
        return _Request.model_validate_json(text or "{}")
    except ValidationError:
        return None


class Mqtt:
    """For mqtt[s]://[user[:password]@]host[:port][/prefix]; or the password from the environment.

    Verdicts are not retained, and not kept while the broker is away: a late pass could be read
    as the next part's.
    """

    def __init__(self, url: str, station: Station, authority: Path | None = None) -> None:
        parts, host, port = _parsed(url)
        if authority and parts.scheme != "mqtts":
            raise LineError("--mqtt-ca needs an mqtts:// address; mqtt:// is not encrypted")
        self._station, self._prefix = station, parts.path.strip("/") or "gpnd"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        self._connected, self._probing = threading.Event(), ExitStack()
        self._handshake, self._pulse = Handshake(station), Pulse(station.clock)
        self._probe_is_out = self._was_refused = False
        if parts.username:
            password = unquote(parts.password or "") or os.environ.get("GPND_MQTT_PASSWORD")
            client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            client.tls_set_context(_trusting(authority))
        client.will_set(f"{self._prefix}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_disconnect, client.on_connect_fail = self._on_loss, self._on_no_connection
        client.on_unsubscribe = self._on_probe_answered
        client.connect_async(host, port, keepalive=5)
        client.loop_start()
        self._connected.wait(_WAIT_S)
        if self._handshake.takes_triggers:
            self._probing.enter_context(repeating(self._probe, _PROBE_S))

    def _probe(self) -> None:
        """A message bears no time, so see whether the broker answers promptly.

        Every broker answers a request to unsubscribe, whatever its access rules.
        """
        if self._connected.is_set() and not self._probe_is_out:
            self._probe_is_out = True
            self._client.unsubscribe(f"{self._prefix}/probe")

    def _on_probe_answered(self, *_: Any) -> None:
        self._pulse.beat()
        self._probe_is_out = False

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        self._station.alarms.set("broker", f"refused: {reason}" if reason.is_failure else None)
        self._was_refused = reason.is_failure
        if not reason.is_failure:
            self._pulse.restart()  # a new session holds no earlier triggers
            self._probe_is_out = False
            client.subscribe([(f"{self._prefix}/{name}", 0) for name in ("trigger", "model")])
            client.publish(f"{self._prefix}/status", "online", retain=True)
            self._connected.set()

    def _on_loss(self, *_: Any) -> None:
        self._connected.clear()
        if not self._was_refused:  # a broker hangs up after a refusal, which says more
            self._station.alarms.set("broker", "the broker ended the connection")
        self._was_refused = False

    def _on_no_connection(self, *_: Any) -> None:
        """paho passes no error, but calls this while it handles one."""
        self._station.alarms.set("broker", _why_unreachable(sys.exception()))

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        text = message.payload.decode(errors="replace").strip()
        if message.topic.endswith("/model"):
            # A retained name comes again at each reconnection, and must not undo a later choice.
            if text and not (message.retain and self._station.models.wanted):
                self._handshake.select(text)
        elif message.retain or not self._handshake.takes_triggers:
            log.warning("ignored a trigger that is retained, or came without --pick trigger")
        elif request := _request(text):
            part = None if request.part is None else str(request.part)
            self._handshake.request(request.sequence, self._pulse.held_s(), part)
        else:
            expected = '7 or {"sequence": 7, "part": "SN-1"}'
            log.warning("ignored the trigger %r: expected one like %s", text[:100], expected)

    def _publish(self, record: dict[str, Any]) -> None:
        if not self._connected.is_set():
            raise ConnectionError("the broker is not connected")
        sent = self._client.publish(f"{self._prefix}/result", json.dumps(record))
        sent.wait_for_publish(_WAIT_S)
        if not sent.is_published():
            raise TimeoutError("the broker does not take messages")

    def output(self) -> Output[dict[str, Any]]:
        return record_output("mqtt", self._publish)

    def close(self) -> None:
        self._probing.close()
        self._client.on_disconnect = None
        self._client.publish(f"{self._prefix}/status", "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()
