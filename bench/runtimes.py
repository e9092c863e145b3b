"""The runtimes that are compared. A new peer is one function and one row of PEERS."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime
import tensmith
from numpy.typing import NDArray

from zoo import Model

Outputs = Sequence[NDArray[Any]]
Runner = Callable[[], Outputs]


def tensmith_runner(model: Model, threads: int, target: str | None) -> Runner:
    compiled = tensmith.compile(model.path, dims=model.dims, threads=threads, target=target)
    return partial(compiled.run, model.feeds())


def onnxruntime_session(model: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def onnxruntime_runner(model: Model, threads: int) -> Runner:
    return partial(onnxruntime_session(model.slim_path, threads).run, None, model.feeds())


ORACLE = "onnxruntime"
PEERS: dict[str, Callable[[Model, int], Runner]] = {ORACLE: onnxruntime_runner}
