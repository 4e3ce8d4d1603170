"""Values between Python and the R in this process. They cross as objects, never as source."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from pyda.models.r_objects import RValue, unserialize
from pyda.r import session
from pyda.rbase.format import label_text


@functools.cache
def _functions() -> Any:
    return session.load(session.start(), "results", "second_opinions", "bridge")


def _to_r(value: Any) -> Any:
    """Lists and dicts become lists, tuples text, arrays vectors or arrays, categoricals factors."""
    r = session.start()
    if value is None:
        return r.NULL
    if isinstance(value, dict):
        return r.baseenv["names<-"](_to_r(list(value.values())), r.StrSexpVector(list(value)))
    if isinstance(value, list):
        return r.ListSexpVector([_to_r(item) for item in value])
    if isinstance(value, str | tuple):
        return r.StrSexpVector([value] if isinstance(value, str) else [*map(label_text, value)])
    if isinstance(value, pd.Categorical):
        codes = np.where(value.codes < 0, np.nan, value.codes + 1.0)
        return call("as_factor", codes, tuple(value.categories), bool(value.ordered))
    if isinstance(value, pd.arrays.BooleanArray):
        return r.baseenv["as.logical"](_to_r(value.to_numpy(float, na_value=np.nan)))
    if isinstance(value, np.ndarray):
        kind, dtype = (
            (r.IntSexpVector, "i") if value.dtype == np.int32 else (r.FloatSexpVector, "d")
        )
        vector = kind.from_memoryview(np.array(value.ravel("F"), dtype).data)
        return (
            vector if value.ndim == 1 else r.baseenv["dim<-"](vector, r.IntSexpVector(value.shape))
        )
    if isinstance(value, bool):
        return r.BoolSexpVector([value])
    return value if isinstance(value, r.Sexp) else r.FloatSexpVector([float(value)])


def call(function: str, *arguments: Any) -> Any:
    """Call one of pyda's R functions."""
    functions = _functions()
    from rpy2.rinterface_lib.openrlib import rlock

    with rlock:  # R must not be entered by two threads at once.
        return functions[function](*map(_to_r, arguments))


def to_python(value: Any) -> RValue:
    return unserialize(np.asarray(call("pack", value)).tobytes())
