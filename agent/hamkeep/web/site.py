"""The Flask application: its parts put together, and what it says when something fails."""

import logging
from urllib.parse import urlsplit

from flask import Flask, Response, g, render_template
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST
from werkzeug.exceptions import HTTPException

from hamkeep.config import WebSettings
from hamkeep.errors import HamkeepError, describe_error
from hamkeep.printable import printable
from hamkeep.service.service import Service
from hamkeep.web import guards, screens, wording
from hamkeep.web.answers import Answers

logger = logging.getLogger(__name__)

LARGEST_REQUEST = 64_000  # bytes


def create_site(service: Service, settings: WebSettings) -> Flask:
    site = Flask(__name__)
    site.config.update(
        APPLICATION_ROOT=urlsplit(settings.url).path or "/", MAX_CONTENT_LENGTH=LARGEST_REQUEST
    )
    # Escaping stops markup, but not a right-to-left override.
    site.jinja_options = {
        "finalize": lambda value: printable(value) if type(value) is str else value,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    site.jinja_env.globals["words"] = wording
    answers = Answers()

    @site.before_request
    def attach() -> None:
        # One configuration for the whole request, even if a reload comes in between.
        g.service, g.config, g.settings = service, service.config, settings
        g.answers = answers

    @site.get("/metrics")
    def metrics() -> Response:
        return Response(service.metrics.text(), content_type=CONTENT_TYPE_LATEST)

    @site.get("/healthz")
    def healthz() -> Response:
        text, status = ("ok\n", 200) if service.healthy else ("failing\n", 503)
        return Response(text, status, mimetype="text/plain")

    site.register_blueprint(guards.blueprint)
    site.register_blueprint(screens.blueprint)
    site.register_error_handler(Exception, _failed)
    return site


def _failed(error: Exception) -> ResponseReturnValue:
    """Flask's own handler would log the address and the error's text, which may hold a token or mail."""
    if isinstance(error, HTTPException):
        status, text = error.code or 500, error.description or ""
    elif isinstance(error, HamkeepError) and "visit" in g:
        status, text = 503, wording.sentence(str(error))
    else:
        logger.error("the page: %s", describe_error(error))
        status, text = 500, "Something went wrong in hamkeep. Its log says where."
    return render_template("problem.html", status=status, text=text), status
