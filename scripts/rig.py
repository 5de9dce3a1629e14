"""The tests' servers, for the benchmarks: the app, and a scripted model."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from model_server import ModelServer
from served import listening, serving

__all__ = ["ModelServer", "listening", "serving"]
