"""The guard on every request to the server."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from refusal_lab import mode

_FORWARDED = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Guard:
    """Private mode answers only requests addressed to this computer, and made directly.

    The Host check stops another site from reaching the app by rebinding its name to loopback.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", "img-src 'self' data: blob:")
            await send(message)

        if scope["type"] == "lifespan" or mode.is_public() or _is_local(scope):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose(code=1008)(scope, receive, send)
        else:
            advice = "Open this app at localhost. Behind a proxy or tunnel, start it with --public."
            await PlainTextResponse(advice, status_code=403)(scope, receive, send)


def _is_local(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return False
    # Another ASGI server may listen more widely than Streamlit's own settings say.
    peer, _ = scope.get("client") or (None, None)
    return (
        mode.is_loopback(host)
        and (mode.is_loopback(peer) or mode.private_was_asked_for())
        and not any(name in headers for name in _FORWARDED)
    )
