"""An OAuth 2 authorisation server on loopback, as strict as the real ones are said to be.

It checks PKCE, rotates refresh tokens, and cancels the whole grant when one is used twice.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.servers import HOST

CLIENT_ID = "test-client"
USER_CODE = "WDJB-MJHT"


class TokenServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_address[1]}"
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self, username="sam"):
        self.username = username  # who signs in
        self.client_secret = None
        self.lifetime = 3600
        self.rotates = True
        self.gives_refresh_token = True
        self.delay = 0
        self.outage = None  # (status, body) for every token request
        self.device_answers = ["authorization_pending"]  # errors given before the token
        self.access_tokens = set()
        self.refresh_token = None
        self.issued = []
        self.refreshes = 0
        self.asked = 0
        self._codes = {}

    def settings(self, flow="device"):
        start = {"device_url": "device"} if flow == "device" else {"authorization_url": "authorize"}
        urls = {key: f"{self.url}/{path}" for key, path in (start | {"token_url": "token"}).items()}
        return {"client_id": CLIENT_ID, "scope": "mail", **urls}

    def revoke(self):
        self.access_tokens.clear()
        self.refresh_token = None

    def authorize(self, query):
        assert (query["client_id"], query["code_challenge_method"]) == (CLIENT_ID, "S256")
        code = secrets.token_hex()
        self._codes[code] = (query["code_challenge"], query["redirect_uri"])
        return f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"

    def introspect(self, form):
        return 200, {"active": form.get("token") in self.access_tokens, "username": self.username}

    def device(self, form):
        if form.get("client_id") != CLIENT_ID:
            return 401, {"error": "invalid_client"}
        page = {"verification_uri": f"{self.url}/enter", "user_code": USER_CODE}
        return 200, {"device_code": "the-device", "interval": 0, "expires_in": 30, **page}

    def token(self, form):
        self.asked += 1
        time.sleep(self.delay)
        if self.outage:
            return self.outage
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, self.client_secret):
            return 401, {"error": "invalid_client"}
        if error := self._fault_in(form):
            return 400, {"error": error}
        answer = {"access_token": secrets.token_hex(), "token_type": "Bearer", "expires_in": self.lifetime}
        self.access_tokens.add(answer["access_token"])
        if self.gives_refresh_token and (self.rotates or form["grant_type"] != "refresh_token"):
            self.refresh_token = answer["refresh_token"] = secrets.token_hex()
        self.issued += filter(None, [answer["access_token"], self.refresh_token])
        return 200, answer

    def _fault_in(self, form):
        match form["grant_type"]:
            case "refresh_token" if form["refresh_token"] == self.refresh_token:
                self.refreshes += 1
                return None
            case "refresh_token":
                self.revoke()
            case "authorization_code":
                digest = hashlib.sha256(form["code_verifier"].encode()).digest()
                challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
                if self._codes.pop(form["code"], None) == (challenge, form["redirect_uri"]):
                    return None
            case "urn:ietf:params:oauth:grant-type:device_code" if form["device_code"] == "the-device":
                return self.device_answers.pop(0) if self.device_answers else None
        return "invalid_grant"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(302)
        self.send_header("Location", self.server.authorize(dict(parse_qsl(urlsplit(self.path).query))))
        self.end_headers()

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, answer = getattr(self.server, self.path.strip("/"))(form)
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status == 307:
            self.send_header("Location", f"{self.server.url}/introspect")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
