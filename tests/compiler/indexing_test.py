"""gather, scatter_add and index_select against their definitions, however they are built."""

import math
import unittest
from itertools import product

from support import stepc
from support.folder import InFolder

SHAPE = [3, 4, 5, 2]

MODEL = """
    input x: float{shape}
    input ids: int{given} < {count}
    input list: int[{listed}] < {count}
    index = expand(ids, {index})
    taken = gather(x, {dim}, index)
    added = scatter_add(x, {dim}, index, taken)
    selected = index_select(x, {dim}, list)
    output x
    output ids
    output list
    output taken
    output added
    output selected
"""


def with_one(values, dim, value):
    return [*values[:dim], value, *values[dim + 1 :]]


def offset(shape, place):
    """Row-major, and broadcast along a dimension of size 1."""
    return sum(at % shape[d] * math.prod(shape[d + 1 :]) for d, at in enumerate(place))


class Indexing(InFolder):
    def check(self, dim, listed, repeated):
        """The index repeats along its last `repeated` dimensions."""
        index = with_one(SHAPE, dim, listed)
        given = index[: len(index) - repeated] + [1] * repeated
        text = MODEL.format(
            shape=SHAPE, given=given, index=index, dim=dim, count=SHAPE[dim], listed=listed
        )
        saved = stepc.execute(self.write("net.model", text), "--threads", 1)
        x, ids, listing = (saved[f"output.{name}"].values for name in ["x", "ids", "list"])
        taken, added, selected = [], list(x), []
        for place in product(*map(range, index)):
            source = offset(SHAPE, with_one(place, dim, ids[offset(given, place)]))
            taken.append(x[source])
            added[source] += x[source]
            selected.append(x[offset(SHAPE, with_one(place, dim, listing[place[dim]]))])
        expected = {
            "output.taken": stepc.Tensor(index, taken),
            "output.added": stepc.Tensor(SHAPE, added),
            "output.selected": stepc.Tensor(index, selected),
        }
        self.assertEqual(stepc.mismatches(saved, expected), [])

    def test_short_and_long_lists_along_each_dimension(self):
        for dim, listed in product(range(len(SHAPE)), [3, 70]):
            for repeated in range(len(SHAPE) - dim):
                with self.subTest(dim=dim, listed=listed, repeated=repeated):
                    self.check(dim, listed, repeated)

    def test_a_running_sum_of_constants_stays_open_to_the_search_for_masks(self):
        text = "input x: float[8]\ny = cumsum({}, 0) * x\noutput y\n"
        for summed, primitives in [("x", 1), ("ones(8)", 0)]:
            model = self.write("sum.model", text.format(summed))
            ir = stepc.run("emit", model, "--ir", "forward").stdout
            self.assertEqual(ir.count("= cumsum"), primitives, summed)


if __name__ == "__main__":
    unittest.main()
