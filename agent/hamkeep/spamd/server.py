"""The listener, on a thread of its own, following the service's configuration."""

import asyncio
import logging
import threading
from collections.abc import Coroutine

from hamkeep.config import Config
from hamkeep.errors import describe_error
from hamkeep.service.service import Service
from hamkeep.spamd.clients import Clients
from hamkeep.spamd.sockets import BACKLOG, Claim, claim, set_permissions

logger = logging.getLogger(__name__)

_TIDY_SECONDS = 1


class SpamdServer:
    """`follow` and `stop` are for the main thread."""

    def __init__(self, service: Service) -> None:
        self._clients = Clients(service)
        self._config: Config | None = None
        self._listening: tuple[Claim, asyncio.Server] | None = None
        self._changing = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._tidying = self._loop.create_task(self._tidy())
        threading.Thread(target=self._loop.run_forever, name="spamd", daemon=True).start()

    def follow(self, config: Config) -> None:
        """Start, move or stop. If the new address cannot be had, the old one goes on."""
        self._run(self._follow(config))

    def stop(self) -> None:
        self._run(self._follow(None))

    def _run(self, work: Coroutine[None, None, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _follow(self, config: Config | None) -> None:
        async with self._changing:
            wanted = config.spamd if config else None
            before = self._config.spamd if self._config else None
            if wanted and before and wanted.listen == before.listen:
                if self._listening and wanted.path:
                    set_permissions(wanted, wanted.path)
            else:
                await self._listen(config)
                if wanted and not self._listening:
                    logger.info("spamd: another service answers on %s, for all accounts", wanted.listen)
            self._config = config

    async def _listen(self, config: Config | None) -> None:
        """Clients that have connected already get their answers all the same."""
        claimed = claim(config.spamd, config.state_dir) if config and config.spamd else None
        if self._listening:
            old_claim, old_server = self._listening
            old_server.close()
            old_claim.release()
            self._listening = None
        if claimed:
            server = await asyncio.start_server(self._clients.serve, sock=claimed.listener, backlog=BACKLOG)
            self._listening = claimed, server
            logger.info("spamd: answering on %s", claimed.settings.listen)

    async def _tidy(self) -> None:
        """Give memory back, and take over from a service that has stopped."""
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            try:
                self._clients.accounts.close_old()
                async with self._changing:
                    if not self._listening:
                        await self._listen(self._config)
            except Exception as error:
                self._clients.warn(describe_error(error))
