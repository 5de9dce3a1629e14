"""Refusal Lab. `refusal-lab` serves all of it; `streamlit run app.py` serves the public demo."""

import streamlit as st
from starlette.middleware import Middleware
from streamlit.runtime.scriptrunner import get_script_run_ctx

from refusal_lab.ui import frame, server
from refusal_lab.ui.guard import Guard


def main() -> None:
    frame.show_page()


# Given a script in place of a callable, Streamlit would route `pages/` by itself on a fresh
# server, and a deep link would skip this file.
app = st.App(
    main,
    lifespan=server.lifespan,
    middleware=[Middleware(Guard)],
    on_script_error=frame.show_error,
)

if get_script_run_ctx(suppress_warning=True):  # AppTest runs this file as an ordinary script.
    main()
