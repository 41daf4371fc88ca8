"""The web server, on threads of its own, following the service's configuration."""

import logging
import socket
import threading
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from hamkeep.config import WebSettings
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.service.service import Service
from hamkeep.web.site import LARGEST_REQUEST, create_site

logger = logging.getLogger(__name__)

_HIGHEST_PORT = 65535
_STOP_SECONDS = 2


class PageServer:
    def __init__(self, port_offset: int = 0, *, may_share: bool = False) -> None:
        """Shards on one machine each need a port of their own. Services of single accounts share one."""
        self._may_share = may_share
        self._port_offset = port_offset
        self._serving: _Serving | None = None

    def follow(self, service: Service) -> None:
        """Start, move or stop. If the new address cannot be had, the old one goes on."""
        wanted, before = service.config.web, self._serving
        if wanted == (before.settings if before else None):
            return
        if before:
            before.stop()  # first, since the new address may overlap it
            self._serving = None
        try:
            self._serving = self._serve(service, wanted) if wanted else None
        except HamkeepError as error:
            if self._may_share:
                logger.info("%s. Another service's page shows this account too", error)
                return
            self._serving = self._serve(service, before.settings) if before else None
            raise

    def _serve(self, service: Service, settings: WebSettings) -> "_Serving":
        host, port = settings.host, settings.port + self._port_offset
        if port > _HIGHEST_PORT:
            raise UsageError(f"this shard's page would need port {port}; lower `listen` under [web]")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise HamkeepError(
                f"the page cannot listen on port {port} of {host} ({error.strerror}); "
                "stop what has that port, or change `listen` under [web]"
            ) from None
        logger.info("the page is on port %d of %s; `hamkeep web` prints a link to it", port, host)
        return _Serving(settings, create_site(service, settings), listener)


class _Serving:
    def __init__(self, settings: WebSettings, site: Flask, listener: socket.socket) -> None:
        self.settings = settings
        self._sockets: dict[int, Any] = {}
        self._server: Any = create_server(
            site,
            self._sockets,
            sockets=[listener],
            ident="hamkeep",
            url_prefix=urlsplit(settings.url).path,  # whether or not the proxy takes it off
            max_request_body_size=LARGEST_REQUEST,
            max_request_header_size=LARGEST_REQUEST,
            asyncore_use_poll=True,  # select() fails beyond 1,024 open files, which is 200 accounts
        )
        self._thread = threading.Thread(target=self._server.run, name="page", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join(_STOP_SECONDS)
        self._server.task_dispatcher.shutdown(timeout=_STOP_SECONDS)
