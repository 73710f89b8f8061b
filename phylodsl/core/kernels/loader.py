"""Machine code for a kernel: from the user's cache folder, or else compiled and kept there.

The folder is never a study's own, since running someone else's study must not run their code.
"""

import ctypes
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import unwrap
from numbers import Number
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from phylodsl.core.atomic import write_atomically
from phylodsl.core.errors import PhyloError
from phylodsl.core.kernels import Signature

Entry = Callable[[tuple[Any, ...]], Any]

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
_HOST = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
_TOOLS = (
    (sys.version_info[:2], object.__basicsize__, llvmlite.__version__),
    [
        hashlib.sha256(Path(__file__).with_name(tool).read_bytes()).digest()
        for tool in ("compiler.py", "drafting.py")
    ],
    os.environ.get("NUMBA_BOUNDSCHECK"),
)
_LOCK = threading.Lock()


def _machine() -> Any:
    triple, processor, features = _HOST
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(processor, features, opt=3, jit=True)


_ENGINE = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


def load(body: Callable[..., Any], signature: Signature, relaxed: bool) -> Entry:
    """The compiled kernel, as a function of the tuple of its arguments."""
    with _LOCK:
        return _load(body, signature, relaxed)


@cache
def _load(body: Callable[..., Any], signature: Signature, relaxed: bool) -> Entry:
    key = repr((_ingredients(body), _spelled(signature), relaxed, _HOST, _TOOLS))
    name = f"{body.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:32]}"
    file = _folder() / f"{name}.o"
    code = _read(file)
    if code is None:
        _announce("compiling fast routines for this machine, which happens only on first use")
        from phylodsl.core.kernels.compiler import compile_kernel

        code = compile_kernel(name, body, signature, relaxed, _machine())
        _keep(file, code)
    _ENGINE.add_object_file(llvm.ObjectFileRef.from_data(code))
    _ENGINE.finalize_object()
    return ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(_ENGINE.get_function_address(name))


@cache
def _ingredients(body: Callable[..., Any]) -> list[Any]:
    """Its bytecode, and the constants and routines that it names. Its file may have changed."""
    code = body.__code__
    found: list[Any] = [code.co_code, code.co_consts, code.co_names, code.co_varnames]
    for value in map(body.__globals__.get, code.co_names):
        if isinstance(value, FunctionType):
            found.append(_ingredients(unwrap(value)))
        elif isinstance(value, Number | tuple):
            found.append(value)
    return [*found, body.__defaults__]


def _spelled(part: Any) -> Any:
    """A named tuple's fields are part of a signature, wherever they are declared."""
    return [*map(_spelled, part)] if isinstance(part, tuple) else getattr(part, "_fields", part)


def _folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(chosen), "phylodsl")  # noqa: PTH111 Path's raises without a home.


def _read(file: Path) -> bytes | None:
    """None if the file is absent or damaged, or would lie in whatever folder is the current one."""
    with suppress(OSError):
        kept = file.read_bytes()
        if file.is_absolute() and hashlib.sha256(kept[32:]).digest() == kept[:32]:
            return kept[32:]
    return None


def _keep(file: Path, code: bytes) -> None:
    with suppress(PhyloError):
        if file.is_absolute():
            return write_atomically(file, hashlib.sha256(code).digest() + code)
    hint = "set NUMBA_CACHE_DIR to the full path of a folder that can"
    return _announce(f"{file.parent} cannot keep compiled routines, so each run compiles; {hint}")


@cache
def _announce(text: str) -> None:
    print("\r\x1b[K" * sys.stderr.isatty() + f"note: {text}", file=sys.stderr)
