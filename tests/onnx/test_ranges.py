"""Random models, compiled once for ranges of sizes, against ONNX Runtime."""

from contextlib import contextmanager

import numpy as np
import onnx
import pytest
import tensmith
from onnx import helper

from .cases import by_onnxruntime, difference
from .random_models import Builder

RANGES = {"n": (1, 4), "m": (1, 40)}
SIZES = [(1, 1), (2, 17), (4, 3), (3, 40)]


class RegionBuilder(Builder):
    """Also nests branches and loops, whose sizes follow the data."""

    depth = 0

    @contextmanager
    def subgraph(self, *inputs):
        """Collects the nodes that are added, and hides their values afterwards."""
        outer = self.nodes, self.shapes
        self.nodes, self.shapes = [], dict(self.shapes)
        graph = helper.make_graph([], "body", inputs, [])
        self.depth += 1
        yield graph
        self.depth -= 1
        graph.node.extend(self.nodes)
        self.nodes, self.shapes = outer

    def give(self, graph, *names):
        graph.output.extend(onnx.ValueInfoProto(name=self.node("Identity", x)) for x in names)

    def is_positive(self, x):
        total = self.node("ReduceMax", self.node("Sin", x), keepdims=0)
        return self.node("Greater", total, self.constant(0.93, np.float32))

    def step_branch(self, x, shape):
        if self.depth == 2:
            return
        branches = {}
        for side in ("then_branch", "else_branch"):
            with self.subgraph() as branches[side]:
                flat = self.node("Reshape", self.grow(2), self.constant([-1]))
                self.give(branches[side], flat, self.node("Tanh" if "then" in side else "Neg", x))
        flat = self.node("If", self.is_positive(x), **branches)
        self.nodes[-1].output.append(f"{flat}_same")
        self.shapes |= {flat: [flat], f"{flat}_same": shape}

    def step_loop(self, x, shape):
        if self.depth == 2 or len(shape) > 3:
            return
        prefix = f"v{next(self.numbers)}"
        ports = [
            helper.make_tensor_value_info(f"{prefix}_{name}", element_type, sizes)
            for name, element_type, sizes in (("turn", 7, []), ("on", 9, []), ("x", 1, None))
        ]
        with self.subgraph(*ports) as body:
            self.shapes[f"{prefix}_x"] = shape
            row = self.grow(2)
            mean = self.node("ReduceMean", self.node("Tanh", row), keepdims=0)
            changed = self.node("Sub", self.node("Tanh", f"{prefix}_x"), mean)
            self.give(body, f"{prefix}_on", changed, mean)
        turns = self.node("Gather", self.node("Shape", "a"), self.constant(0))
        last = self.node("Loop", turns, self.constant(True, bool), x, body=body, shape=shape)
        self.nodes[-1].output.append(f"{last}_means")
        self.shapes[f"{last}_means"] = ["n"]


def check_seed(kind, seed):
    builder = kind(seed)
    model = builder.model(8 + seed % 9)
    compiled = tensmith.compile(model, dims=RANGES, threads=1 + seed % 2 * 2)
    for n, m in SIZES:
        feeds = builder.feeds(n=n, m=m)
        for ours, theirs in zip(compiled.run(feeds), by_onnxruntime(model, feeds), strict=True):
            scale = max(1, np.abs(theirs).max(initial=0))
            assert not difference(ours, theirs, 0, 1e-4 * scale), (seed, n, m)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", [Builder, RegionBuilder])
def test_random_models(kind, seed):
    check_seed(kind, seed)
