"""A lecture hall on loopback: visitors open Start, watch an audit and open Results.

    uv run scripts/load_test.py [--waves 10]

It speaks Streamlit's websocket protocol, so it times the server's answers, not a browser's
drawing. An empty Streamlit app takes the same loads in the same run, as the baseline.
"""

import argparse
import asyncio
import os
import random
import statistics
import tempfile
from collections.abc import Awaitable, Callable

import psutil
from rig import empty_app, serving, wait_until_idle
from visitors import PATIENCE_SECONDS, Tab, dial

WATCHING_SECONDS = (3, 15)  # Most skip ahead: the whole replay takes about half a minute.


Visit = Callable[[Tab, Callable[[bool], Awaitable[None]]], Awaitable[None]]


async def watch_an_audit(tab: Tab, pause: Callable[[bool], Awaitable[None]]) -> None:
    await tab.ask(page="")
    await pause(False)
    await tab.ask(press="Watch an audit")
    await pause(True)
    if await tab.ask(press="See the results") != "Results":
        raise RuntimeError("Results did not open.")


async def rerun_three_times(tab: Tab, pause: Callable[[bool], Awaitable[None]]) -> None:
    await tab.ask(page="")
    for watching in (False, True):
        await pause(watching)
        await tab.ask()


async def crowd(port: int, visit: Visit, size: int, over: float) -> tuple[list[float], int]:
    """Every answer's wait, and the visitors who met an error. Over 0 s, all click together."""
    chance = random.Random(0)
    waits: list[float] = []
    together = asyncio.Barrier(size)

    async def pause(watching: bool) -> None:
        if over:
            await asyncio.sleep(
                chance.uniform(*WATCHING_SECONDS) if watching else chance.uniform(1, 3)
            )
        else:
            await asyncio.wait_for(together.wait(), PATIENCE_SECONDS)

    async def visitor(number: int) -> None:
        await asyncio.sleep(over * number / size)
        async with dial(port) as connection:
            await visit(Tab(connection, waits), pause)

    endings = await asyncio.gather(*map(visitor, range(size)), return_exceptions=True)
    return waits, sum(ending is not None for ending in endings)


def measure(port: int, pid: int, visit: Visit, waves: int) -> None:
    server = psutil.Process(pid)
    asyncio.run(crowd(port, visit, 1, 0))
    wait_until_idle(server)
    loads = [("200 visitors over 10 s", 200, 10)] * waves + [("60 in one instant", 60, 0)]
    for name, size, over in loads:
        before = sum(server.cpu_times()[:2])
        waits, errors = asyncio.run(crowd(port, visit, size, over))
        print(
            f"  {name}: median {statistics.median(waits):.2f} s, "
            f"95% within {statistics.quantiles(waits, n=20)[-1]:.2f} s, {errors} errors, "
            f"{sum(server.cpu_times()[:2]) - before:.1f} s of CPU, "
            f"{server.memory_info().rss / 1e6:.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waves", type=int, default=10, choices=range(1, 31), metavar="N")
    waves = parser.parse_args().waves
    with tempfile.TemporaryDirectory() as folder:
        print(f"Refusal Lab, on {os.cpu_count()} cores shared with this script")
        with serving(folder, "--public") as app:
            measure(app.port, app.process.pid, watch_an_audit, waves)
        print("An empty Streamlit app")
        with empty_app(folder) as app:
            measure(app.port, app.process.pid, rerun_three_times, 1)


if __name__ == "__main__":
    main()
