"""Time `tensmith optimize` on long chains of nodes, to show that its time is linear."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LENGTHS = (10_000, 100_000)
ROUNDS = 5

# Each chain repeats its links: an operator, and the name of its second operand.
CHAINS = {
    "nothing to do": (("Tanh", None), ("Add", "row")),
    "all cancels": (("Transpose", None), ("Mul", "one"), ("Transpose", None), ("Reshape", "shape")),
    "mixed": (("Transpose", None), ("Tanh", None), ("Transpose", None), ("Mul", "row")),
    "constants": (("Add", "row"), ("Neg", None)),
}


def write_chain(path: Path, name: str, length: int) -> None:
    constants = {
        "one": np.ones((), np.float32),
        "row": np.linspace(0.5, 1, 8, dtype=np.float32),
        "shape": np.array([4, 8]),
    }
    links = CHAINS[name]
    last = "row" if name == "constants" else "x"
    nodes = []
    for i in range(length):
        operator, operand = links[i % len(links)]
        nodes.append(helper.make_node(operator, [last, operand] if operand else [last], [f"v{i}"]))
        last = f"v{i}"
    nodes.append(helper.make_node("Add", [last, "x"], ["y"]))
    x, y = (helper.make_tensor_value_info(port, TensorProto.FLOAT, (4, 8)) for port in "xy")
    tensors = [numpy_helper.from_array(array, key) for key, array in constants.items()]
    graph = helper.make_graph(nodes, "chain", [x], [y], tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def seconds(command: str, model: Path) -> float:
    start = time.perf_counter()
    output = model.with_name("optimized.onnx")
    subprocess.run([command, "optimize", model, "-o", output], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="tensmith", help="the tensmith command")
    parser.add_argument("--lengths", nargs="+", type=int, default=LENGTHS, metavar="N")
    arguments = parser.parse_args()
    print(f"{'seconds for':16}" + "".join(f"{length:>12,}" for length in arguments.lengths))
    with tempfile.TemporaryDirectory() as folder:
        for name in CHAINS:
            paths = [Path(folder) / f"{length}.onnx" for length in arguments.lengths]
            for path, length in zip(paths, arguments.lengths, strict=True):
                write_chain(path, name, length)
            rounds = [[seconds(arguments.command, path) for path in paths] for _ in range(ROUNDS)]
            medians = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name:16}" + "".join(f"{median:12.3f}" for median in medians), flush=True)


if __name__ == "__main__":
    main()
