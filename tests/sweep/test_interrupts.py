"""Ctrl-C and SIGTERM stop a command, wherever they land."""

import signal
import time

import pytest
import typer

from raycl.cli.console import INTERRUPTED, resumable


def test_an_interrupt_inside_a_destructor_still_stops_the_command():
    class Handle:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(typer.Exit) as caught, resumable():
        Handle()
        for _ in range(1000):
            time.sleep(0.01)
    assert caught.value.exit_code == INTERRUPTED
