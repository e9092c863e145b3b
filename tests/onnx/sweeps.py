"""Cases of ONNX Runtime's domain, and cases that are compiled once and run at several sizes."""

import copy

import numpy as np
import tensmith

from .cases import by_onnxruntime, case, difference


def contrib(op, *inputs, **keywords):
    one = case(op, *inputs, **keywords)
    one.model.graph.node[0].domain = "com.microsoft"
    one.model.opset_import.add(domain="com.microsoft", version=1)
    return one


def without_outputs(one, *positions):
    """Leaves out optional outputs that are not the last."""
    for position in sorted(positions, reverse=True):
        one.model.graph.node[0].output[position] = ""
        del one.model.graph.output[position]
    return one


def sweep(make, *sizes, oracle=by_onnxruntime):
    """Runs `make` on each tuple or dict of sizes. The axes whose sizes differ are symbols, and
    those that are equal throughout share one."""
    cases = [make(**size) if isinstance(size, dict) else make(*size) for size in sizes]
    model = copy.deepcopy(cases[0].model)
    dims = {}
    for port in model.graph.input:
        for axis, dim in enumerate(port.type.tensor_type.shape.dim):
            values = [one.feeds[port.name].shape[axis] for one in cases]
            if len(set(values)) > 1:
                dim.dim_param = "n" + "_".join(map(str, values))
                dims[dim.dim_param] = (min(values), max(values))
    compiled = tensmith.compile(model, dims=dims)
    for one in cases:
        expected = one.expected or oracle(one.model, one.feeds)
        for actual, wanted in zip(compiled.run(one.feeds), expected, strict=True):
            assert difference(actual, np.asarray(wanted), 1e-4, 1e-5) is None, one.label


def as_state(one, states, axis, capacity):
    """Compiles the case with states that grow along an axis."""
    model = copy.deepcopy(one.model)
    for port in model.graph.input:
        if port.name in states.values():
            port.type.tensor_type.shape.dim[axis].dim_param = "past"
    return tensmith.compile(model, dims={"past": (0, capacity)}, state=states)
