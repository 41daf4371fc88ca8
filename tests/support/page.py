"""The page as its visitor meets it: in this process, or over HTTP."""

import socket
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from hamkeep.app.sign_in import make_link
from hamkeep.config import load_config
from hamkeep.service.agent import Mode
from hamkeep.service.service import Service
from hamkeep.web.server import PageServer
from hamkeep.web.site import create_site

SCREENS = ("/", "/activity", "/overview", "/lists")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def idle_service(config_file):
    """One that is not started, and so leaves the mail server alone."""
    return Service(load_config(config_file), lambda config: config.select(None), Mode(), lambda _: None)


@contextmanager
def serving(service):
    """The service's page on its port, from this process."""
    server = PageServer()
    server.follow(service)
    try:
        yield
    finally:
        server.follow(SimpleNamespace(config=SimpleNamespace(web=None)))


@contextmanager
def running_here(service):
    """The service at work on threads of this process, so that a test can shorten or stretch its waits."""
    stopping = threading.Event()

    def tick():
        while not stopping.is_set():
            service.tick()

    service.start()
    (thread := threading.Thread(target=tick)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        service.stop()
        for agent in service.agents:
            agent.change(None)
            service.pool.restart(agent)
        service.pool.wait(30)


def texts(response, selector):
    return [" ".join(node.text().split()) for node in LexborHTMLParser(response.text).css(selector)]


def attributes(response, selector, name):
    return [node.attributes[name] for node in LexborHTMLParser(response.text).css(selector)]


class Visitor:
    """A browser without JavaScript."""

    def __init__(self, service):
        self.service = service
        site = create_site(service, service.config.web)
        site.config.update(PREFERRED_URL_SCHEME=urlsplit(service.config.web.url).scheme)
        self.client = site.test_client()

    def link(self, name=None, life=60):
        config = self.service.config
        return make_link(config, config.accounts[name] if name else None, life)

    def follow(self, link):
        return self.get(link.removeprefix(self.service.config.web.url))

    def sign_in(self, name=None):
        self.follow(self.link(name))
        self.csrf = attributes(self.get("/overview"), "[name=csrf]", "value")[0]
        return self

    def get(self, path, **options):
        return self.client.get(path, follow_redirects=True, **options)

    def post(self, do, path="/", **fields):
        return self.client.post(path, data={"csrf": self.csrf, "do": do} | fields, follow_redirects=True)

    def press(self, text, about, path="/"):
        """The button with this text in the row that mentions `about`."""
        rows = LexborHTMLParser(self.get(path).text).css("article, .rows > li, .senders > li")
        (row,) = (each for each in rows if about in each.text())
        (button,) = (each for each in row.css("button") if each.text().startswith(text))
        return self.post(button.attributes["value"], path)

    def undo(self, response):
        return self.post(
            "undo", response.request.path, item=attributes(response, "#result [name=item]", "value")
        )
