"""A float32 vector type for Numba, which LLVM spreads over whatever registers the CPU has.

In a kernel, `vectors(array, lanes)[i]` is the array's i-th vector. Vectors take + - * / and
comparisons, lane by lane, and a number among them stands for that number in every lane.
`filled`, `where`, `absolute` and `square_root` also work on numbers alone.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

# How kernels annotate values of the types below, which exist only in compiled code.
Vector = Any
Rows = Any

BLOCK = 16
"""Lanes in the widest register. Every vector is a multiple of this."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int, pitch: int = 0) -> None:
        self.lanes, self.pitch = lanes, pitch or lanes
        super().__init__(f"{type(self).__name__}{lanes}_{self.pitch}")


class _Vector(_Lanes):
    pass


class _Mask(_Lanes):
    pass


class _Rows(_Lanes):
    """Each starts `pitch` floats after the last."""


def _represent(kind: type, llvm_type: Callable[[int], Any]) -> None:
    def model(manager: Any, numba_type: Any) -> Any:
        return models.PrimitiveModel(manager, numba_type, llvm_type(numba_type.lanes))

    register_model(kind)(model)


_represent(_Vector, lambda lanes: ir.VectorType(_FLOAT, lanes))
_represent(_Mask, lambda lanes: ir.VectorType(ir.IntType(1), lanes))
_represent(_Rows, lambda lanes: _FLOAT.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(lanes))


def _parts(builder: Any, vector: Any, width: int) -> list[Any]:
    starts = range(0, vector.type.count, width)
    return [_shuffle(builder, vector, vector, list(range(at, at + width))) for at in starts]


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = operands[0].type
    signature = ir.FunctionType(kind, [kind] * len(operands))
    name = f"llvm.{name}.f32" if kind == _FLOAT else f"llvm.{name}.v{kind.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _broadcast(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each number turned into a vector."""
    lanes = _lanes_among(signature.args)
    operands = []
    for kind, value in zip(signature.args, arguments, strict=True):
        if not lanes and kind != types.boolean:
            value = context.cast(builder, value, kind, types.float32)
        elif lanes and not isinstance(kind, _Lanes):
            number = context.cast(builder, value, kind, types.float32)
            single = builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _INT(0))
            value = _shuffle(builder, single, single, [0] * lanes)
        operands.append(value)
    return operands


def _lanes_among(kinds: Any) -> int:
    return next((kind.lanes for kind in kinds if isinstance(kind, _Lanes)), 0)


def _lanewise(kinds: tuple[Any, ...], emit: Callable[..., Any], result: Any = None) -> Any:
    """An intrinsic's signature and code, where `emit(builder, *vectors)` writes the code."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_broadcast(context, builder, signature, arguments))

    lanes = _lanes_among(kinds)
    return (result or (_Vector(lanes) if lanes else types.float32))(*kinds), code


def _define_operator(function: Any, result: type, emit: Callable[..., Any]) -> None:
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, _: Any) -> Any:
            return result(_lanes_among(kinds))(*kinds) if _lanes_among(kinds) else None

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_broadcast(context, builder, signature, arguments))

    infer_global(function)(Typing)
    for kinds in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
        lower_builtin(function, *kinds)(code)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


for _function in (operator.add, operator.iadd):
    _define_operator(_function, _Vector, ir.IRBuilder.fadd)
_define_operator(operator.sub, _Vector, ir.IRBuilder.fsub)
_define_operator(operator.mul, _Vector, ir.IRBuilder.fmul)
_define_operator(operator.truediv, _Vector, ir.IRBuilder.fdiv)
_define_operator(operator.lt, _Mask, _comparison("<"))
_define_operator(operator.le, _Mask, _comparison("<="))
_define_operator(operator.gt, _Mask, _comparison(">"))
_define_operator(operator.eq, _Mask, _comparison("=="))


@infer_global(operator.getitem)
@infer_global(operator.setitem)
class _Indexing(AbstractTemplate):  # type: ignore[misc]
    def generic(self, kinds: Any, _: Any) -> Any:
        if not isinstance(kinds[0], _Rows):
            return None
        vector = _Vector(kinds[0].lanes)
        if len(kinds) == 2:
            return vector(kinds[0], types.intp)
        return types.none(kinds[0], types.intp, vector)


def _row(builder: Any, kind: Any, rows: Any, index: Any) -> Any:
    start = builder.gep(rows, [builder.mul(index, index.type(kind.pitch))])
    return builder.bitcast(start, ir.VectorType(_FLOAT, kind.lanes).as_pointer())


@lower_builtin(operator.getitem, _Rows, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_row(builder, signature.args[0], *arguments), align=4)


@lower_builtin(operator.setitem, _Rows, types.Integer, _Vector)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, index, vector = arguments
    builder.store(vector, _row(builder, signature.args[0], rows, index), align=4)
    return context.get_dummy_value()


def _address(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


@intrinsic(prefer_literal=True)
def vectors(_: Any, array: Any, lanes: Any) -> Any:
    """A contiguous float32 array seen as vectors. Indices are not checked."""
    rows = _Rows(lanes.literal_value)

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0])
        return builder.bitcast(address, context.get_value_type(rows))

    return rows(array, lanes), code


@intrinsic(prefer_literal=True)
def narrowed(_: Any, rows: Any, first: Any, lanes: Any) -> Any:
    """Some lanes of every row, from `first` on."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return _Rows(lanes.literal_value, rows.pitch)(rows, types.intp, lanes), code


@intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    """The number in every lane of a vector as wide as `like`, which may be rows."""
    return _lanewise((like, number), lambda builder, like, number: number)


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend."""
    return _lanewise((left, right, addend), lambda builder, *all: _call(builder, "fmuladd", *all))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _lanewise((mask, chosen, otherwise), ir.IRBuilder.select)


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, x: _call(builder, "fabs", x))


@intrinsic
def square_root(_: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, x: _call(builder, "sqrt", x))


@intrinsic
def floor(_: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, x: _call(builder, "floor", x))


@intrinsic
def nearest_whole(_: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, x: _call(builder, "rint", x))


@intrinsic
def power_of_two(_: Any, whole: Any) -> Any:
    """2 ** whole, for whole numbers from -126 to 127."""

    def emit(builder: Any, x: Any) -> Any:
        # Adding 2 ** 23 leaves a whole number in the low bits, from where it goes to the exponent.
        ints = ir.VectorType(_INT, x.type.count)
        biased = builder.bitcast(builder.fadd(x, x.type(2.0**23 + 127)), ints)
        return builder.bitcast(builder.shl(biased, ints(23)), x.type)

    return _lanewise((whole,), emit)


@intrinsic
def exponent(_: Any, positive: Any) -> Any:
    """floor(log2(positive))."""

    def emit(builder: Any, x: Any) -> Any:
        ints = ir.VectorType(_INT, x.type.count)
        biased = builder.lshr(builder.bitcast(x, ints), ints(23))
        return builder.sitofp(builder.sub(biased, ints(127)), x.type)

    return _lanewise((positive,), emit)


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """The sum of the lanes' products, in an order that is the same on every CPU."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        first, *pairs = zip(*(_parts(builder, x, BLOCK) for x in (left, right)), strict=True)
        total = builder.fmul(*first)
        for pair in pairs:
            total = _call(builder, "fmuladd", *pair, total)
        while total.type.count > 1:
            total = builder.fadd(*_parts(builder, total, total.type.count // 2))
        return builder.extract_element(total, _INT(0))

    return _lanewise((left, right), emit, types.float32)


@intrinsic
def folded(_: Any, x: Any) -> Any:
    """The sum of a vector's parts of `BLOCK` lanes."""

    def emit(builder: Any, x: Any) -> Any:
        while x.type.count > BLOCK:
            x = builder.fadd(*_parts(builder, x, x.type.count // 2))
        return x

    return _lanewise((x,), emit, _Vector(BLOCK))


@intrinsic
def transpose_block(_: Any, x: Any, samples: Any, column: Any, out: Any, at: Any) -> Any:
    """out[column + j, at + i] = x[samples[at + i], column + j] for i and j below BLOCK."""
    block = ir.VectorType(_FLOAT, BLOCK).as_pointer()
    interleavings = [
        [half + lane // 2 + BLOCK * (lane % 2) for lane in range(BLOCK)] for half in (0, BLOCK // 2)
    ]

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pointer(argument: int, *indices: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, arguments[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        column, at = arguments[2], arguments[4]
        lines = []
        for i in range(BLOCK):
            sample = builder.load(pointer(1, builder.add(at, at.type(i))))
            lines.append(builder.load(builder.bitcast(pointer(0, sample, column), block), align=4))
        # Interleaving the two halves log2(BLOCK) times transposes.
        for _ in range(BLOCK.bit_length() - 1):
            pairs = zip(lines[: BLOCK // 2], lines[BLOCK // 2 :], strict=True)
            lines = [_shuffle(builder, *pair, lanes) for pair in pairs for lanes in interleavings]
        for j, line in enumerate(lines):
            target = pointer(3, builder.add(column, column.type(j)), at)
            builder.store(line, builder.bitcast(target, block), align=4)
        return context.get_dummy_value()

    return types.none(x, samples, types.intp, out, types.intp), code


@intrinsic
def prefetch(_: Any, x: Any, row: Any, column: Any) -> Any:
    """Start fetching the cache line of x[row, column]."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, word = signature.args[0], ir.IntType(32)
        array = context.make_array(kind)(context, builder, arguments[0])
        address = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:])
        bytes_at = builder.bitcast(address, cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [bytes_at.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [bytes_at, word(0), word(2), word(1)])  # Read data, into level 2.

    return types.void(x, types.intp, types.intp), code
