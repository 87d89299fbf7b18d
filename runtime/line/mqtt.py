"""Verdicts to a broker, and triggers and changeovers from it."""

import json
import logging
import os
import ssl
import threading
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from .outputs import Output, record_output
from .shots import LineError
from .station import Station

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_WAIT_S = 2

log = logging.getLogger("gpnd")


class Mqtt:
    """For mqtt[s]://[user[:password]@]host[:port][/prefix]; or the password from the environment.

    Verdicts are not retained, and not kept while the broker is away: a late pass could be read
    as the next part's.
    """

    def __init__(self, url: str, station: Station, authority: Path | None = None) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            port = None
        if (
            not port
            or not parts.hostname
            or parts.scheme not in _PORTS
            or {"#", "+"} & set(parts.path)
        ):
            raise LineError("expected --mqtt as mqtt[s]://[user:password@]host[:port][/prefix]")
        if authority and parts.scheme != "mqtts":
            raise LineError("--mqtt-ca needs an mqtts:// address; mqtt:// is not encrypted")
        self._station, self._prefix = station, parts.path.strip("/") or "gpnd"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        self._connected = threading.Event()
        if parts.username:
            password = unquote(parts.password or "") or os.environ.get("GPND_MQTT_PASSWORD")
            client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context(cafile=authority))
        client.will_set(f"{self._prefix}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_disconnect = client.on_connect_fail = self._on_loss
        client.connect_async(parts.hostname, port, keepalive=5)
        client.loop_start()
        self._connected.wait(_WAIT_S)

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        self._station.alarms.set("broker", f"refused: {reason}" if reason.is_failure else None)
        if not reason.is_failure:
            client.subscribe([(f"{self._prefix}/{name}", 0) for name in ("trigger", "model")])
            client.publish(f"{self._prefix}/status", "online", retain=True)
            self._connected.set()

    def _on_loss(self, *_: Any) -> None:
        self._connected.clear()
        self._station.alarms.set("broker", "no connection: check its address and certificate")

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        text, triggers = message.payload.decode(errors="replace").strip(), self._station.triggers
        if message.topic.endswith("/model"):
            # A retained name comes again at each reconnection, and must not undo a later choice.
            if text and not (message.retain and self._station.models.wanted):
                self._station.models.select(text)
        elif message.retain or not triggers or not (text.isdecimal() or not text) or len(text) > 18:
            log.warning(
                "ignored a trigger that is retained, not a number, or without --pick trigger"
            )
        else:
            triggers.fire(int(text) if text else None)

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
        self._client.on_disconnect = None
        self._client.publish(f"{self._prefix}/status", "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()
