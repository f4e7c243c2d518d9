"""The library's messages name the command's flags. Here they come to name Python's arguments."""

import re

_RENAMED = {
    "target": "y",
    "weight": "sample_weight",
    "group": "groups",
    "threads": "n_jobs",
    "seed": "random_state",
    "out": "run",
    "iterations": "max_iterations",
    "time-limit": "time_limit",
    "overwrite": "overwrite=True",
}
_SAME = ["categorical", "cost", "device", "folds", "ignore", "metric", "missing", "numeric", "text"]
_SAME += ["time", "future", "horizon", "known", "season", "series"]
_SAME += ["exposure", "positive", "quantiles"]
_DATA_KEYS = ("date-order", "decimal", "task")

# Quoted text is the user's own, and stays as it is.
_FLAG = re.compile(
    r"""--set '(?P<key>[\w.]+)=(?P<setting>[^']*)'
      | (?<!\w)'[^']*'
      | (?<![\w-])--(?P<flag>[a-z-]+)
        (?:[ =](?P<value>-?\d[\d.e+-]*\b|cuda\S*|mae|[ymd]{3}|hms|comma|point
                        |regression|multiclass|multilabel|simple_dnn)\b)?""",
    re.VERBOSE,
)

_PHRASES = {
    "`adanet inspect` shows": "columns_ shows",
    "--set loss=poisson, or loss=tweedie": "loss='poisson', or loss='tweedie'",
    "`adanet inspect` lists": "columns_ lists",
    "mend them, check --delimiter and --header, or": "mend them, or",
    "--generator simple_dnn": "config={'generator': 'simple_dnn'}",
    "other rows with --folds or --valid": "other rows with --folds",
    ", which needs --valid FILE": ", which only the command offers",
}


def _argument(match: re.Match[str]) -> str:
    flag, value = match["flag"], match["value"]
    if match["key"]:
        return f"{match['key']} as {match['setting']}"
    if flag in _RENAMED:
        return _RENAMED[flag]
    if flag == "missing" and value:
        return f"missing=[{value}]"
    if flag in _SAME:
        return f"{flag}={value!r}" if value else f"{flag}=..."
    if flag in _DATA_KEYS:
        shown = repr(value) if value else "..."
        return f"config={{'data': {{'{flag.replace('-', '_')}': {shown}}}}}"
    return match[0]


def in_python_terms(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    # A refused setting's message starts with its key in the config.
    message = re.sub(r"^(threads|seed)\b", lambda key: _RENAMED[key[0]], message)
    message = re.sub(r"as in --target (.*)", lambda name: f"as in target={name[1]!r}", message)
    return _FLAG.sub(_argument, message)
