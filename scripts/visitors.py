"""A visitor who speaks Streamlit's websocket protocol."""

import asyncio
import time
from dataclasses import dataclass, field

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

PATIENCE_SECONDS = 60


@dataclass
class Tab:
    """One visitor's connection, and how long each page took to answer."""

    connection: ClientConnection
    waits: list[float] = field(default_factory=list)
    buttons: dict[str, str] = field(default_factory=dict)
    page_hash: str = ""
    query: str = ""

    async def ask(self, *, page: str | None = None, press: str | None = None) -> str:
        """Open a page or press a button, and wait for the whole answer. Returns its title."""
        message = BackMsg()
        state = message.rerun_script
        if page is None:
            state.page_script_hash, state.query_string = self.page_hash, self.query
        else:
            state.page_name, _, state.query_string = page.partition("?")
            self.query = state.query_string
        if press:
            state.widget_states.widgets.add(id=self.buttons[press], trigger_value=True)
        start = time.perf_counter()
        await self.connection.send(message.SerializeToString())
        title = await asyncio.wait_for(self._answer(), PATIENCE_SECONDS)
        self.waits.append(time.perf_counter() - start)
        return title

    async def _answer(self) -> str:
        title = ""
        while True:
            message = ForwardMsg.FromString(await self.connection.recv(decode=False))
            element = message.delta.new_element
            if element.HasField("exception") or 'role="alert"' in element.html.body:
                raise RuntimeError("The page showed an error.")
            if element.HasField("button"):
                self.buttons[element.button.label] = element.button.id
            if element.heading.tag == "h1":
                title = element.heading.body
            if message.HasField("navigation"):
                self.page_hash = message.navigation.page_script_hash
            if message.HasField("page_info_changed"):
                self.query = message.page_info_changed.query_string
            finished = message.HasField("script_finished")
            if finished and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return title


def dial(port: int) -> connect:
    url = f"ws://127.0.0.1:{port}/_stcore/stream"
    protocols = [Subprotocol("streamlit")]
    return connect(url, subprotocols=protocols, max_size=None, open_timeout=60, proxy=None)
