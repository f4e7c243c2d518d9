"""The library's messages name its settings and functions. Here they come to name Python's."""

import json
import re
from typing import Any

_RENAMED = {
    "data.target": "y",
    "data.weight": "sample_weight",
    "data.group": "groups",
    "threads": "n_jobs",
    "seed": "random_state",
    "run": "run",
    "overwrite": "overwrite=True",
    "valid": "the command's validation table",
    "strict": "the command's strict mode",
    "adanet_table_inspect()": "columns_",
    "adanet_model_describe()": "members()",
}
_DATA_ARGUMENTS = ["categorical", "exposure", "horizon", "ignore", "known", "missing", "numeric"]
_DATA_ARGUMENTS += ["positive", "season", "series", "text", "time"]
_ARGUMENTS = {f"data.{name}" for name in _DATA_ARGUMENTS}
_ARGUMENTS |= {"cost", "device", "folds", "future", "loss", "metric", "quantiles", "target"}

# Quoted text is the user's own, and stays as it is.
_TERM = re.compile(r"(?<!\w)'[^']*'|(?P<call>adanet_\w+\(\))|`(?P<key>[\w.]+)(=(?P<value>.+?))?`")


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _spelled(term: re.Match[str]) -> str:
    key = term["call"] or term["key"]
    if key in _RENAMED:
        return _RENAMED[key]
    if not term["key"]:
        return term[0]
    value = repr(_value(term["value"])) if term["value"] else "..."
    if key == "data.missing" and term["value"]:
        value = f"[{value}]"
    if key in _ARGUMENTS:
        return f"{key.removeprefix('data.')}={value}"
    if key == "replay":
        return f"the command's --replay {term['value']}"
    for step in reversed(key.split(".")):
        value = f"[{value}]" if step == "0" else f"{{{step!r}: {value}}}"
    return f"config={value}"


def in_python_terms(message: str) -> str:
    # A refused setting's message starts with its key in the config.
    message = re.sub(r"^(threads|seed)\b", lambda key: _RENAMED[key[0]], message)
    return _TERM.sub(_spelled, message)
