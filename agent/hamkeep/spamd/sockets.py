"""Taking the address that `listen` names. Of the services that share a state folder, one has it at a time."""

import hashlib
import os
import socket
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hamkeep.config.settings import SpamdSettings
from hamkeep.config.values import split_listen
from hamkeep.errors import HamkeepError
from hamkeep.private_file import make_private_folders
from hamkeep.service.presence import SERVICES_FOLDER

BACKLOG = 512


class Claim:
    """A listening socket, with the lock that keeps the other services waiting for their turn."""

    def __init__(self, settings: SpamdSettings, listener: socket.socket, resources: ExitStack) -> None:
        self.settings = settings
        self.listener = listener
        self.release = resources.close


def claim(settings: SpamdSettings, state_dir: Path) -> Claim | None:
    """Return None if another service has the address, and so answers for this one's accounts too."""
    name = f"spamd-{hashlib.sha256(settings.listen.encode()).hexdigest()[:16]}.lock"
    try:
        make_private_folders(state_dir / SERVICES_FOLDER)
        with ExitStack() as resources:
            lock = FileLock(state_dir / SERVICES_FOLDER / name, timeout=0, mode=0o600, thread_local=False)
            resources.enter_context(lock)
            listener = _on_path(settings, settings.path, resources) if settings.path else _on_port(settings)
            return Claim(settings, resources.enter_context(listener), resources.pop_all())
    except Timeout:
        return None
    except OSError as error:
        raise _cannot_listen(settings, error.strerror or str(error)) from None


def set_permissions(settings: SpamdSettings, path: Path) -> None:
    """Only this user may connect, and the members of `group`."""
    import grp  # Windows has neither this nor such sockets

    try:
        if settings.group and (group := grp.getgrnam(settings.group).gr_gid) != path.stat().st_gid:
            os.chown(path, -1, group)
    except KeyError:
        raise HamkeepError(f"spamd.group: this machine has no group {settings.group}") from None
    except PermissionError:
        raise HamkeepError(
            f"spamd.group: this service is no member of {settings.group}; add its user to that group and "
            "restart it, or run `hamkeep service install --system` again"
        ) from None
    path.chmod(0o660 if settings.group else 0o600)


def _on_port(settings: SpamdSettings) -> socket.socket:
    host, port = split_listen(settings.listen)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=BACKLOG)


def _on_path(settings: SpamdSettings, path: Path, resources: ExitStack) -> socket.socket:
    if not hasattr(socket, "AF_UNIX"):
        raise _cannot_listen(settings, "this system has only ports")
    if not path.parent.exists():
        path.parent.mkdir()
        path.parent.chmod(0o755)  # the socket's own permissions guard it
    _remove_if_stale(settings, path)
    listener = resources.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(path))
    resources.callback(path.unlink, missing_ok=True)
    set_permissions(settings, path)  # nobody can connect before `listen`
    listener.listen(BACKLOG)
    return listener


def _remove_if_stale(settings: SpamdSettings, path: Path) -> None:
    """A service that was killed leaves its socket behind. Any other file stays."""
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise _cannot_listen(settings, "a file that is no socket has that name")
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
        else:
            raise _cannot_listen(settings, "another program answers there")


def _cannot_listen(settings: SpamdSettings, cause: str) -> HamkeepError:
    return HamkeepError(
        f"spamd cannot listen on {settings.listen} ({cause}); mend that, or change `listen` under [spamd]"
    )
