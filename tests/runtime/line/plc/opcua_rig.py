"""A PLC that speaks OPC UA, with the names and types of docs/opcua.md, not the code's."""

from contextlib import closing, contextmanager

from asyncua import ua
from asyncua.sync import Client, ThreadLoop

from runtime.line.plc.opcua.server import OpcUa
from tests.support import until

VERDICTS = None, "pass", "reject", "error", "review"
TYPES = {"Trigger": "Boolean", "Sequence": "UInt32", "Part": "String", "Product": "String"}
RESULT = "Busy Valid Pass Reject Review Fault Verdict Sequence Part Id View LogDensity Gamma"


class UaPlc(Client):
    def node(self, path):
        return self.get_node(f"ns=2;s={path}")

    def read(self, *paths):
        return self.read_values([self.node(path) for path in paths])

    def write(self, **request):
        """In one request. A value that is a Variant keeps its own type."""
        values = [
            value
            if isinstance(value, ua.Variant)
            else ua.Variant(value, ua.VariantType[TYPES[name]])
            for name, value in request.items()
        ]
        self.write_values([self.node(f"Request.{name}") for name in request], values)

    def status(self):
        values = self.read(*(f"Result.{name}" for name in RESULT.split()))
        return dict(zip(RESULT.split(), values, strict=True))

    def fire(self, sequence, part=""):
        self.write(Trigger=False)
        self.write(Trigger=True, Sequence=sequence, Part=part)

    def result(self):
        return until(lambda: (status := self.status())["Valid"] and status)


@contextmanager
def client_of(url):
    """Not yet connected. Its thread ends with the block, even if it never was."""
    with ThreadLoop() as loop:
        yield UaPlc(url, timeout=30, tloop=loop)


@contextmanager
def opcua_of(station):
    with (
        closing(OpcUa(("127.0.0.1", 0), station)) as server,
        client_of(server.url) as plc,
        plc,
    ):
        yield plc
