"""What every request must pass: the Host check, the sign-in, and for a change the form's token."""

import hmac
import re
from urllib.parse import urlsplit, urlunsplit

from flask import Blueprint, Response, abort, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response as Redirect
from werkzeug.routing import RequestRedirect

from hamkeep.app.sign_in import SESSION_LIFE, SignIn, end_session, open_session, read_session
from hamkeep.config import WebSettings
from hamkeep.config.values import is_loopback
from hamkeep.web.visit import Visit, as_number, current

blueprint = Blueprint("guards", __name__)

_MONITORS = ("metrics", "healthz")
_OPEN = (*_MONITORS, "static", "guards.sign_in", "guards.link_refused")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@blueprint.before_app_request
def check_host() -> None:
    """Against DNS rebinding. The port is free, for the sake of tunnels."""
    settings: WebSettings = g.settings
    # A monitor comes by any address or service name, and whoever can reach the port can claim any host.
    if request.endpoint in _MONITORS and not is_loopback(settings.host):
        return
    parts = _HOST.fullmatch(request.headers.get("Host", "").lower())
    host = (parts[1] or parts[2]) if parts else ""
    if host != urlsplit(settings.url).hostname and not is_loopback(host):
        abort(
            400, "This is not the page's address. Behind a proxy, set public_url and pass the Host header on."
        )


@blueprint.before_app_request
def redirect_by_path() -> Redirect | None:
    """As from /hamkeep to /hamkeep/. Werkzeug would name the scheme and port of this side of the proxy."""
    if isinstance(request.routing_exception, RequestRedirect):
        target = urlsplit(request.routing_exception.new_url)
        return redirect(urlunsplit(("", "", "/" + target.path.lstrip("/"), target.query, "")), 308)
    return None


@blueprint.before_app_request
def check_sign_in() -> ResponseReturnValue | None:
    if request.endpoint in _OPEN:
        return None
    if (session := _session()) is None:
        return render_template("signed_out.html"), 403
    g.visit = Visit(session.accounts(g.config), session.nonce)
    if request.method not in ("GET", "HEAD"):
        given = request.form.get("csrf", "")
        if not hmac.compare_digest(given.encode(errors="replace"), session.nonce.encode()):
            abort(403, "That form is out of date, so nothing was changed. Open the page again.")
    return None


@blueprint.after_app_request
def add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@blueprint.get("/sign-in")
def sign_in() -> Redirect:
    """It always redirects, so that no token stays in the address bar."""
    if not (opened := open_session(g.config, request.args.get("token", ""), _session())):
        return redirect(url_for(".link_refused"), 303)
    (link, token), entry_id = opened, as_number(request.args.get("entry", ""))
    if link.account and entry_id:
        target = url_for("screens.message", name=link.account.name, entry_id=entry_id)
    else:
        target = url_for("screens.review")
    return _with_cookie(redirect(target, 303), token, int(SESSION_LIFE))


@blueprint.get("/link-refused")
def link_refused() -> ResponseReturnValue:
    return render_template("signed_out.html", refused=True), 403


@blueprint.post("/sign-out")
def sign_out() -> Redirect:
    end_session(g.config, current().nonce)
    return _with_cookie(redirect(url_for("screens.review"), 303), "", 0)


def _session() -> SignIn | None:
    return read_session(g.config, request.cookies.get(_cookie_name(), ""))


def _with_cookie(response: Redirect, token: str, seconds: int) -> Redirect:
    response.set_cookie(
        _cookie_name(),
        token,
        max_age=seconds,
        path=current_app.config["APPLICATION_ROOT"],
        secure=g.settings.url.startswith("https:"),
        httponly=True,
        samesite="Lax",  # Strict would withhold it from a link that was followed from web mail
    )
    return response


def _cookie_name() -> str:
    """Cookies know no ports, and the demo must not sign anyone out of the real page."""
    return f"hamkeep-{g.settings.port}"
