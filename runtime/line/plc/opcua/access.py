"""Who may connect: with no login, anyone on this machine; with one, only its user, encrypted."""

import logging
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.user_managers import UserManager
from asyncua.ua import uaerrors
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ...shots import LineError

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_KEY_BITS = range(2048, 4097)  # what those policies allow

log = logging.getLogger("gpnd")


@dataclass(frozen=True)
class Login:
    certificate: Path
    key: Path
    user: str
    password: str = field(repr=False)


class _Users(UserManager):
    """Nobody gets the role Admin, which could write any node and add others."""

    def __init__(self, login: Login | None) -> None:
        self._login = login

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if login := self._login:
            # asyncua opens a plain channel even if it offers none. Only that has no certificate.
            if not certificate:
                log.warning("OPC UA refused a login: the connection is not encrypted")
                return None
            if not (_same(username, login.user) & _same(password, login.password)):
                log.warning("OPC UA refused a login: wrong user or password")
                return None
        return User(UserRole.User)


def _same(given: str | None, expected: str) -> bool:
    return secrets.compare_digest(ascii(given), ascii(expected))


class _Services(InternalServer):
    """Without two services that asyncua would give to a client that has not logged in."""

    def lookup_external_session(self, auth_token: ua.NodeId) -> None:
        """No session moves to another connection.

        asyncua numbers its tokens in order, and hands the session over before it checks the login.
        """

    def register_server(self, server: Any, conf: Any = None) -> None:
        raise uaerrors.BadServiceUnsupported


async def guarded_server(login: Login | None) -> Server:
    server = Server(_Services(_Users(login)))
    server.set_security_policy(_ENCRYPTED if login else [ua.SecurityPolicyType.NoSecurity])
    server.set_identity_tokens([ua.UserNameIdentityToken if login else ua.AnonymousIdentityToken])
    uri = "urn:gpnd:station"
    if login:
        certificate = server.iserver.certificate = _certificate(login.certificate)
        server.iserver.private_key = _key(login.key, certificate)
        uri = _application_uri(certificate, login.certificate)
    await server.init()
    await server.set_application_uri(uri)
    return server


def _certificate(path: Path) -> x509.Certificate:
    content = path.read_bytes()
    load = x509.load_pem_x509_certificate if b"-----" in content else x509.load_der_x509_certificate
    try:
        certificate = load(content)
    except ValueError:
        raise LineError(f"{path} is not a certificate in PEM or DER") from None
    first, last = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not first <= datetime.now(UTC) <= last:  # no error: the PC's clock may be the wrong one
        log.warning("%s is valid from %s to %s only, so clients may refuse it", path, first, last)
    return certificate


def _key(path: Path, certificate: x509.Certificate) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        raise LineError(f"{path} is not a private key in PEM with no pass phrase") from None
    if not (isinstance(key, RSAPrivateKey) and key.key_size in _KEY_BITS):
        raise LineError(f"{path}: OPC UA needs an RSA key of 2048 to 4096 bits")
    if key.public_key() != certificate.public_key():
        raise LineError(f"{path} is not the key of this certificate")
    return key


def _application_uri(certificate: x509.Certificate, path: Path) -> str:
    """Clients refuse a server whose name is not the one in its certificate."""
    for extension in certificate.extensions:
        if isinstance(names := extension.value, x509.SubjectAlternativeName):
            for uri in names.get_values_for_type(x509.UniformResourceIdentifier):
                return uri
    raise LineError(f"{path} needs a URI in its subjectAltName, such as URI:urn:plant:cell4")
