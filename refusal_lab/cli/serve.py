"""`refusal-lab` with no command: the app, on loopback."""

from argparse import Namespace

from refusal_lab import mode
from refusal_lab.errors import BadInput
from refusal_lab.ui.server import launch


def serve(arguments: Namespace) -> int:
    if arguments.port is not None and not 1 <= arguments.port <= 65535:
        raise BadInput("The port must be from 1 to 65535.")
    if arguments.public:
        mode.go_public()
    launch(arguments.port, browser=not arguments.no_browser)
    return 0
