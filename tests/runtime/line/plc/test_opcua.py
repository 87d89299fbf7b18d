"""The OPC UA nodes, with a real client. test_contract.py has what all protocols share."""

import math
import re
from types import SimpleNamespace

import pytest
from asyncua import ua
from asyncua.ua import uaerrors

from tests.runtime.line.cell import Cell
from tests.runtime.line.plc.opcua_rig import opcua_of
from tests.support import ROOT, until


@pytest.fixture(scope="module")
def connected(banded):
    cell = Cell(banded, ("cap", "lid"))
    with opcua_of(cell.station) as plc:
        plc.write(Trigger=True, Sequence=1)
        cell.held_through_the_start = cell.step()
        yield cell, plc


@pytest.fixture
def line(connected):
    cell, plc = connected
    plc.write(Product="cap ", Trigger=False)
    cell.show("pass", "pass")
    cell.step()
    return cell, plc


def variables(node):
    for child in node.get_children():
        is_variable = child.read_node_class() == ua.NodeClass.Variable
        yield from [child] if is_variable else variables(child)


def test_browsing_finds_the_nodes_and_types_of_the_docs(line):
    _, plc = line
    rows = re.findall(
        r"\| `(\w+\.[\w.]+)` \| ([\w\[\]]+) \|", (ROOT / "docs/opcua.md").read_text("utf-8")
    )
    documented = {path.replace("NAME", v): kind for path, kind in rows for v in ("top", "side")}
    found = {
        node.nodeid.Identifier: plc.get_node(node.read_data_type()).read_browse_name().Name
        + "[]" * (node.read_value_rank() == 1)
        for node in variables(plc.nodes.objects.get_child("2:gpnd"))
    }
    assert found == documented
    assert plc.get_namespace_index("urn:gpnd") == 2
    names = plc.node("Verdict").get_child("0:EnumStrings").read_value()
    assert [name.Text for name in names] == ["NoResult", "Pass", "Reject", "Fault", "Review"]


def test_a_result_has_the_deciding_views_figures(line):
    cell, plc = line
    cell.show("pass", "reject")
    plc.fire(70_000, "SN-1")
    assert plc.read("Result.Busy", "Result.Valid", "Result.Part") == [True, False, "SN-1"]
    (verdict,) = cell.step()
    top, side = (view.outcome for view in verdict.views)
    wanted = {"Id": verdict.id, "View": "side", "Sequence": 70_000, "Busy": False}
    wanted |= {"LogDensity": side.log_density, "Gamma": side.gamma}
    assert wanted.items() <= plc.status().items()
    assert plc.read("Views.top.LogDensity", "Views.top.Gamma") == [top.log_density, top.gamma]


def test_a_trigger_held_through_the_start_is_a_fault(line):
    assert "write 0 first" in line[0].held_through_the_start[0].error


def test_a_plc_that_writes_in_every_cycle_triggers_once(line):
    cell, plc = line
    for _ in range(3):
        plc.write(Trigger=True, Sequence=4, Part="A", Product="cap")
    assert [verdict.outcome.verdict for verdict in cell.step()] == ["pass"]


def test_a_loop_that_hangs_reads_as_a_fault_at_the_deadline(line):
    cell, plc = line
    plc.fire(5)
    cell.now += 31
    status = plc.status()
    assert (status["Valid"], status["Fault"], status["Pass"]) == (True, True, False)
    assert math.isnan(status["LogDensity"])
    cell.step()


def test_an_unknown_product_takes_the_pass_back_and_raises_an_alarm(line):
    cell, plc = line
    plc.fire(6)
    cell.step()
    assert plc.read("Result.Pass", "Station.Product") == [True, "cap"]
    plc.write(Product="cup")
    assert plc.read("Result.Pass", "Result.Fault") == [False, True]
    cell.step()
    names, causes, other = plc.read("Alarms.Names", "Alarms.Causes", "Alarms.Other")
    assert other and "cup" in causes[names.index("model")]
    assert plc.read("Station.Product", "Station.Products") == ["", ["cap", "lid"]]


def test_a_subscriber_hears_of_a_result_with_no_read(line):
    cell, plc = line
    heard = []
    handler = SimpleNamespace(datachange_notification=lambda _, value, __: heard.append(value))
    subscription = plc.create_subscription(10, handler)
    subscription.subscribe_data_change(plc.node("Result.Id"))
    verdict = cell.judge("pass", "pass")
    until(lambda: verdict.id in heard)
    subscription.delete()


def test_no_client_can_change_what_the_station_shows(line):
    cell, plc = line
    cell.judge("reject", "pass")
    station = plc.nodes.objects.get_child("2:gpnd")
    for node in variables(station):
        if not node.nodeid.Identifier.startswith("Request."):
            with pytest.raises(uaerrors.BadNotWritable):
                node.write_value(node.read_data_value())
    with pytest.raises(uaerrors.BadNotWritable):
        plc.node("Result.Pass").set_writable()
    with pytest.raises(uaerrors.BadUserAccessDenied):
        station.add_variable(2, "Pass", True)
    with pytest.raises(uaerrors.BadUserAccessDenied):
        plc.delete_nodes([plc.node("Result.Reject")])
    assert plc.read("Result.Pass", "Result.Reject") == [False, True]


@pytest.mark.parametrize("part", [ua.Variant(42), ua.Variant(["A", "B"]), ua.Variant()])
def test_a_trigger_does_not_fire_if_its_parts_id_is_refused(line, part):
    cell, plc = line
    with pytest.raises(uaerrors.BadTypeMismatch):
        plc.write(Trigger=True, Sequence=9, Part=part)
    assert not cell.step()
    assert plc.read("Request.Trigger") == [False]


def test_a_sequence_that_the_plc_cannot_read_is_a_fault(line):
    cell, plc = line
    cell.judge("pass", "pass", sequence=2**32 + 7)
    assert plc.read("Result.Sequence", "Result.Pass", "Result.Fault") == [7, False, True]
