"""Checking all that an account needs, without moving a message or creating a folder."""

import json
import os
import re
import shlex
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.app.filing_outlook import filing_outlook
from hamkeep.app.list_entries import likely_slip
from hamkeep.config import Account, Config
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import obtain_credential, password_source
from hamkeep.imap.errors import CertificateRejected, ConnectionLost, LoginRefused, Refused, Throttled
from hamkeep.imap.mailbox import Mailbox
from hamkeep.imap.providers import provider_for_host
from hamkeep.imap.roles import Layout, find_roles
from hamkeep.imap.vault import login_command
from hamkeep.imap.visits import Numbering
from hamkeep.setup.authserv import find_authserv_ids
from hamkeep.setup.logins import clear_back_off, vault_of
from hamkeep.store.database import FILE_NAME, has_database, open_database
from hamkeep.store.folders import Folders
from hamkeep.store.lessons import LessonLog
from hamkeep.store.ownership import own_directory
from hamkeep.store.sqlite_file import StoreFailed, check_sqlite
from hamkeep.terms import LIST_NAMES, Role, no_progress
from hamkeep.training import registry
from hamkeep.training.readiness import readiness

_LEAST_FREE_BYTES = 200_000_000


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Finding(NamedTuple):
    check: str
    result: Result
    detail: str  # for a warning or a failure, with its remedy


class Diagnosis:
    def __init__(self, account: Account, config: Config | None = None, *, try_filing: bool = True) -> None:
        """With `try_filing`, it reads a sample of the user's folders to see how well it would file them."""
        self._try_filing = try_filing
        self._account = account
        self._config = config
        self.layout: Layout | None = None  # once the folders have been listed
        self.exit_code = 0
        self._doubted: frozenset[str] = frozenset()

    def findings(self) -> Iterator[Finding]:
        """As they are made, since the server can be slow."""
        steps = {
            "configuration": self._configuration,
            "digest": self._who_sees_what,
            "permissions": self._permissions,
            "state": self._state,
            "server": self._server,
        }
        for check, step in steps.items():
            try:
                yield from step()
            except (HamkeepError, OSError) as error:
                yield self._failure(check, error)

    def _failure(self, check: str, error: Exception, remedy: str = "") -> Finding:
        self.exit_code = max(self.exit_code, error.exit_code if isinstance(error, HamkeepError) else 1)
        return Finding(check, Result.FAILED, f"{error}{remedy}")

    def _configuration(self) -> Iterator[Finding]:
        account = self._account
        registry.check_classifiers(account)
        for name in account.filter.classifiers:
            if name not in registry.installed():
                raise HamkeepError(
                    f"the plugin {name} does not load ({registry.broken()[name]}); reinstall it"
                )
        yield Finding("configuration", Result.OK, f"classifiers {', '.join(account.filter.classifiers)}")
        with suppress(StoreFailed):  # the check of the state says what is wrong with it
            for sender, verdict in account.filter.listed_senders().items():
                if slip := likely_slip(account, sender):
                    yield Finding("configuration", Result.WARNING, f"in {LIST_NAMES[verdict]}, {slip}")

    def _who_sees_what(self) -> Iterator[Finding]:
        account, config = self._account, self._config
        if not config:
            return
        for each in config.accounts.values():
            if (receiver := each.digest_receiver) and account.name in (each.name, receiver.name):
                yield Finding("digest", Result.OK, _who_sees(each, receiver, page=bool(config.web)))
        if account.digest_to and not (config.web and config.web.public_url):
            lack = "its links open only on this machine; set public_url under [web]"
            lack = lack if config.web else "it has no links, so its reader cannot act on it; add [web]"
            yield Finding("digest", Result.WARNING, f"the digest goes to {account.digest_to}, but {lack}")

    def _permissions(self) -> Iterator[Finding]:
        account = self._account
        private = [account.directory, account.directory / FILE_NAME, vault_of(account).file]
        private += [account.password_file] if account.password_file else []
        if account.password or (account.oauth and account.oauth.client_secret):
            private.append(account.config_file)
        exposed = [path for path in private if _others_may(path, stat.S_IRWXG | stat.S_IRWXO)]
        for path in exposed:
            remedy = f"chmod go= {shlex.quote(str(path))}"
            yield Finding("permissions", Result.WARNING, f"other users can open {path}; run `{remedy}`")
        # Whoever can change the file can send the password elsewhere, or set a password_command.
        if account.config_file not in exposed and _others_may(account.config_file, stat.S_IWOTH):
            remedy = f"chmod go-w {shlex.quote(str(account.config_file))}"
            yield Finding(
                "permissions", Result.WARNING, f"anyone can change the configuration; run `{remedy}`"
            )
        elif not exposed:
            yield Finding("permissions", Result.OK, "no secret or stored mail is open to other users")

    def _state(self) -> Iterator[Finding]:
        check_sqlite()
        directory = own_directory(self._account)
        nearest = next(each for each in (directory, *directory.parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise HamkeepError(f"{nearest} is not a folder that you can write to; mend it, or set state_dir")
        if (free := shutil.disk_usage(nearest).free) < _LEAST_FREE_BYTES:
            yield Finding("state", Result.WARNING, f"{nearest} has {free // 10**6} MB free; make some room")
        if not has_database(directory):
            yield Finding("state", Result.OK, "nothing learned yet; the first run will do that")
            return
        with open_database(directory) as database:
            database.verify()
            counts, self._doubted = LessonLog(database).counts(), Folders(database).doubted()
        detail = f"{counts[Label.HAM]} ham and {counts[Label.SPAM]} spam learned"
        if stage := readiness(counts, self._account.filter).outlook_for(self._account):
            detail += f"; {stage}"
        yield Finding("state", Result.OK, detail)

    def _server(self) -> Iterator[Finding]:
        account = self._account
        secret = "token" if account.oauth else "password"
        try:
            credential = obtain_credential(account)
        except HamkeepError as error:
            yield self._failure(secret, error)
            yield Finding("login", Result.SKIPPED, f"there is no {secret} to try")
            return
        yield Finding(secret, Result.OK, f"from {password_source(account) or vault_of(account).place}")
        connection = Connection(account)
        security = {"tls": "TLS, verified", "starttls": "STARTTLS, verified", "none": "not encrypted"}
        reached = Finding(
            "connection", Result.OK, f"{account.host}:{account.port}, {security[account.security]}"
        )
        try:
            connection.connect(credential)
        except (CertificateRejected, ConnectionLost) as error:
            yield self._failure("connection", error)
        except Throttled as error:
            yield self._failure("login", error, "; try again later")
        except LoginRefused as error:
            yield reached
            yield self._failure("login", error, self._login_remedy())
        else:
            try:
                yield reached
                yield from self._logged_in(connection)
            finally:
                connection.close()

    def _login_remedy(self) -> str:
        account = self._account
        if account.oauth:
            return ""
        remedy = "." if password_source(account) else f", or store another with {login_command(account)}."
        provider = provider_for_host(account.host)
        return f"{remedy} {provider.needs}" if provider else remedy

    def _logged_in(self, connection: Connection) -> Iterator[Finding]:
        account = self._account
        detail = f"as {account.username}"
        try:
            if clear_back_off(account):
                detail += "; the pause after earlier failures is lifted"
        except HamkeepError:
            pass  # the check of the state has said what is wrong with it
        yield Finding("login", Result.OK, detail)
        yield _capabilities(connection.capabilities)
        try:
            listing, _ = Mailbox(connection).survey()
            self.layout = find_roles(
                listing,
                account.folders,
                gmail=connection.is_gmail,
                doubted=self._doubted,
                file_into=account.file_into,
            )
        except UsageError as error:
            yield self._failure("folders", error)
            return
        yield from self._folders(Mailbox(connection), self.layout)
        yield from (_question_about(name, account) for name in self.layout.unclear)
        if names := find_authserv_ids(account, Mailbox(connection)):
            yield _offer_of(names, account)
        yield from (Finding("filing", Result.WARNING, fault) for fault in self.layout.not_filed_into)
        try:
            yield from self._filing(Mailbox(connection), self.layout)
        except HamkeepError as error:
            yield Finding("filing", Result.WARNING, f"your folders could not be tried: {error}")

    def _filing(self, mailbox: Mailbox, layout: Layout) -> Iterator[Finding]:
        account = self._account
        if account.file_into and not layout.filed_into:
            return
        state = f"on, for {len(layout.filed_into)} of your folders" if account.file_into else "off"
        if not self._try_filing:
            yield Finding("filing", Result.OK, f"{state}; `check --account` says how well it would go")
        elif (found := filing_outlook(account, mailbox, no_progress)).records or account.file_into:
            offer = ""
            if found.filed_well and not account.file_into:
                names = ", ".join(map(_quoted, found.filed_well))
                offer = f". To turn it on, write `file_into = [{names}]` under [accounts.{_table(account)}]"
            yield Finding("filing", Result.OK, f"{state}; {found.in_words()}{offer}")

    def _folders(self, mailbox: Mailbox, layout: Layout) -> Iterator[Finding]:
        inboxes = [name for name, role in layout.roles.items() if role == Role.INBOX]
        needed = [name for name in (*inboxes, layout.spam, layout.unsure) if name not in layout.missing]
        faults = []
        for name in needed:
            try:
                mailbox.connection.connect()
                mailbox.open_for_writing(Numbering(name, mailbox.status(name).uidvalidity))
            except Refused as error:
                remedy = "; get the right to write to it, or name another under [accounts.NAME.folders]"
                faults.append(self._failure("folders", error, remedy))
        yield from faults or [Finding("folders", Result.OK, f"can write to {', '.join(needed)}")]


def _who_sees(owner: Account, receiver: Account, *, page: bool) -> str:
    text = (
        f"whoever reads {receiver.name} ({receiver.address}) will see the senders and subjects of the held, "
        f"unsure and spam mail of {owner.name} ({owner.address}), who gets no digest"
    )
    links = (
        f". Its links open the page for {owner.name} alone. That shows the sender and subject of all mail "
        "that was sorted or learned, good mail too, and the start of its text, and can move that mail"
    )
    return text + links * page


def _question_about(folder: str, account: Account) -> Finding:
    table, names = _table(account), f"[{_quoted(folder)}]"
    return Finding(
        "folders",
        Result.WARNING,
        f"does {folder} hold spam? It teaches nothing until you say. Under [accounts.{table}.folders], write "
        f"`also_spam = {names}` if so, `kept = {names}` for good mail, or `ignored = {names}` for neither",
    )


def _offer_of(names: tuple[str, ...], account: Account) -> Finding:
    return Finding(
        "trust",
        Result.WARNING,
        f"your server checks senders under the name {' and '.join(names)}, but its results are not used, so "
        f"people whom you have written to earn no trust. Under [accounts.{_table(account)}], write "
        f"`authserv_id = [{', '.join(map(_quoted, names))}]`",
    )


def _table(account: Account) -> str:
    return account.name if re.fullmatch(r"[\w-]+", account.name, re.ASCII) else _quoted(account.name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # TOML reads it alike


def _capabilities(offered: frozenset[str]) -> Finding:
    if not offered & {"MOVE", "UIDPLUS"}:
        return Finding(
            "capabilities",
            Result.WARNING,
            "neither MOVE nor UIDPLUS, so the original of a sorted message stays behind, flagged as deleted; "
            "let your mail client hide or expunge those",
        )
    moving = "moves with MOVE" if "MOVE" in offered else "no MOVE, so it copies and then deletes"
    waking = (
        "IDLE announces new mail" if "IDLE" in offered else "no IDLE, so new mail waits for the next poll"
    )
    return Finding("capabilities", Result.OK, f"{moving}; {waking}")


def _others_may(path: Path, bits: int) -> bool:
    return sys.platform != "win32" and path.exists() and bool(path.stat().st_mode & bits)
