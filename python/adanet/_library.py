"""adanet.h, through ctypes, which lets other threads run during every call."""

import ctypes
import json
import os
import queue
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._messages import in_python_terms

Json = dict[str, Any]
Numbers = NDArray[np.float64]
AnyPath = str | os.PathLike[str]


class AdaNetWarning(UserWarning):
    """Something in the data that may spoil the result."""


def _open_library() -> ctypes.CDLL:
    carried = next(Path(__file__).parent.glob("lib*/**/libadanet.so.0"), "libadanet.so.0")
    library = ctypes.CDLL(os.environ.get("ADANET_LIBRARY", str(carried)))
    library.adanet_version.restype = c_char_p
    return library


_library = _open_library()
__version__: str = _library.adanet_version().decode()

# By adanet_status. Any other is a RuntimeError.
_EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 2: OSError, 3: ValueError, 4: MemoryError}

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _call(function: str, *arguments: object) -> None:
    error = ctypes.create_string_buffer(1024)
    status = _library[function](*arguments, error)
    if status != 0:
        message = in_python_terms(error.value.decode(errors="replace"))
        raise _EXCEPTIONS.get(status, RuntimeError)(message)


def _plain(item: object) -> object:
    return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)


def _json_text(value: Json) -> bytes:
    text = json.dumps(value, default=_plain)
    # JSON has no NaN or infinity. As words, they are refused under their key's name.
    return json.dumps(json.loads(text, parse_constant=str)).encode()


def _texts(texts: Iterable[str | None]) -> "ctypes.Array[c_char_p]":
    encoded = [None if text is None else text.encode() for text in texts]
    return (c_char_p * len(encoded))(*encoded)


class _Handle:
    """Something that the library gives out, and that is released with this object."""

    _release = _library.adanet_free

    def __init__(self) -> None:
        self._as_parameter_ = c_void_p()

    def __del__(self) -> None:
        self._release(self._as_parameter_)

    @property
    def out(self) -> c_void_p:
        return c_void_p(ctypes.addressof(self._as_parameter_))

    def __bool__(self) -> bool:
        return bool(self._as_parameter_)


class _Memory(_Handle):
    def text(self) -> str:
        return ctypes.string_at(self._as_parameter_).decode()

    def json(self) -> Any:
        return json.loads(self.text())

    def copy(self, dtype: type[np.generic], *shape: int) -> NDArray[Any]:
        array = np.empty(shape, dtype)
        ctypes.memmove(array.ctypes.data, self._as_parameter_, array.nbytes)
        return array


def _ask(function: str, *arguments: object) -> Any:
    answer = _Memory()
    _call(function, *arguments, answer.out)
    return answer.json()


# ---- Following a long call ----

_OnMessage = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
_OnProgress = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class _Observer(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("context", c_void_p),
        ("on_message", _OnMessage),
        ("on_progress", _OnProgress),
        ("should_stop", c_void_p),
    )


def _observe(call: Callable[[c_void_p], None], listen: Callable[[Json], None] | None) -> None:
    """Makes the call on a thread of its own, which leaves this one free to take Ctrl-C.

    `listen` gets the progress events, and each note as one of the kind "note".
    """
    events: queue.SimpleQueue[Json | None] = queue.SimpleQueue()

    def on_message(_: int, level: int, text: bytes) -> None:
        words = in_python_terms(text.decode(errors="replace"))
        events.put({"event": "warning" if level else "note", "text": words})

    # libc's atoi() reads this flag, so that the library's many polls never wait for the GIL.
    stop = ctypes.create_string_buffer(b"0")
    observer = _Observer(
        ctypes.sizeof(_Observer),
        ctypes.addressof(stop),
        _OnMessage(on_message),
        _OnProgress(lambda _, text: events.put(json.loads(text))) if listen else _OnProgress(),
        ctypes.cast(_library.atoi, c_void_p),
    )

    def work(observer: _Observer, _stop: object) -> None:
        try:
            call(c_void_p(ctypes.addressof(observer)))
        finally:
            events.put(None)

    with ThreadPoolExecutor(1) as thread:
        try:
            outcome = thread.submit(work, observer, stop)
            while True:
                with suppress(queue.Empty):  # a signal need not end the wait
                    if (event := events.get(timeout=0.1)) is None:
                        return outcome.result()
                    if event["event"] == "warning":
                        warnings.warn(event["text"], AdaNetWarning, stacklevel=_CALLER)
                    elif listen:
                        listen(event)
        finally:
            stop.value = b"1"


# _observe(), its caller here, the estimator's own method, its public one, and the user's code.
_CALLER = 5


# ---- Handles ----


class Table(_Handle):
    _release = _library.adanet_table_free

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows
        _call("adanet_table_new", c_size_t(rows), self.out)

    def add_arrow(self, data: Any, names: list[str]) -> None:
        capsule = data.__arrow_c_stream__()
        stream = c_void_p(_capsule_pointer(capsule, b"arrow_array_stream"))
        _call("adanet_table_add_arrow_stream", self, stream, _texts(names), c_size_t(len(names)))

    def add_images(self, images: NDArray[Any], name: str) -> None:
        is_float = images.dtype != np.uint8
        pixels = np.ascontiguousarray(images, np.float32 if is_float else np.uint8)
        sizes = (c_size_t * 3)(*(*images.shape[1:], 1)[:3])
        address = c_void_p(pixels.ctypes.data)
        _call("adanet_table_add_images", self, name.encode(), address, c_int(is_float), sizes)

    def add_texts(self, texts: list[str | None], name: str) -> None:
        if len(texts) != self.rows:
            raise ValueError(f"{name} has {len(texts)} rows, but X has {self.rows}")
        _call("adanet_table_add_texts", self, name.encode(), _texts(texts))

    def add_sparse(self, matrix: Any, name: str) -> None:
        arrays = [
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices, np.int64),
            np.ascontiguousarray(matrix.data, np.float64),
        ]
        _call("adanet_table_add_sparse", self, name.encode(), *(array.ctypes for array in arrays))


class _State(_Handle):
    _release = _library.adanet_table_free

    def __init__(self, text: str | None) -> None:
        super().__init__()
        if text is not None:
            data = text.encode()
            _call("adanet_table_from_bytes", b"the state", data, c_size_t(len(data)), self.out)


class _ForecastOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_void_p) for name in ("history", "state", "future")),
        ("options", c_char_p),
        *((name, c_void_p) for name in ("observer", "path", "state_path", "text", "state_text")),
    )


class Model(_Handle):
    _release = _library.adanet_model_free

    def __getstate__(self) -> bytes:
        memory, size = _Memory(), c_size_t()
        _call("adanet_model_to_bytes", self, memory.out, byref(size))
        return memory.copy(np.uint8, size.value).tobytes()

    def __setstate__(self, contents: bytes) -> None:
        super().__init__()
        _call("adanet_model_from_bytes", contents, c_size_t(len(contents)), self.out)

    @classmethod
    def load(cls, path: AnyPath) -> "Model":
        model = cls()
        _call("adanet_model_load", os.fsencode(path), model.out)
        return model

    def save(self, path: AnyPath) -> None:
        _call("adanet_model_save", self, os.fsencode(path))

    def _answer(self, function: str, *arguments: object) -> Any:
        """For a function that ends with an observer and its JSON."""
        memory = _Memory()
        _observe(lambda observer: _call(function, self, *arguments, observer, memory.out), None)
        return memory.json()

    def export(self, path: AnyPath, kind: str, options: Json, table: Table | None) -> Any:
        arguments = kind.encode(), _json_text(options), os.fsencode(path)
        if table is not None:
            return self._answer("adanet_model_export_verified", *arguments, table)
        return _ask("adanet_model_export", self, *arguments)

    def evaluate(self, table: Table, options: Json) -> Any:
        return self._answer("adanet_model_evaluate", table, _json_text(options))

    def hash(self, name: str, texts: list[str | None]) -> dict[str, NDArray[Any]]:
        indices, values, rows, width = _Memory(), _Memory(), len(texts), c_size_t()
        given = (self, name.encode(), _texts(texts), c_size_t(rows))
        _call("adanet_model_hash", *given, indices.out, values.out, byref(width))
        return {
            f"{name}.indices": indices.copy(np.int64, rows, width.value),
            f"{name}.values": values.copy(np.float32, rows, width.value),
        }

    def describe(self) -> Json:
        description: Json = _ask("adanet_model_describe", self)
        return description

    def outputs(self, memory: _Memory, rows: int, bounds: int = 0) -> Numbers:
        return memory.copy(np.float64, rows, _library.adanet_model_output_count(self) + bounds)

    def predict(self, table: Table, options: Json, bounds: int = 0) -> Numbers:
        """`bounds` counts the outputs that the option "interval" adds."""
        memory, rows, text = _Memory(), c_size_t(), _json_text(options)

        def call(observer: c_void_p) -> None:
            function = "adanet_model_predict_table"
            _call(function, self, table, text, observer, memory.out, byref(rows))

        _observe(call, None)
        return self.outputs(memory, rows.value, bounds)

    def explain(self, table: Table, inputs: int, options: Json) -> Numbers:
        memory, rows, text = _Memory(), c_size_t(), _json_text(options)

        def call(observer: c_void_p) -> None:
            function = "adanet_model_explain_table"
            _call(function, self, table, text, observer, memory.out, byref(rows))

        _observe(call, None)
        return memory.copy(np.float64, rows.value, 1 + inputs)

    def effect(self, table: Table, column: str, options: Json) -> Any:
        return self._answer("adanet_model_effect", table, column.encode(), _json_text(options))

    def _forecast(self, wanted: str, options: Json, **tables: _Handle | None) -> _Memory:
        answer = _Memory()

        def call(observer: c_void_p) -> None:
            fields = {name: table._as_parameter_ for name, table in tables.items() if table}
            request = _ForecastOptions(
                ctypes.sizeof(_ForecastOptions),
                options=_json_text(options | {"format": "json"}),
                observer=observer,
                **fields | {wanted: answer.out},
            )
            _call("adanet_model_forecast", self, byref(request))

        _observe(call, None)
        return answer

    def forecast(
        self, state: str | None, history: Table | None, future: Table | None, options: Json
    ) -> Any:
        return self._forecast(
            "text", options, state=_State(state), history=history, future=future
        ).json()

    def advance(self, state: str | None, history: Table, options: Json) -> str:
        return self._forecast("state_text", options, state=_State(state), history=history).text()


class Record(NamedTuple):
    """What a run holds beside its model."""

    description: Json
    ensembles: list[Json]
    subnetworks: list[Json]


class Results(_Handle):
    _release = _library.adanet_results_close

    @classmethod
    def open(cls, run: AnyPath) -> "Results":
        results = cls()
        _call("adanet_results_open", os.fsencode(run), results.out)
        return results

    def read(self) -> Record:
        return Record(
            _ask("adanet_results_describe", self),
            _ask("adanet_results_leaderboard", self, None),
            _ask("adanet_results_leaderboard", self, _json_text({"subnetworks": True})),
        )


def _handles(runs: list[Results]) -> tuple[object, c_size_t]:
    return (c_void_p * len(runs))(*(run._as_parameter_ for run in runs)), c_size_t(len(runs))


def compare_runs(runs: list[Results], options: Json) -> list[Json]:
    rows: list[Json] = _ask("adanet_results_compare", *_handles(runs), _json_text(options))
    return rows


def report_runs(runs: list[Results], path: AnyPath) -> None:
    _call("adanet_results_report_runs", *_handles(runs), os.fsencode(path))


class _SearchOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("run", c_char_p),
        ("config", c_char_p),
        *(
            (name, c_void_p)
            for name in ("data", "valid", "test", "replay", "generator", "observer")
        ),
        ("overwrite", c_int),
        *((name, c_void_p) for name in ("model", "results", "out_of_fold")),
        ("without_mpi", c_int),
    )


def search(
    table: Table,
    config: Json,
    listen: Callable[[Json], None],
    *,
    run: AnyPath | None,
    overwrite: bool,
    mpi: bool,
) -> tuple[Model, Record, Numbers] | None:
    """Gives the model, the record and the out-of-fold outputs; on a later MPI rank, None."""
    model, results, out_of_fold, summary = Model(), Results(), _Memory(), _Memory()

    def call(observer: c_void_p) -> None:
        options = _SearchOptions(
            size=ctypes.sizeof(_SearchOptions),
            run=None if run is None else os.fsencode(run),
            config=_json_text(config),
            data=table._as_parameter_,
            observer=observer,
            overwrite=bool(overwrite),
            model=model.out,
            results=results.out,
            out_of_fold=out_of_fold.out,
            without_mpi=not mpi,
        )
        _call("adanet_search", byref(options), summary.out)

    _observe(call, listen)
    return (model, results.read(), model.outputs(out_of_fold, table.rows)) if model else None
