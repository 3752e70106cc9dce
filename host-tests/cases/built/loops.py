"""Loops that are rolled up, with each way in which an operand can move."""

from collections.abc import Callable, Sequence

from builder import Graph, Shape, Tensor, Type, case
from runtimes import LITERT

Body = Callable[[Graph, Tensor, list[Tensor]], list[Tensor]]


def loop(
    g: Graph, iterations: int, starts: Sequence[tuple[Tensor, Shape]], body_of: Body
) -> list[Tensor]:
    """`body_of` takes the body, its counter and the carried values, and gives the next values."""
    carried: list[tuple[Type, Shape]] = [(Type("int32"), ())]
    carried += [(start.type, shape) for start, shape in starts]

    condition = g.subgraph()
    counter, *_ = (condition.input(*it) for it in carried)
    condition.output(condition.op("LESS", [counter, condition.integers(iterations)], "bool", ()))

    body = g.subgraph()
    counter, *values = (body.input(*it) for it in carried)
    following = body.op("ADD", [counter, body.integers(1)], shape=())
    body.output(following, *body_of(body, counter, values))

    results = [g.tensor(*it) for it in carried]
    g.operator(
        "WHILE",
        [g.integers(0), *(start for start, _ in starts)],
        results,
        cond_subgraph_index=condition.index,
        body_subgraph_index=body.index,
    )
    return results[1:]


def row(g: Graph, rows: Tensor, index: Tensor, width: int) -> Tensor:
    place = g.op("RESHAPE", [index, g.integers([1])], shape=(1,))
    return g.op("GATHER", [rows, place], shape=(1, width))


def with_row(g: Graph, rows: Tensor, index: Tensor, new: Tensor, shape: Shape) -> Tensor:
    """As Keras collects a sequence: the rows before, the new one, and the rows after."""

    def pair(first: Tensor, second: int) -> Tensor:
        first = g.op("RESHAPE", [first, g.integers([1])], shape=(1,))
        return g.op("CONCATENATION", [first, g.integers([second])], shape=(2,))

    following = g.op("ADD", [index, g.integers(1)], shape=())
    before = g.op("SLICE", [rows, g.integers([0, 0]), pair(index, -1)], shape=(-1, shape[1]))
    after = g.op("SLICE", [rows, pair(following, 0), g.integers([-1, -1])], shape=(-1, shape[1]))
    return g.op("CONCATENATION", [before, new, after], shape=shape)


@case(oracle=LITERT)
def while_with_rings_and_strides(g: Graph) -> None:
    """Each result comes from the last two, an input's rows in reverse, and a constant's rows."""
    kind, steps, units = g.quantized(), 11, 6
    one, every = (1, units), (steps, units)

    def step(body: Graph, counter: Tensor, values: list[Tensor]) -> list[Tensor]:
        rows, older, newer, mixed, results = values
        backwards = body.op("SUB", [body.integers(steps - 1), counter], shape=())
        offsets = row(body, body.random(kind, every, -40, 20), counter, units)
        weights = body.random(Type("int8", 1 / 128), (units, units), -127, 127)
        mixed = body.op("FULLY_CONNECTED", [mixed, weights, None], kind, one)
        new = body.op("SUB", [row(body, rows, backwards, units), newer], shape=one)
        new = body.op("ADD", [new, offsets], shape=one)
        results = with_row(body, results, counter, body.op("SUB", [new, older], shape=one), every)
        return [rows, newer, new, mixed, results]

    rows, start = g.input(kind, every), g.input(kind, one)
    blank = g.random(kind, every, 0, 0)
    starts = [(rows, every), (start, one), (start, one), (start, one), (blank, every)]
    _, older, newer, mixed, results = loop(g, steps, starts, step)
    g.output(results, older, newer, mixed)


@case(oracle=LITERT)
def while_within_while(g: Graph) -> None:
    """The first loop has more iterations than the loop in it, and the second has fewer."""
    one, every = (1, 3), (6, 3)

    def nest(outer: int, inner: int, rows: Tensor, start: Tensor) -> Tensor:
        def inner_step(body: Graph, counter: Tensor, values: list[Tensor]) -> list[Tensor]:
            rows, total = values
            return [rows, body.op("SUB", [row(body, rows, counter, 3), total], shape=one)]

        def outer_step(body: Graph, counter: Tensor, values: list[Tensor]) -> list[Tensor]:
            rows, total = values
            _, total = loop(body, inner, [(rows, every), (total, one)], inner_step)
            return [rows, body.op("ADD", [total, row(body, rows, counter, 3)], shape=one)]

        return loop(g, outer, [(rows, every), (start, one)], outer_step)[1]

    rows, start = g.input("int32", every, limits=(-999, 999)), g.input("int32", one, limits=(-9, 9))
    g.output(nest(2, 6, rows, nest(6, 3, rows, start)))
