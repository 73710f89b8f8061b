"""From a kernel to an LLVM module that needs only Python's and C's own functions.

numba compiles the body. This adds the entry, which unpacks the arguments and releases the GIL. It
uses numba's low-level interface, so pyproject.toml admits only the releases that passed the tests.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numba.np.arrayobj import populate_array

from phylodsl.core.kernels import ROUTINES, Signature, lowest_bit, popcount

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True}
# Sums may be reordered, which is what lets loops vectorise; infinities and NaN keep their meaning.
_RELAXED = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OF_NUMBA = ("numba", "NRT", "__svml", "_ZN")


def compile_kernel(name: str, body: Callable[..., Any], signature: Signature, relaxed: bool) -> Any:
    """A module whose one public function, `name`, takes a tuple and returns a Python object."""
    while ROUTINES:
        _offer(*ROUTINES.pop())
    kinds = tuple(map(_numba_type, signature))
    options = {**_OPTIONS, "no_cfunc_wrapper": True, "fastmath": relaxed and _RELAXED}
    dispatcher = numba.njit(**options)(body)
    dispatcher.compile(kinds)
    module = llvm.parse_assembly(str(_entry(name, dispatcher.overloads[kinds])))
    module.link_in(llvm.parse_assembly(dispatcher.inspect_llvm(kinds)))
    _keep_only(name, module)
    outside = [each.name for each in module.functions if each.is_declaration]
    if needs := [symbol for symbol in outside if symbol.startswith(_OF_NUMBA)]:
        raise TypeError(f"the kernel {body.__name__} needs numba at run time, for {needs}")
    return module


def _offer(callee: Callable[..., Any], body: Callable[..., Any]) -> None:
    """Let kernels call `callee`, which then means `body`."""
    overload(callee, jit_options=_OPTIONS, strict=False)(lambda *arguments, **named: body)


def _numba_type(part: Any) -> Any:
    if not isinstance(part, tuple):
        return numba.from_dtype(np.dtype(part))
    if part[0] is np.ndarray:
        _, dtype, axes, contiguous = part
        return types.Array(numba.from_dtype(dtype), axes, "C" if contiguous else "A")
    return types.BaseTuple.from_types([*map(_numba_type, part[1])], part[0])


def _entry(name: str, compiled: Any) -> Any:
    context, signature = compiled.target_context, compiled.signature
    module, pointer = context.create_module(name), context.get_value_type(types.pyobject)
    entry = ir.Function(module, ir.FunctionType(pointer, [pointer]), name)
    builder = ir.IRBuilder(entry.append_basic_block())
    python = context.get_python_api(builder)
    values = _unpacked(python, signature.args, entry.args[0])
    with builder.if_then(python.c_api_error(), likely=False):
        builder.ret(pointer(None))
    thread = python.save_thread()
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, values)
    python.restore_thread(thread)
    with builder.if_then(status.is_error, likely=False):
        python.err_set_string("PyExc_RuntimeError", f"the kernel {compiled.fndesc.qualname} failed")
        builder.ret(pointer(None))
    builder.ret(python.from_native_value(signature.return_type, result))
    return module


def _unpacked(python: Any, kinds: Any, packed: Any) -> list[Any]:
    """The items of a Python tuple, as compiled code holds them."""
    values = []
    for place, kind in enumerate(kinds):
        item = python.tuple_getitem(packed, place)
        if isinstance(kind, types.Array):
            values.append(_array(python.context, python.builder, kind, item))
        elif isinstance(kind, types.BaseTuple):
            items = _unpacked(python, kind, item)
            values.append(python.context.make_tuple(python.builder, kind, items))
        else:
            values.append(python.to_native_value(kind, item).value)
    return values


def _array(context: Any, builder: Any, kind: Any, item: Any) -> Any:
    """Reads the fields that follow an array's object header, which numpy's C interface fixes."""
    array = context.make_array(kind)(context, builder)
    header, sizes = ir.ArrayType(ir.IntType(8), object.__basicsize__), array.shape.type.as_pointer()
    layout = ir.LiteralStructType([header, array.data.type, ir.IntType(32), sizes, sizes])
    _, data, _, shape, strides = (
        cgutils.gep_inbounds(builder, builder.bitcast(item, layout.as_pointer()), 0, field)
        for field in range(5)
    )
    shape, strides = (builder.load(builder.load(field)) for field in (shape, strides))
    itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    return populate_array(array, builder.load(data), shape, strides, itemsize, None)._getvalue()


def _keep_only(name: str, module: Any) -> None:
    """Hides all else, so that kernels cannot clash, and drops what has been inlined."""
    for part in (*module.functions, *module.global_variables):
        if not part.is_declaration and part.name != name:
            part.linkage = "internal"
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def _instruction(callee: Callable[..., Any], build: Callable[[Any, Any], Any]) -> None:
    typed = intrinsic(lambda _, word: (word(word), lambda _, code, __, words: build(code, *words)))
    _offer(callee, lambda word: typed(word))


_instruction(popcount, lambda code, word: code.ctpop(word))
_instruction(lowest_bit, lambda code, word: code.cttz(word, cgutils.false_bit))
