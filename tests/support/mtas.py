"""Postfix and Exim before Dovecot's LMTP and Sieve, set up from the recipes in docs/delivery.md.

They listen on loopback, take mail for one domain and can deliver to nothing but that Dovecot. Neither
runs as root: two preloaded libraries give them the users that they expect.
"""

import grp
import os
import re
import shutil
import smtplib
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.agent import wait_for
from tests.support.servers import AS_ROOT, HOST, OWNER, WATCHDOG, Dovecot, Ports, ServerMissing

DOMAIN = "example.org"
GROUP = grp.getgrgid(OWNER.pw_gid).gr_name  # of whoever owns the mail

_PAGE = Path(__file__).parents[2] / "docs/delivery.md"
_ROOT = Path(os.environ.get("HAMKEEP_TEST_MTAS", f"/var/tmp/hamkeep-mtas-{os.geteuid()}"))
_IDENTITY = {"user": OWNER.pw_uid, "group": OWNER.pw_gid, "extra_groups": []} if AS_ROOT else {}


class SievingDovecot(Dovecot):
    """Only the recipe's paths, users and groups are changed."""

    def recipe(self, heading):
        """The block of the page that has this as its first comment."""
        blocks = re.findall(r"^```\w+\n(.*?)^```", _PAGE.read_text(), re.MULTILINE | re.DOTALL)
        (text,) = (block for block in blocks if f"# {heading}" in block.splitlines()[:2])
        text = re.sub(r"/(etc/dovecot|run/hamkeep|var/spool/postfix)/", rf"{self.directory}/\1/", text)
        return text.replace("user = postfix", f"user = {OWNER.pw_name}").replace('"vmail"', f'"{GROUP}"')

    @property
    def lmtp_socket(self):
        return self.directory / "var/spool/postfix/private/dovecot-lmtp"

    def install_script(self, heading="/etc/dovecot/hamkeep.sieve"):
        script = self.directory / "etc/dovecot/hamkeep.sieve"
        script.write_text(self.recipe(heading))
        subprocess.run(["sievec", "-c", self.directory / "dovecot.conf", script], check=True)

    def _configure(self):
        if not shutil.which("sievec") or not shutil.which("spamc"):
            raise ServerMissing("these tests need Sieve and spamc: run tests/support/install_servers.sh")
        super()._configure()
        here = self.directory
        for folder in (here / "etc/dovecot/filters", here / "run/hamkeep", self.lmtp_socket.parent):
            folder.mkdir(parents=True)
        (here / "etc/dovecot/filters/hamkeep").write_text(self.recipe("/etc/dovecot/filters/hamkeep"))
        (here / "etc/dovecot/filters/hamkeep").chmod(0o755)
        with (here / "dovecot.conf").open("a") as settings:
            settings.write(f"protocols = imap lmtp\nhostname = mail.{DOMAIN}\n")
            settings.write(self.recipe("/etc/dovecot/conf.d/99-hamkeep.conf"))
        self.install_script()


class _Mta(ExitStack):
    def __init__(self, dovecot):
        super().__init__()
        self._dovecot = dovecot
        self.directory = dovecot.directory / type(self).__name__.lower()

    def __enter__(self):
        if not (_ROOT / "usr/lib/postfix/sbin/master").exists():
            raise ServerMissing("these tests need Postfix and Exim: run tests/support/install_servers.sh")
        with ExitStack() as stack:
            self.port, _ = stack.enter_context(Ports()).numbers
            self.directory.mkdir()
            command, environment = self._configure()
            for path in (self.directory, *self.directory.rglob("*")):
                os.chown(path, OWNER.pw_uid, OWNER.pw_gid)
            process = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG, "sh", "env", *map("=".join, environment.items()), *command],
                stdin=subprocess.PIPE,
                stdout=stack.enter_context((self.directory / "output.log").open("ab")),
                stderr=subprocess.STDOUT,
                cwd=self.directory,
                start_new_session=True,
                **_IDENTITY,
            )
            stack.callback(process.wait, 30)
            stack.callback(process.stdin.close)
            try:
                wait_for(self._greets, seconds=30)
            except AssertionError:
                raise RuntimeError(f"{type(self).__name__} did not start: {self.log()[-2000:]}") from None
            self.push(stack.pop_all())
        return self

    def send(self, raw, *recipients, sender="bounces@relay.example"):
        with smtplib.SMTP(HOST, self.port, "relay.example", timeout=60) as client:
            client.sendmail(sender, recipients, raw)

    def log(self):
        return "".join(path.read_text(errors="replace") for path in self.directory.glob("*log"))

    def _greets(self):
        with suppress(OSError), socket.create_connection((HOST, self.port), timeout=10) as connection:
            return connection.recv(3) == b"220"
        return False

    def _environment(self, user, *wrappers):
        """In it, `user` is the name of whoever owns the mail."""
        (libraries,) = _ROOT.glob("usr/lib/*-linux-gnu")
        folders = [libraries, _ROOT / "lib" / libraries.name, _ROOT / "usr/lib", _ROOT / "usr/lib/postfix"]
        users = {"root": (0, 0), user: (OWNER.pw_uid, OWNER.pw_gid), "nobody": (60001, 60001)}
        groups = {name: gid for name, (_, gid) in users.items()} | {"postdrop": 60002}
        (self.directory / "passwd").write_text(
            "".join(f"{name}:x:{uid}:{gid}::/:/bin/false\n" for name, (uid, gid) in users.items())
        )
        (self.directory / "group").write_text("".join(f"{name}:x:{gid}:\n" for name, gid in groups.items()))
        return {
            "LD_LIBRARY_PATH": ":".join(map(str, folders)),
            "LD_PRELOAD": ":".join(f"{libraries}/lib{name}_wrapper.so" for name in wrappers),
            "NSS_WRAPPER_PASSWD": f"{self.directory}/passwd",
            "NSS_WRAPPER_GROUP": f"{self.directory}/group",
        }


class Postfix(_Mta):
    _SERVICES = """
        cleanup unix n - n - 0 cleanup
        qmgr unix n - n 300 1 qmgr
        rewrite unix - - n - - trivial-rewrite
        bounce unix - - n - 0 bounce
        defer unix - - n - 0 bounce
        trace unix - - n - 0 bounce
        proxymap unix - - n - - proxymap
        error unix - - n - - error
        retry unix - - n - - error
        lmtp unix - - n - - lmtp
        anvil unix - - n - 1 anvil
        scache unix - - n - 1 scache
        postlog unix-dgram n - n - 1 postlogd
    """
    _QUEUES = "active bounce corrupt defer deferred flush hold incoming pid private public saved trace"

    def _configure(self):
        here, spool = self.directory, self._dovecot.lmtp_socket.parents[1]
        for name in self._QUEUES.split():
            (spool / name).mkdir(exist_ok=True)
            os.chown(spool / name, OWNER.pw_uid, OWNER.pw_gid)
        (here / "data").mkdir()
        environment = self._environment("postfix", "uid", "nss")
        environment |= {"UID_WRAPPER": "1", "UID_WRAPPER_ROOT": "1", "MAIL_CONFIG": str(here)}
        settings = {
            "compatibility_level": "3.7",
            "queue_directory": spool,
            "data_directory": here / "data",
            "daemon_directory": _ROOT / "usr/lib/postfix/sbin",
            "meta_directory": here,
            "shlib_directory": _ROOT / "usr/lib/postfix",
            "maillog_file": here / "mail.log",
            "maillog_file_prefixes": here,
            "import_environment": " ".join(environment),
            "myhostname": f"mail.{DOMAIN}",
            "mydestination": "",
            "mynetworks": "",
            "inet_interfaces": HOST,
            "inet_protocols": "ipv4",
            "virtual_mailbox_domains": DOMAIN,
            "default_transport": "error",
            "relay_transport": "error",
            "alias_maps": "",
            "local_recipient_maps": "",
            "local_header_rewrite_clients": "",
            "smtpd_peername_lookup": "no",
            "smtp_dns_support_level": "disabled",
            "message_size_limit": 30_000_000,
        }
        lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
        (here / "main.cf").write_text(lines + self._dovecot.recipe("/etc/postfix/main.cf"))
        services = f"{HOST}:{self.port} inet n - n - - smtpd{self._SERVICES}"
        (here / "master.cf").write_text(re.sub(r"(?m)^ +", "", services))
        for name in ("main.cf", "master.cf"):
            os.utime(here / name, (0, 0))  # or Postfix waits, in case they are still being written
        return [_ROOT / "usr/lib/postfix/sbin/master", "-c", here, "-d"], environment


class Exim(_Mta):
    def _configure(self):
        here, recipe = self.directory, self._dovecot.recipe
        environment = self._environment("Debian-exim", "nss")
        (here / "exim.conf").write_text(
            f"""
            primary_hostname = mail.{DOMAIN}
            exim_path = {_ROOT}/usr/sbin/exim4
            spool_directory = {here}/spool
            log_file_path = {here}/%slog
            local_interfaces = {HOST}.{self.port}
            keep_environment = {" : ".join(environment)}
            tls_advertise_hosts =
            acl_smtp_rcpt = accept domains = {DOMAIN}
            acl_smtp_data = data
            {recipe("/etc/exim4/exim4.conf, in the main part")}
            begin acl
            data:
            {recipe("/etc/exim4/exim4.conf, in the ACL for DATA")}
            accept
            begin routers
            mailbox:
              driver = accept
              transport = dovecot
            begin transports
            dovecot:
              driver = lmtp
              socket = {self._dovecot.lmtp_socket}
            """
        )
        return [_ROOT / "usr/sbin/exim4", "-C", here / "exim.conf", "-bdf"], environment
