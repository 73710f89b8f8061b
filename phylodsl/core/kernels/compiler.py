"""From a kernel to machine code that needs only Python's and C's own functions.

numba translates the body, and this adds the entry, which unpacks the arguments and releases the
GIL. Both lean on numba's internals, so pyproject.toml admits only releases that passed the tests.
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
from phylodsl.core.kernels.drafting import Drafting

_OPTIONS = {
    "pipeline_class": Drafting,
    "_nrt": False,  # No allocation, and so no counting of references.
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
# Sums may be reordered, which is what lets loops vectorise; infinities and NaN keep their meaning.
_RELAXED = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OF_NUMBA = ("numba", "NRT", "__svml", "_ZN")

# Tested for a whole outer loop at once, two rows of one array would always seem to overlap.
llvm.set_option("phylodsl", "-hoist-runtime-checks=false")


def compile_kernel(
    name: str, body: Callable[..., Any], signature: Signature, relaxed: bool, machine: Any
) -> bytes:
    """An object file whose one public function, `name`, takes a tuple and returns an object."""
    while ROUTINES:
        _offer(*ROUTINES.pop())
    kinds = tuple(map(_numba_type, signature))
    dispatcher = numba.njit(fastmath=relaxed and _RELAXED, **_OPTIONS)(body)
    dispatcher.compile(kinds)
    module = llvm.parse_assembly(str(_entry(name, dispatcher.overloads[kinds])))
    module.link_in(llvm.parse_assembly(dispatcher.inspect_llvm(kinds)))
    _optimise(name, module, machine)
    outside = [each.name for each in module.functions if each.is_declaration]
    if needs := [symbol for symbol in outside if symbol.startswith(_OF_NUMBA)]:
        raise TypeError(f"the kernel {body.__name__} needs numba at run time, for {needs}")
    return bytes(machine.emit_object(module))


def _offer(callee: Callable[..., Any], body: Callable[..., Any]) -> None:
    """Let kernels call `callee`, which then means `body`."""
    options = {**_OPTIONS, "forceinline": True}  # A call would copy each tuple of arrays.
    overload(callee, jit_options=options, strict=False)(lambda *arguments, **named: body)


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


def _optimise(name: str, module: Any, machine: Any) -> None:
    for part in (*module.functions, *module.global_variables):
        if not part.is_declaration and part.name != name:
            part.linkage = "internal"  # So it cannot clash with another kernel's, and may go.
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)


def _instruction(callee: Callable[..., Any], build: Callable[[Any, Any], Any]) -> None:
    typed = intrinsic(lambda _, word: (word(word), lambda _, code, __, words: build(code, *words)))
    _offer(callee, lambda word: typed(word))


_instruction(popcount, lambda code, word: code.ctpop(word))
_instruction(lowest_bit, lambda code, word: code.cttz(word, cgutils.false_bit))
