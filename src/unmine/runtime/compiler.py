"""Compiling a kernel to the machine code that `machine_code.py` loads, through Numba's documented interface alone."""

from collections.abc import Callable, Iterator
from itertools import count
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, errors

from unmine.runtime import kernels
from unmine.runtime.machine_code import ENTRY, FORMATS, target_machine

_WORD = ir.IntType(64)
_POINTER = cgutils.voidptr_t
_ARRAY_OBJECT = ir.LiteralStructType(
    [ir.ArrayType(ir.IntType(8), object.__basicsize__), _POINTER, ir.IntType(32), _POINTER, _POINTER]
)
"""The start of NumPy's `PyArrayObject`, as its C interface fixes it: a header, data, nd, dimensions and strides."""


def compile_kernel(kernel: kernels.Kernel, arguments: tuple[Any, ...]) -> bytes:
    """The kernel's code for arguments like these."""
    while kernels.unregistered:
        _register(*kernels.unregistered.pop())
    kind, formats = numba.typeof(arguments), list[str]()

    @extending.intrinsic  # type: ignore[untyped-decorator]
    def take(_: Any, words: Any) -> Any:
        return kind(words), lambda context, builder, _, values: _read(context, builder, kind, values[0], count())

    @extending.intrinsic  # type: ignore[untyped-decorator]
    def give(_: Any, results: Any, result: Any) -> Any:
        result = types.unliteral(result)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            formats.append(_write(context, builder, result, *values))

        return types.void(results, result), emit

    enter = FunctionType(_enter.__code__, {"__name__": __name__, "take": take, "give": give, "body": kernel})
    words = types.CPointer(types.int64)
    compiled = numba.cfunc(types.boolean(words, words), error_model="numpy")(enter)
    return (
        formats[0].encode()
        + b"\n"
        + _object_file(compiled.inspect_llvm(), compiled.native_name, kernel.source.__name__)
    )


def _enter(words: Any, results: Any) -> bool:
    try:
        give(results, body(*take(words)))  # type: ignore[name-defined]  # noqa: F821
    except Exception:
        return True
    return False


def _register(called: object, source: Callable[..., Any], options: dict[str, object]) -> None:
    """`_nrt` is how `register_jitable`'s manual turns off reference counting, which is a quarter of the compiling."""
    options = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True, "_nrt": False, **options}
    extending.overload(called, jit_options=options, strict=False)(lambda *arguments, **named: source)


def _object_file(assembly: str, entry: str, name: str) -> bytes:
    """The machine code of what the entry reaches, which must need nothing but the C library."""
    module, machine = llvm.parse_assembly(assembly), target_machine()
    for value in (*module.functions, *module.global_variables):
        if value.name == entry:
            value.name = ENTRY
        elif not (value.is_declaration or value.name.startswith("llvm.")):
            value.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=0)))
    wanted = [each.name for each in module.functions if each.is_declaration]
    wanted += [each.name for each in module.global_variables if each.is_declaration or "dynamic.globals" in each.name]
    if foreign := [each for each in wanted if each.lstrip("_").startswith(("NRT", "numba", "Py"))]:
        raise errors.TypingError(
            f"The kernel {name} needs Numba at run time, for {', '.join(foreign)}. Let its caller make arrays, or use "
            "`allocate`; copy by a loop, and not by assigning to a slice."
        )
    return bytes(machine.emit_object(module))


def _widest(kind: Any) -> Any:
    """The type of a number's word."""
    return types.float64 if isinstance(kind, types.Float) else kind if kind == types.uint64 else types.int64


def _read(context: Any, builder: Any, kind: Any, words: Any, places: Iterator[int]) -> Any:
    """A value of type `kind`, from the next words."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_read(context, builder, each, words, places) for each in kind])
    if isinstance(kind, types.NoneType):
        return context.get_dummy_value()
    word = builder.load(builder.gep(words, [_WORD(next(places))]))
    if isinstance(kind, types.Array):
        return _array(context, builder, kind, builder.inttoptr(word, _ARRAY_OBJECT.as_pointer()))
    if isinstance(kind, types.Integer | types.Float | types.Boolean):
        wide = _widest(kind)
        return context.cast(builder, builder.bitcast(word, context.get_value_type(wide)), wide, kind)
    raise errors.TypingError(f"A kernel takes numbers, arrays and tuples of them, not {kind}.")


def _array(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    def field(place: int) -> Any:
        return builder.load(cgutils.gep_inbounds(builder, address, 0, place))

    def per_axis(place: int) -> list[Any]:
        first = builder.bitcast(field(place), _WORD.as_pointer())
        return [builder.load(builder.gep(first, [_WORD(axis)])) for axis in range(kind.ndim)]

    return _unowned(context, builder, kind, field(1), per_axis(3), per_axis(4))


def _unowned(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any], strides: list[Any]) -> Any:
    """An array as `numba.carray` makes it."""
    array = context.make_array(kind)(context, builder)
    size = _WORD(np.dtype(str(kind.dtype)).itemsize)
    data = builder.bitcast(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()  # Despite its underscore, this is how Numba's guide to extensions reads a struct.


def _write(context: Any, builder: Any, kind: Any, results: Any, value: Any) -> str:
    """Store a kernel's result, and return its `struct` format."""
    if isinstance(kind, types.NoneType):
        return ""
    if isinstance(kind, types.BaseTuple):
        members = enumerate(zip(kind, cgutils.unpack_tuple(builder, value), strict=True))
        each = (_write(context, builder, of, builder.gep(results, [_WORD(at)]), one) for at, (of, one) in members)
        return f"({''.join(each)})"
    wide = _widest(kind)
    builder.store(builder.bitcast(context.cast(builder, value, kind, wide), _WORD), results)
    return FORMATS[np.dtype(str(kind)).kind]


def _call(builder: Any, name: str, returned: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returned, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


@extending.intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = context.cast(builder, values[1], index, types.intp)
        address = builder.bitcast(builder.gep(_data(context, builder, array, values[0]), [place]), _POINTER)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # For reading, into every cache, as data.
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *flags)

    return types.void(array, index), emit


@extending.intrinsic  # type: ignore[untyped-decorator]
def _allocate(_: Any, size: Any, like: Any) -> Any:
    kind = types.Array(like, 1, "C")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stride = _WORD(like.bitwidth // 8)
        data = _call(builder, "malloc", _POINTER, builder.mul(values[0], stride))
        length = builder.select(cgutils.is_null(builder, data), _WORD(0), values[0])
        return _unowned(context, builder, kind, data, [length], [stride])

    return kind(types.int64, like), emit


@extending.intrinsic  # type: ignore[untyped-decorator]
def _free(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        _call(builder, "free", ir.VoidType(), builder.bitcast(_data(context, builder, array, values[0]), _POINTER))

    return types.void(array), emit


def _bared(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([_bared(each) for each in kind], getattr(kind, "instance_class", None))
    if isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C":
        return types.CPointer(types.uint8 if kind.dtype == types.boolean else kind.dtype)
    return kind


def _strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, _bared(kind), [_strip(context, builder, *each) for each in members])
    return value if _bared(kind) == kind else _data(context, builder, kind, value)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _bare(_: Any, kind: Any) -> Any:
    return _bared(kind)(kind), lambda context, builder, _, values: _strip(context, builder, kind, values[0])


_register(kernels.bare, lambda arrays: _bare(arrays), {})
_register(kernels.prefetch, lambda array, index: _prefetch(array, index), {})
_register(kernels.allocate, lambda size, like: _allocate(size, like), {"_nrt": True})  # It returns an array.
_register(kernels.free, lambda array: _free(array), {})
