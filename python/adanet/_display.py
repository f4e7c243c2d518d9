"""What a terminal or a notebook shows of a search."""

import html
import sys
from typing import Any

import pandas as pd

from ._library import Json


def _notebook_display() -> Any:
    """IPython's module for showing things, where a kernel is running; else None."""
    ipython = sys.modules.get("IPython")
    has_kernel = ipython and hasattr(ipython.get_ipython(), "kernel")
    return sys.modules["IPython.display"] if has_kernel else None


def _status(event: Json) -> str:
    words = f"iteration {event['iteration'] + 1}, {event['seconds']:.0f} s"
    if event["metric_value"] is not None:
        words += f", {event['metric']} {event['metric_value']:.4g}"
    return words


class Progress:
    """Keeps a search's notes, and shows them with its progress."""

    def __init__(self, verbose: bool | None) -> None:
        self.notes: list[str] = []
        self._display = _notebook_display() if verbose or verbose is None else None
        self._prints = bool(verbose) and not self._display
        self._output: Any = None
        self._status = ""

    def __call__(self, event: Json) -> None:
        kind = event["event"]
        if kind == "note":
            self.notes.append(event["text"])
        elif kind in ("training", "iteration"):
            self._status = _status(event)
            self.show(event["fraction"])
        if self._prints and kind in ("note", "iteration"):
            print(event["text"] if kind == "note" else self._status, file=sys.stderr)

    def show(self, fraction: float) -> None:
        if not self._display:
            return
        notes = "".join(f"<div>{html.escape(note)}</div>" for note in self.notes)
        page = f'{notes}<progress value="{fraction:.3f}"></progress> {html.escape(self._status)}'
        bundle = {"text/html": page, "text/plain": self._status}
        if self._output:
            self._output.update(bundle, raw=True)
        else:
            self._output = self._display.display(bundle, raw=True, display_id=True)


def ensemble_html(title: str, summary: Json | None, members: pd.DataFrame) -> str:
    page = f"<p><code>{html.escape(title)}</code></p>"
    if summary and summary["scores"].get(metric := summary["metric"]) is not None:
        words = f"{metric} {summary['scores'][metric]:.4g} on {summary['scored_on']}"
        page += f"<p>{html.escape(words)}</p>"
    return page + str(members.to_html(index=False, float_format="{:.3g}".format, na_rep=""))
