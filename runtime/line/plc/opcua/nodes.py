"""The handshake's signals as typed nodes. docs/opcua.md lists them."""

from collections.abc import Sequence
from typing import Any

from asyncua import Node, Server, ua
from asyncua.common.structures104 import new_enum

from ..handshake import VERDICT_CODES, Signals, ViewSignals

Values = dict[str, ua.Variant]  # by the path below the station, such as Result.Pass
Type = ua.VariantType

NAMESPACE_URI, NAMESPACE = "urn:gpnd", 2  # 0 is the standard's, and 1 the server's own
COUNTS = 2**32
TRIGGER, SEQUENCE, PART, PRODUCT = (
    f"Request.{name}" for name in ("Trigger", "Sequence", "Part", "Product")
)
REQUEST: Values = {
    TRIGGER: ua.Variant(False, Type.Boolean),
    SEQUENCE: ua.Variant(0, Type.UInt32),
    PART: ua.Variant("", Type.String),
    PRODUCT: ua.Variant("", Type.String),
}
_VERDICT_NAMES = "NoResult", "Pass", "Reject", "Fault", "Review"  # by their codes


def node_id(path: str) -> ua.NodeId:
    return ua.NodeId(ua.String(path), ua.Int16(NAMESPACE))


def readable(signals: Signals, products: Sequence[str]) -> Values:
    flags = {name: ua.Variant(on, Type.Boolean) for name, on in signals.flags.items()}
    values = {
        "Station.Heartbeat": ua.Variant(signals.heartbeat % COUNTS, Type.UInt32),
        "Station.Product": _text(signals.product),
        "Station.Products": _text(list(products)),
        "Alarms.Drift": flags["drift"],
        "Alarms.Provisional": flags["provisional"],
        "Alarms.Other": flags["alarm"],
        "Alarms.Names": _text(list(signals.alarms)),
        "Alarms.Causes": _text(list(signals.alarms.values())),
        "Result.Sequence": ua.Variant(signals.sequence % COUNTS, Type.UInt32),
        "Result.Part": _text(signals.part),
        "Result.Id": _text(signals.id),
        "Result.View": _text(signals.view),
        **_of_view("Result", signals.worst),
    }
    for view in signals.views:
        values |= _of_view(f"Views.{view.name}", view)
    of_result = "Busy", "Pass", "Reject", "Review", "Fault", "Valid"
    return values | {f"Result.{name}": flags[name.lower()] for name in of_result}


def _of_view(path: str, view: ViewSignals) -> Values:
    return {
        f"{path}.Verdict": ua.Variant(VERDICT_CODES[view.verdict], Type.Int32),
        f"{path}.LogDensity": ua.Variant(view.log_density, Type.Double),
        f"{path}.Gamma": ua.Variant(view.gamma, Type.Double),
    }


def _text(value: str | list[str] | None) -> ua.Variant:
    return ua.Variant("" if value is None else value, Type.String)


async def add_nodes(server: Server, values: Values) -> None:
    """Below Objects, with an object for each step of a path. Only the request can be written."""
    await server.register_namespace(NAMESPACE_URI)
    verdict_type = await _add_verdict_type(server)
    objects = {"": await server.nodes.objects.add_object(*_names("gpnd"))}
    for path, value in values.items():
        parent = await _object(path.rpartition(".")[0], objects)
        data_type = verdict_type if path.endswith(".Verdict") else None
        node = await parent.add_variable(*_names(path), value, datatype=data_type)
        await node.set_writable(path in REQUEST)
        if value.is_array:
            await node.write_value_rank(ua.ValueRank.OneDimension)


async def _object(path: str, objects: dict[str, Node]) -> Node:
    if path not in objects:
        parent = await _object(path.rpartition(".")[0], objects)
        objects[path] = await parent.add_object(*_names(path))
    return objects[path]


async def _add_verdict_type(server: Server) -> Any:
    """With EnumStrings too, where clients older than OPC UA 1.04 look for the names."""
    node = await new_enum(server, *_names("Verdict"), list(_VERDICT_NAMES))
    names = [ua.LocalizedText(name) for name in _VERDICT_NAMES]
    await node.add_property(node_id("Verdict.EnumStrings"), ua.QualifiedName("EnumStrings"), names)
    return node.nodeid


def _names(path: str) -> tuple[ua.NodeId, ua.QualifiedName]:
    return node_id(path), ua.QualifiedName(path.rpartition(".")[2], NAMESPACE)
