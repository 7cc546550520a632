"""A token endpoint that takes a client secret or an assertion. It runs until its input closes.

Its argument is the folder of node.sh. It prints its HTTP and its HTTPS address on one line.
"""

import base64
import json
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote_plus

import jwt

FOLDER = Path(sys.argv[1])
CLIENT_KEYS = {"RS256": "client.pub", "ES256": "broker.pub"}


def subject_of(assertion: str) -> str:
    algorithm = jwt.get_unverified_header(assertion)["alg"]
    key = (FOLDER / CLIENT_KEYS[algorithm]).read_text()
    required = ["exp", "sub", "iss"]
    claims = jwt.decode(assertion, key, [algorithm], {"require": required}, audience="issuer")
    return str(claims["sub"])


def client_of(form: dict[str, str], authorization: str) -> str:
    if form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer":
        return subject_of(form["assertion"])
    if form.get("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer":
        return {form["client_id"]: form["client_id"]}[subject_of(form["client_assertion"])]
    client, secret = base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":", 1)
    return {"made+up secret": client}[unquote_plus(secret) if client == "strict" else secret]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        try:
            client, now = client_of(form, self.headers.get("Authorization", "")), int(time.time())
            claims = {"sub": client, "aud": form["scope"], "iat": now, "exp": now + 3600}
            token = jwt.encode(claims, (FOLDER / "issuer.key").read_text(), "RS256", {"kid": "test"})
            status, answer = 200, {"access_token": token}
        except (KeyError, jwt.PyJWTError):
            status, answer = 401, {"error": "invalid_client"}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


plain, secure = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(FOLDER / "endpoint.pem", FOLDER / "endpoint.key")
secure.socket = context.wrap_socket(secure.socket, server_side=True)
for server in (plain, secure):
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{plain.server_port}/token https://127.0.0.1:{secure.server_port}/token", flush=True)
sys.stdin.read()
