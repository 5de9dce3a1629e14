"""Private or public. Whatever reads a key, sends a request or touches a folder asks here first."""

import os
from ipaddress import ip_address

from refusal_lab.errors import NotAllowed

_public = False


def is_public() -> bool:
    return _public


def go_public() -> None:
    """Serve recordings only, for the rest of this process's life."""
    global _public
    _public = True


def private_was_asked_for() -> bool:
    """The one setting that gives everything to a server that listens beyond loopback."""
    return os.environ.get("REFUSAL_LAB_PRIVATE") == "1"


def require_private(action: str) -> None:
    """Raise NotAllowed in public mode. `action` completes "This public demo cannot …"."""
    if _public:
        raise NotAllowed(
            f"This public demo cannot {action}. Run refusal-lab on your own computer for that."
        )


def is_loopback(host: str | None) -> bool:
    """Whether a host name or address can only mean this computer."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
