"""Giving the server a password or a token, in a way that it takes."""

import imaplib
import re

from imapclient.exceptions import LoginError

from hamkeep.config import Account
from hamkeep.imap.client import Client
from hamkeep.imap.credentials import Credential
from hamkeep.imap.errors import ConnectionLost, LoginRefused
from hamkeep.imap.failures import PASSING_TROUBLE, said, turned_away


def log_in(client: Client, account: Account, credential: Credential, username: str) -> None:
    try:
        _authenticate(client, username, credential, account.master_user)
    except LoginError as error:
        # imapclient reports a dropped connection as a refusal too.
        if isinstance(error.__context__, imaplib.IMAP4.abort):
            raise error.__context__ from None
        reason = said(error, credential.secret)
        if PASSING_TROUBLE.search(reason):
            raise ConnectionLost(f"{account.host} cannot take logins just now: {reason}") from None
        remedy = "run `hamkeep login`" if credential.is_token else "check the username and password"
        if master := account.master_user:
            remedy = f"check that this user exists, and the password of the master user {master}"
        raise turned_away(account, reason) or LoginRefused(
            f"{account.host} refused the login of {username} ({reason}); {remedy}"
        ) from None


def _authenticate(client: Client, username: str, credential: Credential, master_user: str | None) -> None:
    secret = credential.secret
    if master_user:
        client.plain_login(master_user, secret, authorization_identity=username)  # RFC 4616 §2
    elif credential.is_token:
        if client.has_capability("AUTH=OAUTHBEARER") and not client.has_capability("AUTH=XOAUTH2"):
            client.oauthbearer_login(username, secret)
        else:
            client.oauth2_login(username, secret)
    elif (
        re.fullmatch(r"[\w.@+'=-]+", username, re.ASCII)
        and re.fullmatch(r"[ -~]*", secret)
        and not client.has_capability("LOGINDISABLED")
    ):
        client.login(username, secret)
    else:
        client.plain_login(username, secret)  # LOGIN, as imaplib sends it, carries only plain ASCII
