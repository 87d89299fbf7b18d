"""Why a network stream did not open. OpenCV does not say, so its server is asked once more."""

import re
import socket
from urllib.parse import SplitResult, quote, urlsplit

_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_WAIT_S = 3
_UNAUTHORIZED, _FORBIDDEN = 401, 403
_NO_VIDEO = "it gives no video that can be read"


def why_refused(url: str) -> str:
    """Nothing of the URL or of the server's own words is repeated: both may hold the password."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.fragment or ("@" in parts.query and "=" not in parts.query):
            raise ValueError  # the user's name would be taken for the host
        status = _status(parts) if parts.scheme in _PORTS else None
    except ValueError:
        return "the URL is malformed: in a password, write / as %2F, # as %23 and ? as %3F"
    except OSError as error:
        return f"no connection ({error.strerror or 'timed out'})"
    if status in (_UNAUTHORIZED, _FORBIDDEN):
        if parts.username or parts.query:
            return "the login was not accepted: check the user name and password, then the path"
        return f"it needs a login, as in {parts.scheme}://user:password@host/path"
    return f"it answers {status}: check the path" if status and status >= 400 else _NO_VIDEO


def _status(parts: SplitResult) -> int | None:
    """Of a request with no user, which cannot count as a further failed login."""
    if not parts.hostname:
        raise ValueError
    address = parts.hostname, parts.port or _PORTS[parts.scheme]
    with socket.create_connection(address, _WAIT_S) as server:
        if parts.scheme.endswith("s"):  # encrypted, so it can only be seen to listen
            return None
        server.sendall(_request(parts).encode())
        answer = re.match(rb"\S+ (\d{3})", server.recv(64))
    return int(answer[1]) if answer else None


def _request(parts: SplitResult) -> str:
    host = parts.netloc.rpartition("@")[2]
    path = quote(f"{parts.path or '/'}{parts.query and '?'}{parts.query}", "/?&=%:;,+@")
    if parts.scheme == "rtsp":
        return f"DESCRIBE rtsp://{host}{path} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
    return f"GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n"
