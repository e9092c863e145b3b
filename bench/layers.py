"""Time single layers of realistic sizes beside ONNX Runtime.

Exits with 1 if an answer is wrong.
"""

import argparse
import math
import statistics
import sys
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import onnx
import tensmith
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

import measure
from runtimes import onnxruntime_session

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layer:
    operator: str
    inputs: list[Shape]
    weights: list[Shape] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)


def recurrent(operator: str, gates: int, batch: int, units: int, directions: int = 1) -> Layer:
    rows = gates * units
    weights = [(directions, rows, units), (directions, rows, units), (directions, 2 * rows)]
    direction = "forward" if directions == 1 else "bidirectional"
    attributes = {"hidden_size": units, "direction": direction}
    return Layer(operator, [(100, batch, units)], list(weights), attributes)


def window(operator: str, image: Shape, filters: Shape, stride: int, pad: int) -> Layer:
    rank = len(image) - 2
    attributes = {"strides": [stride] * rank, "pads": [pad] * 2 * rank}
    return Layer(operator, [image], [filters], attributes)


def einsum(equation: str, *inputs: Shape) -> Layer:
    return Layer("Einsum", list(inputs), attributes={"equation": equation})


LAYERS = {
    "LSTM 100x1x256": recurrent("LSTM", 4, 1, 256),
    "LSTM 100x16x512": recurrent("LSTM", 4, 16, 512),
    "LSTM 100x4x256, both ways": recurrent("LSTM", 4, 4, 256, 2),
    "GRU 100x1x256": recurrent("GRU", 3, 1, 256),
    "GRU 100x16x512": recurrent("GRU", 3, 16, 512),
    "RNN 100x16x512": recurrent("RNN", 1, 16, 512),
    "ConvTranspose 2x2, U-Net": window("ConvTranspose", (1, 256, 64, 64), (256, 128, 2, 2), 2, 0),
    "ConvTranspose 4x4, DCGAN": window("ConvTranspose", (1, 256, 32, 32), (256, 128, 4, 4), 2, 1),
    "ConvTranspose 3x3": window("ConvTranspose", (1, 128, 56, 56), (128, 64, 3, 3), 2, 1),
    "ConvTranspose 16, vocoder": window("ConvTranspose", (1, 256, 400), (256, 128, 16), 8, 4),
    "Conv 1-D": window("Conv", (1, 256, 3000), (256, 256, 5), 1, 2),
    "Conv 3-D": window("Conv", (1, 64, 16, 28, 28), (64, 64, 3, 3, 3), 1, 1),
    "Einsum bhqd,bhkd->bhqk": einsum("bhqd,bhkd->bhqk", (2, 12, 256, 64), (2, 12, 256, 64)),
    "Einsum bqc,bchw->bqhw": einsum("bqc,bchw->bqhw", (1, 100, 256), (1, 256, 96, 96)),
    "Attention 12x512x64": Layer("Attention", [(1, 12, 512, 64)] * 3),
    "Attention, causal, grouped": Layer(
        "Attention", [(1, 16, 512, 64), *[(1, 4, 512, 64)] * 2], attributes={"is_causal": 1}
    ),
    "Attention, 1 of 2048": Layer("Attention", [(1, 16, 1, 64), *[(1, 16, 2048, 64)] * 2]),
    "vector by weights": Layer("MatMul", [(1, 8192)], [(8192, 8192)]),
    "matrix by vector": Layer("MatMul", [(8192, 8192), (8192,)]),
    "vector by matrix": Layer("MatMul", [(1, 8192), (8192, 8192)]),
    "vector by transposed matrix": Layer("Gemm", [(1, 8192), (8192, 8192)], [], {"transB": 1}),
}


def build(layer: Layer) -> tuple[onnx.ModelProto, dict[str, NDArray[np.float32]]]:
    random = np.random.default_rng(0)
    feeds = {f"x{i}": random.standard_normal(s, np.float32) for i, s in enumerate(layer.inputs)}
    weights = {
        f"w{i}": random.standard_normal(shape, np.float32) / math.sqrt(2 * max(shape[1:]))
        for i, shape in enumerate(layer.weights)
    }
    graph = helper.make_graph(
        [helper.make_node(layer.operator, [*feeds, *weights], ["y"], **layer.attributes)],
        "layer",
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, feeds[x].shape) for x in feeds],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 23)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def compare(name: str, threads: int, seconds: float) -> bool:
    layer = LAYERS[name]
    model, feeds = build(layer)
    encoded = model.SerializeToString()
    ours = partial(tensmith.compile(encoded, threads=threads).run, feeds)
    theirs = partial(onnxruntime_session(encoded, threads).run, None, feeds)
    error = measure.worst_error(ours(), theirs())
    times = measure.interleave({"ours": ours, "theirs": theirs}, seconds, measure.rest(threads))
    own, peer = (statistics.median(times[side]) for side in ("ours", "theirs"))
    read = 4 * sum(map(math.prod, layer.inputs + layer.weights))
    print(
        f"{name:30}{threads:8}{error:10.1e}{1e3 * own:10.3f}{1e3 * peer:14.3f}"
        f"{measure.speed_ratio(times['ours'], times['theirs']):8.2f}x{read / own / 1e9:11.1f}",
        flush=True,
    )
    return error <= measure.TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a part of the layers' names")
    measure.add_options(parser, seconds=2)
    arguments = parser.parse_args()
    print(f"{'':30} threads     error        ms   onnxruntime    speed  read GB/s")
    names = [name for name in LAYERS if arguments.only in name]
    right = [compare(name, n, arguments.seconds) for n in arguments.threads for name in names]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
