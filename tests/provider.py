"""An OpenID Connect provider on loopback: discovery, keys, and tokens signed with them."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives.asymmetric import ec


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.discovery = {
            "issuer": self.issuer,
            "jwks_uri": f"{self.issuer}/keys",
            "response_types_supported": ["code"],
        }
        self.discovery |= {
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
        }
        self.granted = {}
        self.is_down, self.fetches = False, 0
        self.rotate("first")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def rotate(self, key_id, key=None, algorithm="ES256"):
        self.key_id, self.key, self.algorithm = key_id, key or ec.generate_private_key(ec.SECP256R1()), algorithm

    def claims(self, **claims):
        usual = {"iss": self.issuer, "aud": "freshline", "sub": "ada", "exp": int(time.time()) + 86_400}
        return {name: value for name, value in (usual | claims).items() if value is not None}

    def token(self, **claims):
        return jwt.encode(self.claims(**claims), self.key, self.algorithm, {"kid": self.key_id})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server
        key = jwt.get_algorithm_by_name(provider.algorithm).to_jwk(provider.key.public_key(), as_dict=True)
        provider.fetches += self.path != "/keys"
        self.send_response(503 if provider.is_down else 200)
        self.end_headers()
        body = {"keys": [key | {"kid": provider.key_id}]} if self.path == "/keys" else provider.discovery
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        """Grants a token for the resource and scope that are asked for, with the provider's `granted` claims."""
        asked = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        token = self.server.token(aud=asked.get("resource"), scope=asked.get("scope"), **self.server.granted)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token, "token_type": "Bearer"}).encode())

    def log_message(self, *_):
        pass
