"""How quickly the Run page answers, and the app's memory, while it runs a very large audit.

    python scripts/benchmark_run_page.py

A scripted server on loopback answers in 50 ms. A small audit in the same run is the baseline.
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

import psutil
from benchmark_runs import REPLY, write_study
from rig import ModelServer, serving
from visitors import Tab, dial

import refusal_lab


async def watch(port: int, app: psutil.Process) -> None:
    """Resume the audit, then ask for the whole page every second until the run has ended."""
    async with dial(port) as connection:
        tab = Tab(connection)
        await tab.ask(page="results")  # The app has now loaded all of its libraries.
        await tab.ask(page="run?audit=audit")
        await tab.ask(press="Resume")
        tab.waits.clear()
        peak, start = 0, time.perf_counter()
        while await tab.ask() != "The run has ended":
            peak = max(peak, app.memory_info().rss)
            await asyncio.sleep(1)
        *during, ending = tab.waits
        print(
            f"  {time.perf_counter() - start:.0f} s: median {statistics.median(during):.2f} s, "
            f"slowest {max(during):.2f} s, {peak / 1e6:.0f} MB; the finished page {ending:.1f} s"
        )
        await tab.ask(page="results")
        print(f"  Results: {tab.waits[-1]:.1f} s, {app.memory_info().rss / 1e6:.0f} MB")


def main() -> None:
    for images in (200, 5570):
        server = ModelServer(lambda request: REPLY, 0.05, keep_requests=False)
        with server, tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch)
            os.environ["REFUSAL_LAB_HOME"] = scratch
            write_study(home, images, (1024, 768))
            # A cap of nothing saves the audit with no replies, ready to be resumed from the page.
            out = home / "audits" / "audit"
            refusal_lab.run(
                home / "study.toml", model="gpt-6-luna", out=out, base_url=server.url, max_cost=0
            )
            with serving(home) as app:
                asyncio.run(watch(app.port, psutil.Process(app.process.pid)))
            print(f"  {server.count:,} requests")


if __name__ == "__main__":
    main()
