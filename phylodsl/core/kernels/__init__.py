"""Kernels: serial Python functions that numba compiles, and that run without the GIL.

Importing numba takes longer than most studies do. So `compiler` turns a kernel into machine code
that stands alone, and `loader` keeps it, and runs it from then on without numba. In return:

- A kernel allocates nothing, and no routine returns an array. Callers pass scratch and outputs.
- It takes numbers, arrays, and tuples or named tuples of these, and returns one number or None.
- It names its routines and constants directly, not through their module, so that the loader sees
  when they change.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from numpy import ndarray

Function = TypeVar("Function", bound=Callable[..., Any])
Signature = tuple[Any, ...]

ROUTINES: list[tuple[Callable[..., Any], Callable[..., Any]]] = []
"""What kernels may call, each with its body. The compiler takes them from here."""


def signature_of(arguments: tuple[Any, ...]) -> Signature:
    """What compiled code depends on: each argument's class, and more of arrays and tuples."""
    return tuple(
        [
            (ndarray, value.dtype, value.ndim, value.flags.c_contiguous)
            if isinstance(value, ndarray)
            else (type(value), signature_of(value))
            if isinstance(value, tuple)
            else type(value)
            for value in arguments
        ]
    )


def kernel(body: Function, relaxed: bool = False) -> Function:
    """Compiles the function for each signature that it meets."""
    compiled: dict[Signature, Callable[[tuple[Any, ...]], Any]] = {}

    @wraps(body)
    def call(*arguments: Any) -> Any:
        signature = signature_of(arguments)
        entry = compiled.get(signature)
        if entry is None:
            from phylodsl.core.kernels.loader import load

            entry = compiled[signature] = load(body, signature, relaxed)
        return entry(arguments)

    ROUTINES.append((call, body))
    return cast(Function, call)


def fast_kernel(body: Function) -> Function:
    """A kernel whose floating-point sums may be reordered."""
    return kernel(body, relaxed=True)


def inner(body: Function) -> Function:
    """A routine that kernels call, and that takes their options."""
    ROUTINES.append((body, body))
    return body


def popcount(word: Any) -> Any:
    """How many bits of a word are set. In a kernel this is one instruction."""
    return int(word).bit_count()


def lowest_bit(word: Any) -> Any:
    """The place of a word's lowest set bit. In a kernel this is one instruction."""
    return (int(word) & -int(word)).bit_length() - 1
