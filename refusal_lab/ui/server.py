"""Starting the server, and what happens once for all of it: its mode and its warm-up."""

import gc
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import product

from starlette.formparsers import MultiPartParser
from streamlit import config, git_util, net_util

from refusal_lab import mode, places

PUBLIC_UPLOAD_MB = 10


def launch(port: int | None, *, browser: bool) -> None:
    """Serve the app on loopback until it is stopped."""
    from streamlit.web import cli

    flags = ["--server.address=127.0.0.1", "--browser.serverAddress=127.0.0.1"]
    if port:
        flags.append(f"--server.port={port}")
    if not browser:
        flags.append("--server.headless=true")
    cli.main(["run", str(places.APP / "app.py"), *flags], standalone_mode=False)


def settle_mode() -> None:
    """Go public unless the server listens on loopback alone, or its owner asked for private."""
    if not (mode.is_loopback(config.get_option("server.address")) or mode.private_was_asked_for()):
        mode.go_public()


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    settle_mode()
    if not config.get_option("server.headless"):
        _open_browser()
    _restrain_streamlit()
    threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
    yield


def _open_browser() -> None:
    """Streamlit 1.69 does this for a plain script, but not for an `st.App`."""
    url = f"http://{config.get_option('browser.serverAddress')}:{config.get_option('server.port')}"
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _restrain_streamlit() -> None:
    """Turn off what Streamlit 1.69 does for a developer, since any visitor can set it off."""
    # A connection from another origin makes it ask Amazon for this computer's public address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # On request it names the untracked files of a checkout.
    git_util.GitRepo.get_repo_info = lambda self: None  # type: ignore[method-assign]
    # Unless it is headless, it offers to write files for coding agents.
    config.set_option("server.headless", True)
    if mode.is_public():
        config.set_option("client.showErrorDetails", "none")
        config.set_option("server.maxUploadSize", PUBLIC_UPLOAD_MB)
        MultiPartParser.spool_max_size = 2 * PUBLIC_UPLOAD_MB * 10**6  # Past this, to the disk.


def _warm_up() -> None:
    """Do what is the same for everyone before anyone asks, Start's share first."""
    from refusal_lab.ui import course, opened, start_parts

    first = opened.default_replay()
    _ = start_parts.example(first), first.board
    for key, dark in product(("rates", "outcomes", "forest", "placebo"), (False, True)):
        first.findings(None, "refused").drawing(key, dark=dark)
    course.warm_up()
    gc.freeze()  # Later collections need not walk the libraries and recordings again.
