"""Loaded into a server under test. It logs each file written, and stops each request going out."""

import os
import sys
import tempfile

tempfile.gettempdir()  # The first call writes a file, to try the folder.
LOG = os.open(os.environ["WATCH_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
# Python's bytecode, and the list of fonts that matplotlib makes when pingouin imports it.
HARMLESS = ("__pycache__", "matplotlib", os.devnull)


def watch(event, arguments):
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        path = arguments[0]
        if not isinstance(path, int) and not any(name in str(path) for name in HARMLESS):
            os.write(LOG, f"wrote {path}\n".encode())
    elif event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host != "127.0.0.1":
            os.write(LOG, f"tried to reach {host}\n".encode())
            raise PermissionError(host)


sys.addaudithook(watch)
