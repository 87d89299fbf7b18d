"""The HTTP server that `serve` and `watch` share: who may call, health and metrics."""

import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Annotated, Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..settings import in_url, is_loopback
from ..shots import LineError
from .connections import Connection
from .schemas import Json

Status = Callable[[], dict[str, Any]]


def _is_token(header: str, token: str) -> bool:
    """The header was read as Latin-1, which some clients send. Others send UTF-8."""
    spellings = (header.encode(encoding) for encoding in ("utf-8", "latin-1"))
    return any(secrets.compare_digest(each, token.encode()) for each in spellings)


def _admission(token: str | None) -> Callable[..., Any]:
    bearer = Depends(HTTPBearer(auto_error=False))

    async def admit(
        request: Request, given: Annotated[HTTPAuthorizationCredentials | None, bearer]
    ) -> None:
        if token:
            if not (given and _is_token(given.credentials, token)):
                raise HTTPException(401, "wrong or missing token", {"WWW-Authenticate": "Bearer"})
            return
        # With no token, a page of another site in the operator's browser could reach loopback.
        origin = urlsplit(request.headers.get("origin") or str(request.url))
        if not is_loopback(request.url.hostname) or origin.netloc != request.url.netloc:
            raise HTTPException(403, "without a token, only this machine's own requests are served")

    return admit


class _Metrics(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        for key, name, label in (("counts", "verdicts", "verdict"), ("lost", "lost", "output")):
            family = CounterMetricFamily(f"gpnd_{name}", f"{name} by {label}", labels=[label])
            for value, count in status.get(key, {}).items():
                family.add_metric([value], count)
            yield family
        alarms = GaugeMetricFamily("gpnd_alarm", "active alarms", labels=["name"])
        for name in status.get("alarms", ()):
            alarms.add_metric([name], 1)
        yield alarms
        yield CounterMetricFamily("gpnd_dropped", "frames not looked at", status.get("dropped", 0))
        unmatched = status.get("unmatched", 0)
        yield CounterMetricFamily("gpnd_unmatched", "pictures that matched no trigger", unmatched)
        for name in ("healthy", "gamma", "log_density", "latency_ms"):
            if status.get(name) is not None:
                yield GaugeMetricFamily(f"gpnd_{name}", f"the latest {name}", float(status[name]))
        if views := status.get("views"):
            yield from _of_views(views)


def _of_views(views: list[dict[str, Any]]) -> Iterator[Metric]:
    verdicts = CounterMetricFamily("gpnd_view_verdicts", "by view", labels=["view", "verdict"])
    for view in views:
        for verdict, count in view["counts"].items():
            verdicts.add_metric([view["view"], verdict], count)
    yield verdicts
    for name in ("gamma", "log_density", "latency_ms"):
        gauge = GaugeMetricFamily(f"gpnd_view_{name}", f"the latest {name}", labels=["view"])
        for view in views:
            if view.get(name) is not None:
                gauge.add_metric([view["view"]], view[name])
        yield gauge


def make_app(routes: APIRouter, status: Status, token: str | None) -> FastAPI:
    """The interactive docs are off, since they load scripts from the internet."""

    @routes.get("/health", responses={503: {"description": "It cannot inspect."}})
    async def health() -> Response:
        """Counts, alarms and the active model."""
        now = status()
        return Json(now, 200 if now["healthy"] else 503)

    @routes.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(_Metrics(status)), media_type=CONTENT_TYPE_LATEST)

    app = FastAPI(
        title="gpnd", version="1", docs_url=None, redoc_url=None, default_response_class=Json
    )
    app.include_router(routes, dependencies=[Depends(_admission(token))])
    return app


class WebServer:
    """Serves on a thread of its own. Any address but loopback needs a token."""

    def __init__(self, app: FastAPI, address: tuple[str, int], token: str | None) -> None:
        host, port = address
        if not (token or is_loopback(host)):
            raise LineError(f"HTTP on {host} needs a token: set GPND_TOKEN")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server(address, family=family)
        except OSError as error:
            raise LineError(f"HTTP cannot listen on {host}:{port}: {error.strerror}") from None
        # Accepted sockets inherit this; without it each answer on a kept connection waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{in_url((host, listener.getsockname()[1]))}"
        config = uvicorn.Config(
            app, log_level="error", http=Connection, timeout_graceful_shutdown=3
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
