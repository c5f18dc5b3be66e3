"""How an MCP host learns where a person signs in: protected resource metadata, as in RFC 9728."""

import re

from fastapi import Request
from fastapi.responses import JSONResponse

from freshline.errors import NotFound
from freshline_core.config import ORIGIN_HOST, Config
from freshline_serve.http.common import router

MCP_PATH = "/mcp"
METADATA_PATH = "/.well-known/oauth-protected-resource"

routes = router("discovery")


@routes.get(METADATA_PATH, include_in_schema=False)
@routes.get(METADATA_PATH + MCP_PATH, include_in_schema=False)
async def metadata(request: Request) -> JSONResponse:
    config: Config = request.app.state.service.config
    if not config.oidc:
        raise NotFound("no identity provider is configured; send a Freshline token")
    address = _address(config, request)
    # A host signs in at the first issuer and asks for every scope, so entries that were made for MCP stand alone.
    entries = [each for each in config.oidc if each.audience == address + MCP_PATH] or config.oidc
    scopes = [str(each.require[claim][0]) for each in entries for claim in ("scope", "scp") if claim in each.require]
    described = {
        "resource": address + request.scope["path"].removeprefix(METADATA_PATH),
        "resource_name": "Freshline",
        "authorization_servers": [*dict.fromkeys(each.issuer for each in entries)],
        "bearer_methods_supported": ["header"],
    }
    return JSONResponse(described | ({"scopes_supported": [*dict.fromkeys(scopes)]} if scopes else {}))


def challenge(config: Config, request: Request) -> str:
    """The `WWW-Authenticate` of a 401 from the MCP route."""
    parts = ['error="invalid_token"'] if "authorization" in request.headers else []
    if config.oidc:
        parts.append(f'resource_metadata="{_address(config, request)}{METADATA_PATH}{MCP_PATH}"')
    return f"Bearer {', '.join(parts)}".strip()


def _address(config: Config, request: Request) -> str:
    """Anyone can send `Forwarded` and its kin, so they are not read. `Host` is only told back to its sender."""
    host = request.headers.get("host", "")
    return config.public_url or f"http://{host if re.fullmatch(ORIGIN_HOST, host) else 'localhost'}"
