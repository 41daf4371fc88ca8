"""The one OAuth step that needs a person: by a code (RFC 8628), or by a redirect to loopback (RFC 8252)."""

import queue
import secrets
import socketserver
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Protocol
from urllib.parse import parse_qsl, urlsplit

from hamkeep.config import Account
from hamkeep.errors import UsageError
from hamkeep.imap.oauth import Grant, GrantRefused, authority_of, grant_from, oauth_session
from hamkeep.imap.providers import Authority
from hamkeep.imap.vault import CredentialMissing, CredentialUnavailable

PATIENCE = 900.0  # seconds for a person to sign in
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_POLL_INTERVAL = 5.0  # RFC 8628, section 3.5: both the default and what `slow_down` adds
_TOO_LATE = "the sign-in was not finished in time; try again"


class Person(Protocol):
    def enter_code(self, url: str, code: str) -> None: ...

    def visit(self, url: str) -> None: ...

    def pasted_address(self) -> str | None:
        """Where a browser on another machine ended up, if that has been pasted. Does not wait."""


def sign_in(account: Account, person: Person) -> Grant:
    """A new grant, which is not yet kept anywhere."""
    authority = authority_of(account)
    key = "device_url" if authority.flow == "device" else "authorization_url"
    if not (url := getattr(authority, key)):
        raise UsageError(
            f"{account.config_file}: accounts.{account.name}.oauth: "
            f"the {authority.flow} flow needs {key}; add it, or choose the other flow"
        )
    flow = _by_device_code if authority.flow == "device" else _by_redirect
    return flow(account, authority, url, person)


def _by_device_code(account: Account, authority: Authority, url: str, person: Person) -> Grant:
    with oauth_session(account, url) as session:
        client = session.client_auth(session.token_endpoint_auth_method)
        offer = dict(session.post(url, data={"scope": authority.scope or None}, auth=client).json())
        if "error" in offer:
            raise GrantRefused(offer["error"], offer.get("error_description"))
        device_code, page, code = offer["device_code"], offer["verification_uri"], offer["user_code"]
        interval = max(0.1, float(offer.get("interval", _POLL_INTERVAL)))
        deadline = time.monotonic() + float(offer.get("expires_in", PATIENCE))
    person.enter_code(str(page), str(code))
    while time.monotonic() + interval < deadline:
        time.sleep(interval)
        try:
            with oauth_session(account, authority.token_url) as session:
                answer = session.fetch_token(
                    authority.token_url, grant_type=_DEVICE_GRANT, device_code=device_code
                )
                return grant_from(account, answer)
        except CredentialUnavailable:
            interval *= 2
        except GrantRefused as refusal:
            if refusal.code == "slow_down":
                interval += _POLL_INTERVAL
            elif refusal.code != "authorization_pending":
                raise
    raise CredentialMissing(_TOO_LATE)


def _by_redirect(account: Account, authority: Authority, url: str, person: Person) -> Grant:
    verifier = secrets.token_urlsafe(64)
    with _Landing() as landing:
        options = {
            "redirect_uri": f"http://{authority.redirect_host}:{landing.server_address[1]}/",
            "scope": authority.scope or None,
            "code_challenge_method": "S256",
        }
        with oauth_session(account, url, **options) as session:
            page, _ = session.create_authorization_url(
                url, landing.state, verifier, login_hint=account.username, **dict(authority.extra_parameters)
            )
        threading.Thread(target=landing.serve_forever, args=(0.05,), daemon=True).start()
        try:
            person.visit(page)
            reply = landing.wait(person)
        finally:
            landing.shutdown()
    if "error" in reply:
        raise GrantRefused(reply["error"], reply.get("error_description"))
    with oauth_session(account, authority.token_url, **options) as session:
        answer = session.fetch_token(
            authority.token_url, grant_type="authorization_code", code=reply["code"], code_verifier=verifier
        )
        return grant_from(account, answer)


class _Landing(socketserver.ThreadingTCPServer):
    """Where the browser comes back to. Threads, because browsers open connections that they never use."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _LandingPage)
        self.state = secrets.token_urlsafe(24)
        self.replies: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()

    def reply_in(self, address: str) -> dict[str, str] | None:
        """None unless it answers this very sign-in: any web page can send a browser to loopback."""
        try:
            reply = dict(parse_qsl(urlsplit(address.strip()).query))
        except ValueError:
            return None
        ours = secrets.compare_digest(reply.get("state", "").encode(errors="replace"), self.state.encode())
        return reply if ours and ("code" in reply or "error" in reply) else None

    def wait(self, person: Person) -> dict[str, str]:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if address := person.pasted_address():
                if reply := self.reply_in(address):
                    return reply
                raise CredentialMissing(
                    "that address is not from this sign-in; try again, and paste all of it"
                )
            try:
                return self.replies.get(timeout=0.1)
            except queue.Empty:
                continue
        raise CredentialMissing(_TOO_LATE)

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that hangs up is no news."""


class _LandingPage(BaseHTTPRequestHandler):
    server: _Landing
    timeout = 30

    def do_GET(self) -> None:
        reply = self.server.reply_in(self.path)
        text = b"You can close this page and go back to hamkeep." if reply else b"This is not the sign-in."
        try:
            self.send_response(HTTPStatus.OK if reply else HTTPStatus.BAD_REQUEST)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)
        finally:
            if reply:
                self.server.replies.put(reply)

    def log_message(self, format: str, *args: object) -> None:
        """The request line holds the authorisation code."""
