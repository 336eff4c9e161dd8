"""What `range` stands for in a GPU's kernels: a plain counter that is never negative.

NVIDIA's compiler cannot see that Numba's own `range` is one. So each element that a loop reads is
tested for Python's wrap-around and has its address worked out anew, which in the SVM's loops is
three quarters of the instructions.
"""

# numba-cuda takes the place of `numba.cuda` on import, which a type checker cannot see.
# mypy: disable-error-code="attr-defined,name-defined"

from types import FunctionType
from typing import Any

from numba.cuda import cgutils, types
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.cudaimpl import lower
from numba.cuda.extending import models, register_model, type_callable


class counter:
    """Takes one to three whole numbers, as `range` does. It exists only in compiled code."""


def with_counters(copy: FunctionType) -> FunctionType:
    """Make a `Builder`'s copy of a function call `counter` wherever it calls `range`."""
    names = tuple("counter" if name == "range" else name for name in copy.__code__.co_names)
    copy.__code__, copy.__globals__["counter"] = copy.__code__.replace(co_names=names), counter
    return copy


class _CounterType(types.SimpleIteratorType):
    pass


_COUNTER = _CounterType("counter", types.int64)


@register_model(_CounterType)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        upcoming = types.EphemeralPointer(types.int64)
        fields = [("upcoming", upcoming), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, fields)


@type_callable(counter)
def _type_of_counter(context: Any) -> Any:
    return lambda first, second=None, third=None: _COUNTER


@lower(counter, types.VarArg(types.Integer))
def _start(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    given = zip(arguments, signature.args, strict=True)
    bounds = [context.cast(builder, value, kind, types.int64) for value, kind in given]
    zero, one = (context.get_constant(types.int64, it) for it in (0, 1))
    start, stop, step = [*bounds, one][:3] if len(bounds) > 1 else (zero, *bounds, one)
    state = context.make_helper(builder, _COUNTER)
    state.upcoming, state.stop, state.step = cgutils.alloca_once_value(builder, start), stop, step
    return state._getvalue()


@lower("iternext", _CounterType)
@iternext_impl(RefType.UNTRACKED)
def _advance(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    state = context.make_helper(builder, _COUNTER, arguments[0])
    value = builder.load(state.upcoming)
    rises = builder.icmp_signed(">", state.step, value.type(0))
    below, above = (builder.icmp_signed(order, value, state.stop) for order in "<>")
    result.set_valid(is_valid := builder.select(rises, below, above))
    with builder.if_then(is_valid):
        builder.assume(builder.icmp_signed(">=", value, value.type(0)))
    result.yield_(value)
    builder.store(builder.add(value, state.step, flags=["nsw"]), state.upcoming)
