import io
import sys
import time

from sosproof.search.run import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_quick_run_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 600)
    with progress.on_a_terminal("quick") as show:
        show("done")
    assert not screen.getvalue()


def test_a_long_run_shows_only_the_outer_activity(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with progress.on_a_terminal("outer") as show, progress.on_a_terminal("inner") as hidden:
        show("working")
        hidden("working")
        deadline = time.monotonic() + 10
        while "outer: working" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "outer: working" in screen.getvalue() and "inner" not in screen.getvalue()
    assert sys.stderr is screen
