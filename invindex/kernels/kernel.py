"""How the inner loops are compiled: Python decides, kernels loop.

A kernel has one signature, taken from its annotations, so it compiles once and is then read from Numba's cache.
It allocates nothing and holds no lock: the caller passes every array, scratch space included.
"""

import inspect
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Annotated, Any, Generic, ParamSpec, TypeAlias, TypeVar, cast, get_type_hints

import numba.extending
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

P = ParamSpec("P")
R = TypeVar("R")
jit: Any = numba
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one row of a structured array; kernels read and write its fields in place
Text: TypeAlias = Annotated[Array, np.uint8, 1, "readonly"]
Bytes: TypeAlias = Annotated[Array, np.uint8]
Ints: TypeAlias = Annotated[Array, np.int64]
Floats: TypeAlias = Annotated[Array, np.float64]
Factors: TypeAlias = Annotated[Array, np.float32]  # one for each document
IntGrid: TypeAlias = Annotated[Array, np.int64, 2]
ByteGrid: TypeAlias = Annotated[Array, np.uint8, 2]
FloatGrid: TypeAlias = Annotated[Array, np.float64, 2]

KERNELS: list["Kernel[..., Any]"] = []


class Kernel(Generic[P, R]):
    """A function that Python calls, loaded or compiled at its first call.

    Arguments are not checked against the signature, which costs more than a small search. Tests call `checked`.
    """

    __slots__ = ("__call__", "_function", "checked")  # so a call goes straight to the machine code, once that is loaded
    __call__: Callable[P, R]
    checked: Callable[P, R] | None

    def __init__(self, function: Callable[P, R]) -> None:
        self._function, self.checked = function, None
        self.__call__ = lambda *args, **kwargs: self.load()(*args, **kwargs)
        KERNELS.append(self)

    @property
    def file(self) -> Path:
        return Path(inspect.getfile(self._function))

    def load(self) -> Callable[P, R]:
        if self.checked is None:
            hints = get_type_hints(self._function, include_extras=True)
            signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
            dispatcher = jit.njit(**OPTIONS)(self._function)
            try:
                _enable_caching(dispatcher, _stamp(self._function.__module__))
                entry = dispatcher.compile(signature)
            except (RuntimeError, OSError, EOFError, UnpicklingError):  # no folder for it, a full disk, a damaged file
                dispatcher._cache.disable()
                entry = dispatcher.compile(signature)
                _warn_of_no_cache()
            dispatcher.disable_compile()
            self.__call__, self.checked = entry, dispatcher
        return self.__call__


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call."""
    return cast("Callable[P, R]", jit.extending.register_jitable(**OPTIONS)(function))


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A helper so small that a call would cost more than its work."""
    return cast("Callable[P, R]", jit.extending.register_jitable(forceinline=True, **OPTIONS)(function))


def record(**fields: Any) -> np.dtype[Any]:
    """The type of a table's rows."""
    return np.dtype(list(fields.items()), align=True)


def address(array: Array) -> int:
    return int(array.ctypes.data)


def _enable_caching(dispatcher: Any, stamp: str) -> None:
    """Numba has no public way to do the last two, which is why its version is bounded."""
    dispatcher.enable_caching()
    stored = dispatcher._cache
    # It would watch the function's file alone, and miss an edit to a helper or a constant elsewhere.
    stored._cache_file._source_stamp = stamp
    # And it would prepare to compile even when it only loads, which takes a third of `firkin search`.
    stored.load_overload = stored._load_overload


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "The search kernels cannot be cached, so each start compiles them: name a new folder in NUMBA_CACHE_DIR"
    )


def _numba_type(hint: Any) -> Any:
    def array(dtype: Any, dimensions: int = 1, readonly: str = "") -> Any:
        return jit.types.Array(jit.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=bool(readonly))

    if hasattr(hint, "_fields"):  # a NamedTuple, which costs no more to pass than its parts
        parts = get_type_hints(hint, include_extras=True).values()
        return jit.types.BaseTuple.from_types([*map(_numba_type, parts)], hint)
    return {int: jit.int64, float: jit.float64, bool: jit.boolean}.get(hint) or array(*hint.__metadata__)


@cache
def _stamp(module: str) -> str:
    """A digest of a module of this package and of all those that it imports."""
    file = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    if not file.is_file():  # a package, or a name that was imported from a module
        return ""
    source = file.read_text("utf-8")
    imported = [
        path
        for home, names in re.findall(r"^from (invindex\S*) import (\([^)]*|.*)", source, re.MULTILINE)
        for path in (home, *(f"{home}.{name}" for name in re.findall(r"\b[a-z]\w*", names)))
    ]
    return xxh3_64_hexdigest("".join([source, *map(_stamp, imported)]).encode())
