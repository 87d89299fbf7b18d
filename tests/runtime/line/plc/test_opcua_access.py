"""Who gets in by OPC UA. The certificates come from the command in docs/opcua.md."""

import re
import shlex
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager

import pytest
from asyncua import ua
from asyncua.ua import uaerrors

from runtime.line.models import Models
from runtime.line.plc.opcua.access import Login
from runtime.line.plc.opcua.server import OpcUa
from runtime.line.shots import LineError, Source
from runtime.line.station import Station
from tests.runtime.line.plc.opcua_rig import client_of
from tests.support import ROOT, running

PASSWORD = "größe-hunter2"
POLICIES = "Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"


def certified(folder, old="", new=""):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    docs = (ROOT / "docs/opcua.md").read_text("utf-8")
    command = re.search(r"openssl req[^`]*", docs)[0].replace("\\\n", "").replace(old, new)
    subprocess.run(shlex.split(command), cwd=folder, check=True, capture_output=True)
    return folder / "station.pem", folder / "station-key.pem"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return certified(tmp_path_factory.mktemp("station"))


@pytest.fixture(scope="module")
def clients_files(tmp_path_factory):
    return certified(tmp_path_factory.mktemp("client"), "cell4", "plc")


def idle_station():
    source = Source()
    source.name = "none"
    return Station(source, Models({}))


@pytest.fixture(scope="module")
def url(files):
    login = Login(*files, "plc", PASSWORD)
    with closing(OpcUa(("127.0.0.1", 0), idle_station(), login=login)) as server:
        yield server.url


@pytest.fixture
def client(url, clients_files):
    @contextmanager
    def client(user="plc", password=PASSWORD, security="Basic256Sha256,SignAndEncrypt", url=url):
        with client_of(url) as plc:
            if user:
                plc.set_user(user)
                plc.set_password(password)
            plc.set_security_string(",".join(map(str, (security, *clients_files))))
            yield plc

    return client


@contextmanager
def plain_channel(url):
    """asyncua's own server opens one for anybody, since clients ask it for the endpoints."""
    with client_of(url) as plc:
        plc.connect_socket()
        plc.send_hello()
        plc.open_secure_channel()
        yield plc
        plc.disconnect_socket()


def log_in(plc):
    login = ua.UserNameIdentityToken("username", "plc", PASSWORD.encode())
    parameters = ua.ActivateSessionParameters(UserIdentityToken=login)
    plc.tloop.post(plc.aio_obj.uaclient.activate_session(parameters))


def test_only_encryption_with_a_login_is_offered(url):
    with client_of(url) as plc:
        endpoints = plc.connect_and_get_server_endpoints()
    assert {e.SecurityMode for e in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}
    assert {t.TokenType.name for e in endpoints for t in e.UserIdentityTokens} == {"UserName"}
    assert {e.Server.ApplicationUri for e in endpoints} == {"urn:plant:cell4"}


@pytest.mark.parametrize("policy", POLICIES)
def test_the_user_gets_in_and_is_no_admin(client, policy):
    with client(security=f"{policy},SignAndEncrypt") as plc, plc:
        plc.write(Part="SN-1")
        assert plc.read("Request.Part", "Result.Pass") == ["SN-1", False]
        with pytest.raises(uaerrors.BadNotWritable):
            plc.node("Result.Pass").write_value(True)
        with pytest.raises(uaerrors.BadUserAccessDenied):
            plc.nodes.objects.add_folder(2, "mine")


@pytest.mark.parametrize(
    "login", [(None, None), ("plc", "hunter2"), ("plc", ""), ("admin", ""), ("admin", PASSWORD)]
)
def test_nobody_else_gets_in(client, login, caplog):
    refusals = uaerrors.BadUserAccessDenied, uaerrors.BadIdentityTokenRejected
    with client(*login) as plc, pytest.raises(refusals):
        plc.connect()
    assert "hunter2" not in caplog.text


def test_the_right_password_does_not_open_a_plain_channel(url):
    with plain_channel(url) as plc:
        plc.tloop.post(plc.aio_obj.uaclient.create_session(ua.CreateSessionParameters()))
        with pytest.raises(uaerrors.BadUserAccessDenied):
            log_in(plc)
        with pytest.raises(uaerrors.BadSessionNotActivated):
            plc.read("Result.Pass")


def test_a_session_does_not_move_to_another_connection(url, client):
    with client() as owner, owner, plain_channel(url) as other:
        token = owner.aio_obj.uaclient.protocol.authentication_token
        other.aio_obj.uaclient.protocol.authentication_token = token
        with pytest.raises(ua.UaStatusCodeError):
            log_in(other)
        with pytest.raises(uaerrors.BadUserAccessDenied):
            other.write(Part="another")


def test_no_other_server_can_be_announced_through_the_station(url):
    other = ua.RegisteredServer(ServerUri="urn:other", ServerNames=[ua.LocalizedText("other")])
    with plain_channel(url) as plc, pytest.raises(uaerrors.BadServiceUnsupported):
        plc.tloop.post(plc.aio_obj.uaclient.register_server(other))


def test_a_trigger_is_refused_by_a_station_that_takes_none(client):
    with client() as plc, plc, pytest.raises(uaerrors.BadInvalidState):
        plc.write(Trigger=True)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "line-pc", ""])
def test_any_other_address_needs_a_login(host, monkeypatch):
    monkeypatch.delattr(OpcUa, "_listen")  # whatever happens, nothing listens there
    with pytest.raises(LineError, match="needs a certificate and a login"):
        OpcUa((host, 0), idle_station())


def test_files_that_cannot_work_are_named(files, clients_files, tmp_path):
    certificate, key = files
    for wrong, message in (
        ((key, key), "station-key.pem is not a certificate"),
        ((certificate, certificate), "station.pem is not a private key"),
        ((certificate, clients_files[1]), "not the key of this certificate"),
        (certified(tmp_path, "URI:urn:plant:cell4,", ""), "needs a URI"),
    ):
        with pytest.raises(LineError, match=message):
            OpcUa(("127.0.0.1", 0), idle_station(), login=Login(*wrong, "plc", PASSWORD))


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(LineError, match="listen"):
        OpcUa(taken.getsockname(), idle_station())


def test_the_command_takes_its_password_from_the_environment(files, client, tmp_path):
    (tmp_path / "in").mkdir()
    options = ["--camera", tmp_path / "in", "--out", tmp_path / "out", "--opcua", 0]
    options += ["--opcua-certificate", files[0], "--opcua-key", files[1], "--opcua-user", "plc"]
    with running("gpnd-runtime", "capture", *options, env={"GPND_OPCUA_PASSWORD": ""}) as process:
        assert "set GPND_OPCUA_PASSWORD" in process.stderr.read()
    env = {"GPND_OPCUA_PASSWORD": PASSWORD}
    with running("gpnd-runtime", "capture", *options, env=env) as process:
        url = next(line for line in process.stderr if "opc.tcp://127.0.0.1:" in line).split()[-1]
        with client(password="hunter2", url=url) as plc, pytest.raises(ua.UaStatusCodeError):
            plc.connect()
        with client(url=url) as plc, plc:
            assert plc.read("Result.Fault") == [True]
            plc.create_subscription(100, None)  # asyncua keeps such a session's tasks running
            process.terminate()
            output = "".join(process.communicate(timeout=30))
    assert process.returncode == 0
    assert "wrong user or password" in output
    assert "hunter2" not in output and "Task" not in output and "Traceback" not in output
