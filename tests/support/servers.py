"""Throwaway Dovecot and Cyrus servers on loopback, for root or an ordinary user.

Any user name logs in with `PASSWORD` and finds INBOX, Junk, Trash, Sent, Drafts and Archive.
"""

import grp
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from imapclient import IMAPClient

HOST = "127.0.0.1"
PASSWORD = "correct-horse-7391"
MASTER_USER, MASTER_PASSWORD = "hamkeep", "battery-staple-2284"
STANDARD_FOLDERS = (
    ("Junk", "Junk"),
    ("Trash", "Trash"),
    ("Sent", "Sent"),
    ("Drafts", "Drafts"),
    ("Archive", "Archive"),
)

AS_ROOT = os.geteuid() == 0
OWNER = pwd.getpwnam("nobody") if AS_ROOT else pwd.getpwuid(os.geteuid())
# Stops the server when standard input closes, which it also does when the tests are killed.
WATCHDOG = '"$@" </dev/null & read _; kill $!; wait'


@contextmanager
def scratch_directory(*, on_disk=False):
    """In memory where there is room, since waiting for fsync would be most of a test's time."""
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 2**31
    parent = memory if roomy and not on_disk else None
    with tempfile.TemporaryDirectory(prefix="hamkeep-", dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


class ServerMissing(Exception):
    """The message says what to install."""


@dataclass(frozen=True)
class Knobs:
    hidden: tuple[str, ...] = ()  # capabilities left out of CAPABILITY; the commands may still work
    prefix: bool = False  # the classic layout: INBOX.Junk
    quota_kb: int | None = None
    folders: tuple[tuple[str, str | None], ...] = STANDARD_FOLDERS  # each name, and its special use
    certified: str = "DNS:localhost,IP:127.0.0.1"  # the names in the certificate
    introspection_url: str | None = None  # Dovecot: turns on XOAUTH2 and OAUTHBEARER
    master: bool = False  # Dovecot: MASTER_USER may log in for anyone
    on_disk: bool = False
    extra: str = ""  # more lines for the server's configuration


class Server:
    """A context manager. `port` is plain with STARTTLS; `tls_port` has TLS from the start."""

    def __init__(self, **knobs):
        self.knobs = Knobs(**knobs)
        self.host = HOST

    def __enter__(self):
        with ExitStack() as stack:
            # Not under pytest's folder: that is private to its user, and too long for a socket's path.
            self.directory = stack.enter_context(scratch_directory(on_disk=self.knobs.on_disk))
            self.directory.chmod(0o755)
            self.ca_file = self.directory / "cert.pem"
            self.port, self.tls_port = stack.enter_context(Ports()).numbers
            self._check_installed()
            self._certify()
            self._configure()
            stack.callback(self.stop)
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        """After `stop`, this brings back the same mail on the same ports."""
        command, options = self._command()
        with (self.directory / "output.log").open("ab") as output:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=self.directory,
                start_new_session=True,
                **options,
            )
        deadline = time.monotonic() + 30
        while not self._greets():
            if time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start: {self.log()[-2000:]}")
            time.sleep(0.01)

    def stop(self, *, wait=True):
        self._process.stdin.close()
        if wait and self._process.returncode is None:
            self._process.wait(30)
            # A child can outlive its master and keep the port, so that a new master cannot bind it.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(OSError):
                for _ in range(500):
                    socket.create_connection((HOST, self.port), timeout=1).close()
                    time.sleep(0.01)

    def save(self):
        """Remember all users' mail, UIDs included, for `restore`. Nobody may be logged in."""
        self._copy_data(self.directory, self.directory / "saved")

    def restore(self):
        self._copy_data(self.directory / "saved", self.directory)

    def _copy_data(self, source, target):
        target.mkdir(exist_ok=True)
        subprocess.run(["rm", "-rf", *self._DATA], cwd=target, check=True)
        subprocess.run(["cp", "-a", *self._DATA, target], cwd=source, check=True)

    def log(self):
        return "".join(path.read_text(errors="replace") for path in self.directory.glob("*.log"))

    def _greets(self):
        with suppress(OSError), socket.create_connection((HOST, self.port), timeout=5) as connection:
            return connection.recv(4) == b"* OK"
        return False

    def _certify(self):
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30"
        names = ["-subj", "/CN=hamkeep test server", "-addext", f"subjectAltName={self.knobs.certified}"]
        files = ["-keyout", self.directory / "key.pem", "-out", self.ca_file]
        subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)

    def _hand_over(self, *paths):
        for path in paths:
            os.chown(path, OWNER.pw_uid, OWNER.pw_gid)


class Ports(ExitStack):
    """Two ports that stay bound, though not listening, so that no parallel test is given them."""

    def __enter__(self):
        self.numbers = []
        for _ in range(2):
            holder = self.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind((HOST, 0))
            self.numbers.append(holder.getsockname()[1])
        return self


class Dovecot(Server):
    _DATA = ("mail",)
    _CAPABILITIES = (
        "IMAP4rev1 SASL-IR LITERAL+ ID ENABLE IDLE NAMESPACE UNSELECT CHILDREN UIDPLUS LIST-EXTENDED "
        "LIST-STATUS CONDSTORE QRESYNC ESEARCH MOVE SPECIAL-USE"
    )

    def fill_inbox(self, username, messages, *, received_at, flags="S"):
        """Write straight into a new user's Maildir, which is far quicker than APPEND."""
        home = self.directory / "mail" / username
        folders = [home, home / "mail", *(home / "mail" / part for part in ("new", "tmp", "cur"))]
        for folder in folders:
            folder.mkdir(exist_ok=True)
        self._hand_over(*folders)
        for number, raw in enumerate(messages):
            path = folders[-1] / f"{int(received_at)}.M{number:06}P1.fill,S={len(raw)},W={len(raw)}:2,{flags}"
            path.write_bytes(raw)
            os.utime(path, (received_at, received_at))

    def wipe(self, username):
        """Delete every folder. The counter stays, so that no UIDVALIDITY is given out twice."""
        for path in (self.directory / "mail" / username / "mail").iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif not path.name.startswith("dovecot-uidvalidity"):
                path.unlink()

    def _check_installed(self):
        self._program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program or not subprocess.check_output([self._program, "--version"]).startswith(b"2.3"):
            raise ServerMissing("these tests need Dovecot 2.3: apt-get install dovecot-imapd")

    def _command(self):
        return [self._program, "-F", "-c", self.directory / "dovecot.conf"], {}

    def _configure(self):
        here, knobs = self.directory, self.knobs
        (here / "mail").mkdir()
        self._hand_over(here / "mail")
        lines = [
            f"base_dir = {here}/run",
            f"state_dir = {here}/state",
            f"log_path = {here}/dovecot.log",
            "protocols = imap",
            f"listen = {HOST}",
            f"ssl_cert = <{here}/cert.pem",
            f"ssl_key = <{here}/key.pem",
            "disable_plaintext_auth = no",
            "auth_mechanisms = plain login",
            "auth_failure_delay = 0",
            "auth_username_chars =",
            "first_valid_uid = 1",
            "default_process_limit = 500",
            "default_client_limit = 2500",
            "default_vsz_limit = 2G",
            "mail_max_userip_connections = 100",
            "mail_fsync = never",
            "mail_location = maildir:~/mail",
            _block("passdb", "driver = static", "mechanisms = plain login", f"args = password={PASSWORD}"),
            _block(
                "userdb",
                "driver = static",
                f"args = uid={OWNER.pw_uid} gid={OWNER.pw_gid} home={here}/mail/%u allow_all_users=yes",
            ),
            # Without the penalty, one test's wrong password does not slow the next test's login.
            _block("service anvil", "chroot =", _block("unix_listener anvil-auth-penalty", "mode = 0")),
            _block(
                "service imap-login",
                "chroot =",
                "service_count = 0",
                _block("inet_listener imap", f"port = {self.port}"),
                _block("inet_listener imaps", f"port = {self.tls_port}"),
            ),
            self._namespace(),
        ]
        if not AS_ROOT:
            lines += [
                f"default_internal_user = {OWNER.pw_name}",
                f"default_login_user = {OWNER.pw_name}",
                f"default_internal_group = {grp.getgrgid(os.getegid()).gr_name}",
            ]
        if knobs.hidden:
            shown = [name for name in self._CAPABILITIES.split() if name not in knobs.hidden]
            lines.append(f"imap_capability = {' '.join(shown)}")
        if knobs.quota_kb:
            rules = ["quota = count:User", "quota_vsizes = yes", f"quota_rule = *:storage={knobs.quota_kb}K"]
            lines += ["mail_plugins = quota", _block("plugin", *rules, "quota_grace = 0")]
        if knobs.master:
            (here / "masters").write_text(f"{MASTER_USER}:{{PLAIN}}{MASTER_PASSWORD}\n")
            passdb = ("driver = passwd-file", "master = yes", f"args = {here}/masters")
            lines += ["auth_master_user_separator = *", _block("passdb", *passdb)]
        if knobs.introspection_url:
            lines += self._oauth()
        (here / "dovecot.conf").write_text("\n".join([*lines, knobs.extra, ""]), encoding="utf-8")

    def _namespace(self):
        layout = ["prefix = INBOX.", "separator = ."] if self.knobs.prefix else ["separator = /"]
        marked = "SPECIAL-USE" not in self.knobs.hidden
        folders = [
            _block(
                f'mailbox "{name}"', "auto = subscribe", f"special_use = \\{use}" if use and marked else ""
            )
            for name, use in self.knobs.folders
        ]
        return _block("namespace inbox", "inbox = yes", *layout, *folders)

    def _oauth(self):
        """Dovecot POSTs `token=…` and expects {"active": "true", "username": …}."""
        path = self.directory / "oauth2.conf"
        path.write_text(
            f"introspection_mode = post\nintrospection_url = {self.knobs.introspection_url}\n"
            "username_attribute = username\nactive_attribute = active\nactive_value = true\n"
        )
        return [
            "auth_mechanisms = plain login xoauth2 oauthbearer",
            _block("passdb", "driver = oauth2", "mechanisms = xoauth2 oauthbearer", f"args = {path}"),
        ]


def _block(heading, *lines):
    return "\n".join([f"{heading} {{", *lines, "}"])


class Cyrus(Server):
    """It takes any password."""

    _DATA = ("conf", "spool")
    _ROOT = Path(os.environ.get("HAMKEEP_TEST_CYRUS", f"/var/tmp/hamkeep-cyrus-{os.geteuid()}"))
    _PROGRAMS = _ROOT / "usr/lib/cyrus/bin"

    def wipe(self, username):
        """Delete every folder."""
        mailbox = f"user{'.' if self.knobs.prefix else '/'}{username}"
        with IMAPClient(HOST, self.port, ssl=False) as admin:
            admin.login("admin", PASSWORD)
            admin.setacl(mailbox, "admin", "lrswipkxtea")
            admin.delete_folder(mailbox)

    def _copy_data(self, source, target):
        self.stop()  # its processes keep the databases mapped
        super()._copy_data(source, target)
        self.start()

    def _check_installed(self):
        if not (self._PROGRAMS / "imapd").exists():
            raise ServerMissing("these tests need Cyrus 3: run tests/support/install_servers.sh")
        if self._ROOT.stat().st_uid not in (0, os.geteuid()):
            raise ServerMissing(f"{self._ROOT} is another user's: set HAMKEEP_TEST_CYRUS to another path")

    def _command(self):
        here = self.directory
        libraries = [*self._ROOT.glob("usr/lib/*-linux-gnu"), *self._ROOT.glob("lib/*-linux-gnu")]
        environment = {"LD_LIBRARY_PATH": ":".join(map(str, libraries)), "CYRUS_USER": OWNER.pw_name}
        for modules in self._ROOT.glob("usr/lib/*/sasl2/libplain.so"):
            environment["SASL_PATH"] = str(modules.parent)
        identity = {"user": OWNER.pw_uid, "group": OWNER.pw_gid, "extra_groups": []} if AS_ROOT else {}
        files = ["-C", here / "imapd.conf", "-M", here / "cyrus.conf", "-p", here / "master.pid"]
        return [self._PROGRAMS / "master", *files], {"env": environment, **identity}

    def _configure(self):
        here, knobs = self.directory, self.knobs
        for folder in ("conf/db", "conf/socket", "conf/proc", "conf/lock", "spool", "sieve", "tmp"):
            (here / folder).mkdir(parents=True)
        names = "|".join(name for name, _ in knobs.folders)
        settings = {
            "configdirectory": here / "conf",
            "defaultpartition": "default",
            "partition-default": here / "spool",
            "sievedir": here / "sieve",
            "temp_path": here / "tmp",
            "idlesocket": here / "conf/socket/idle",
            "cyrus_user": OWNER.pw_name,
            "servername": "localhost",
            "admins": "admin",
            "delete_mode": "immediate",
            "allowplaintext": "yes",
            "sasl_pwcheck_method": "alwaystrue",
            "sasl_mech_list": "PLAIN LOGIN",
            "tls_server_cert": self.ca_file,
            "tls_server_key": here / "key.pem",
            "altnamespace": "no" if knobs.prefix else "yes",
            "unixhierarchysep": "no" if knobs.prefix else "yes",
            "autocreate_quota": knobs.quota_kb or 0,
            "autocreate_inbox_folders": names,
            "autocreate_subscribe_folders": names,
            "suppress_capabilities": " ".join(knobs.hidden),
        }
        if "SPECIAL-USE" not in knobs.hidden:
            settings |= {f"xlist-{use.lower()}": name for name, use in knobs.folders if use}
        lines = [f"{key}: {value}" for key, value in settings.items() if value != ""]
        (here / "imapd.conf").write_text("\n".join([*lines, knobs.extra, ""]))

        def program(name, option=""):
            return f'cmd="{self._PROGRAMS / name} -C {here}/imapd.conf {option}"'

        services = [
            _block("START", f"recover {program('ctl_cyrusdb', '-r')}"),
            _block(
                "SERVICES",
                f'imap {program("imapd")} listen="{HOST}:{self.port}" proto="tcp4" prefork=1',
                f'imaps {program("imapd", "-s")} listen="{HOST}:{self.tls_port}" proto="tcp4" prefork=0',
            ),
            _block("DAEMON", f"idled {program('idled')}"),
        ]
        (here / "cyrus.conf").write_text("\n".join([*services, ""]))
        self._hand_over(here, *here.rglob("*"))


FLAVOURS = {
    "dovecot": (Dovecot, {}),
    "dovecot-no-move": (Dovecot, {"hidden": ("MOVE",), "prefix": True}),
    "dovecot-no-uidplus": (Dovecot, {"hidden": ("MOVE", "UIDPLUS", "CONDSTORE", "QRESYNC", "LIST-STATUS")}),
    "cyrus": (Cyrus, {}),
    "cyrus-no-move": (Cyrus, {"hidden": ("MOVE",)}),
    "cyrus-no-uidplus": (Cyrus, {"hidden": ("MOVE", "UIDPLUS"), "prefix": True}),
}

QUICK_FLAVOURS = ("dovecot", "cyrus-no-move")


def flavours(*quick):
    """Every flavour, for `parametrize`. All but these are marked as slow."""
    quick = quick or QUICK_FLAVOURS
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in FLAVOURS]
