"""Trying a secret on the server before it is kept."""

from typing import NamedTuple

from hamkeep.config import Account
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import Credential
from hamkeep.imap.listing import Listing
from hamkeep.imap.mailbox import Mailbox
from hamkeep.imap.oauth import Grant, keep_grant
from hamkeep.imap.providers import authserv_ids
from hamkeep.imap.roles import Layout, find_roles
from hamkeep.imap.vault import Vault
from hamkeep.setup.authserv import find_authserv_ids
from hamkeep.store.database import has_database, open_database
from hamkeep.store.health import HealthRecord
from hamkeep.terms import Role

Secret = Credential | Grant
_MOST_NAMED = 8  # folders of one role

_ROLE_MEANINGS = {
    Role.INBOX: "new mail here is sorted",
    Role.SPAM: "spam goes here",
    Role.UNSURE: "doubtful mail goes here",
    Role.KEPT: "mail here is good",
    Role.ALL_MAIL: "archived mail is good",
    Role.SENT: "shows whom you write to",
}


def credential_of(secret: Secret) -> Credential:
    return Credential(secret.access_token, is_token=True) if isinstance(secret, Grant) else secret


class Survey(NamedTuple):
    listing: Listing
    is_gmail: bool
    authserv_ids: tuple[str, ...]  # those that the account should be given


def try_login(account: Account, secret: Secret, *, finding_names: bool = False) -> Survey:
    with Connection(account, credential_of(secret)) as connection:
        mailbox = Mailbox(connection)
        listing, _ = mailbox.survey()
        wanted = finding_names and not authserv_ids(account)
        return Survey(listing, connection.is_gmail, find_authserv_ids(account, mailbox) if wanted else ())


def layout_of(account: Account, found: Survey) -> Layout:
    return find_roles(found.listing, account.folders, gmail=found.is_gmail)


def keep_secret(account: Account, secret: Secret, *, use_keyring: bool) -> None:
    if isinstance(secret, Grant):
        keep_grant(account, secret, use_keyring=use_keyring)
    else:
        vault_of(account).write(secret.secret, use_keyring=use_keyring)


def vault_of(account: Account) -> Vault:
    return Vault(account, "token" if account.oauth else "password")


def clear_back_off(account: Account) -> bool:
    """After a login that worked, let the agent try again at once. True if it had been holding back."""
    if not has_database(account.directory):
        return False
    with open_database(account.directory) as database:
        health = HealthRecord(database)
        if held_back := health.read().blocked_until is not None:
            health.update(blocked_until=None, refused_credential=None, failures=0)
        return held_back


def describe_roles(layout: Layout, *, every_folder: bool = False) -> list[tuple[str, str, str]]:
    """For each role in use: its name, what it means, and its folders."""
    rows = []
    elsewhere = {layout.spam, layout.unsure, *layout.unclear}
    for role in Role:
        target = [layout.target(role)] if role in (Role.SPAM, Role.UNSURE) else []
        others = sorted(name for name, its in layout.roles.items() if its == role and name not in elsewhere)
        names = [f"{name} (to be created)" if name in layout.missing else name for name in target + others]
        if len(names) > _MOST_NAMED and not every_folder:
            names[_MOST_NAMED - 1 :] = [f"and {len(names) - _MOST_NAMED + 1} more"]
        if names:
            rows.append(
                (role.replace("_", " "), _ROLE_MEANINGS.get(role, "teaches nothing"), ", ".join(names))
            )
    if layout.unclear:
        rows.append(("unclear", "teaches nothing; `check` asks", ", ".join(sorted(layout.unclear))))
    return rows
