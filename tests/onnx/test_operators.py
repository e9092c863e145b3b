"""What ONNX's own cases leave out: old opsets, corners and accuracy."""

import numpy as np
import pytest
import tensmith
from onnx import TensorProto, helper, numpy_helper

from .cases import Const, assert_mentions, case, check, f32, floats, grid, ints, noise, refusal

X = noise(2, 3, 4)
INT64 = np.iinfo(np.int64)


def channels(*shape):
    """The scale, bias, mean and variance of a batch norm."""
    arrays = [noise(*shape, seed=seed) for seed in range(4)]
    return [Const(array) for array in (*arrays[:3], np.abs(arrays[3]))]


def test_opset_7():
    cases = [
        case("BatchNormalization", X, *channels(3), opset=7, epsilon=0.1),
        case("BatchNormalization", X, *channels(3, 4), opset=7, spatial=0),
        case("Clip", X, opset=7, min=-0.5),
        case("Clip", f32([np.inf]), opset=7).gives(f32([np.finfo(np.float32).max])),
        case("Dropout", X, opset=7, outputs=2, ratio=0.3).gives(X, np.ones_like(X)),
        case("Gemm", X[0], noise(5, 4), noise(5), opset=7, transB=1, alpha=2.0, beta=0.5),
        case("ReduceSum", X, opset=7, axes=[2, 0], keepdims=0),
        case("ReduceL2", X, opset=7),
        case("Slice", X, opset=7, starts=[1, -3], ends=[INT64.max, -1], axes=[0, 2]),
        case("Split", X, opset=7, outputs=2, axis=2, split=[1, 3]),
        case("Split", X, opset=7, outputs=3, axis=1),
        case("Squeeze", X[:1, :, :1], opset=7, axes=[2]),
        case("Squeeze", X[:1, :, :1], opset=7),
        case("Unsqueeze", X, opset=7, axes=[4, 0]),
    ]
    cases += [case(op, X, opset=7) for op in ("Softmax", "LogSoftmax", "Hardmax")]
    check([*cases, case("Softmax", X, opset=7, axis=0)])


def test_axes_become_inputs_at_different_opsets():
    check(
        [
            case("ReduceSum", X, ints([1]), opset=13),
            case("ReduceMean", X, opset=13, axes=[-1]),
            case("ReduceMean", X, ints([-1]), opset=18),
            case("ReduceSumSquare", X, opset=18, noop_with_empty_axes=1).gives(X * X),
            case("Split", noise(7), opset=18, outputs=3, num_outputs=3),
        ]
    )


def test_slices_match_numpy():
    row = f32(range(6))
    sweep = grid(start=[-6, -2, 3, INT64.max], end=[INT64.min, -1, 2, 99], step=[2, -1, INT64.min])
    check(
        [
            case("Slice", row, ints([s["start"]]), ints([s["end"]]), None, ints([s["step"]])).gives(
                row[s["start"] : s["end"] : s["step"]]
            )
            for s in sweep
        ]
    )


def test_matrix_products():
    cases = [
        case("MatMul", noise(*a), noise(*b))
        for a, b in [((4,), (4,)), ((4,), (2, 4, 3)), ((2, 1, 3, 4), (5, 4, 2)), ((3, 0), (0, 2))]
    ]
    cases += [
        case("Gemm", noise(3, 3), Const(noise(3, 3, seed=1)), noise(*shape), beta=2.0, **options)
        for shape, options in zip(
            [(), (3,), (3, 1), (3, 3)], grid(transA=[0, 1], transB=[0, 1]), strict=True
        )
    ]
    big = np.array([[2**60 + 1]])
    cases += [
        case("Gemm", f32([[2]]), f32([[3]]), f32([np.nan]), beta=0.0).gives(f32([[6]])),
        case("Gemm", big, ints([[1]]), alpha=2.0).gives(2 * big),
        case("Gemm", np.array([[3]]), ints([[3]]), alpha=0.5).gives([[4]]),
    ]
    check(cases)


def test_norms():
    scale, bias = noise(3, 4), noise(4)
    image = noise(2, 6, 3, 2)
    groups = image.reshape(2, 2, -1)
    standard = (groups - groups.mean(2, keepdims=True)) / groups.std(2, keepdims=True)
    per_group = (standard * f32([[2], [3]]) + f32([[0], [1]])).reshape(image.shape)
    by_group = floats([2, 3]), floats([0, 1])
    check(
        [
            case("LayerNormalization", X, scale, bias, outputs=3, axis=1, epsilon=0.1),
            case("LayerNormalization", X + 100, Const(bias)),
            case("BatchNormalization", X, *channels(3), outputs=3, training_mode=1, momentum=0.7),
            case("BatchNormalization", X[0], *channels(4)),
            case("InstanceNormalization", X, *channels(3)[:2]),
            case("GroupNormalization", image, *channels(6)[:2], num_groups=3),
            case("GroupNormalization", image, *by_group, opset=18, num_groups=2).gives(per_group),
            case("LRN", image, size=3, alpha=0.5),
            case("LRN", image, size=5, alpha=0.5, beta=0.6, bias=2.0),
            case("LpNormalization", f32([[0, 0], [-1, 3]]), p=1),
            case("GlobalLpPool", image, p=3),
        ],
        atol=1e-4,
    )


def test_batch_norm_trains_before_opset_14_when_it_has_more_outputs():
    x = f32([[1], [3]])
    parameters = [floats([value]) for value in (2, 1, 4, 3)]
    trained = case(
        "BatchNormalization", x, *parameters, opset=9, outputs=5, epsilon=0.0, momentum=0.5
    )
    check([trained.gives(f32([[-1], [3]]), f32([3]), f32([2]), f32([2]), f32([1]))])


def test_composed_functions_stay_accurate_at_the_extremes():
    magnitudes = f32([0, 1e-20, 1e-7, 1e-3, 0.5, 0.999, 1, 1.001, 3, 30, 89, 1e10, 3e38, np.inf])
    x = np.concatenate([magnitudes, -magnitudes, f32([np.nan])])
    functions = {
        "Acosh": np.arccosh,
        "Asinh": np.arcsinh,
        "Atanh": np.arctanh,
        "Cosh": np.cosh,
        "Expm1": np.expm1,
        "Log1p": np.log1p,
        "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
        "Sinh": np.sinh,
        "Softplus": lambda x: np.logaddexp(x, 0),
        "Tan": np.tan,
    }
    with np.errstate(all="ignore"):
        cases = [
            case(op, x, opset=29).gives(function(x.astype(np.float64)).astype(np.float32))
            for op, function in functions.items()
        ]
    check(cases, rtol=1e-5, atol=1e-35)


def test_infinities_nans_and_mixed_types():
    row = f32([1, np.nan, 5, np.nan])
    sums = f32([[-np.inf, -np.inf], [np.inf, 0], [1000, 1000]])
    half = np.full(4096, 0.1, np.float16)
    check(
        [
            case("ArgMax", row).gives([1]),
            case("ArgMin", row, select_last_index=1).gives([3]),
            case("Relu", row).gives(row),
            case("ReduceLogSumExp", sums, ints([1]), keepdims=0).gives(
                f32([-np.inf, np.inf, 1000 + np.log(2)])
            ),
            case("ReduceMean", half).gives(half[:1]),
            case("Pow", np.array([2, 9]), f32([3, 0.5])).gives([8, 3]),
            case("Pow", f32([-2]), np.array([3], np.uint8)).gives(f32([-8])),
            case("Clip", f32([0, 5]), floats(3), floats(1)).gives(f32([1, 1])),
            case("Cast", f32([np.nan, -0.0, 0.1]), to=TensorProto.BOOL).gives([True, False, True]),
            case("Range", ints(INT64.min), ints(INT64.max), ints(INT64.max)).gives(
                [INT64.min, -1, INT64.max - 1]
            ),
        ]
    )


def test_every_form_of_constant():
    values = numpy_helper.from_array(f32([7, 8]))
    flat, rows = [numpy_helper.from_array(np.array(at)) for at in ([1, 5], [[0, 1], [1, 2]])]
    cases = [
        case("Constant", value_float=1.5).gives(f32(1.5)),
        case("Constant", value_floats=[1.5, 2.0]).gives(f32([1.5, 2])),
        case("Constant", value_int=-3).gives(-3),
        case("Constant", value_ints=[INT64.min, 4]).gives([INT64.min, 4]),
    ]
    cases += [
        case("Constant", sparse_value=helper.make_sparse_tensor(values, indices, [2, 3])).gives(
            f32([[0, 7, 0], [0, 0, 8]])
        )
        for indices in (flat, rows)
    ]
    check(cases)


@pytest.mark.parametrize(
    ("op", "inside", "outside"),
    [("GatherElements", [[-3, 2]], [[0, 3]]), ("GatherND", [[1, -3]], [[0, 3]])],
)
def test_an_index_may_not_spill_into_the_next_row(op, inside, outside):
    data = f32([[1, 2, 3], [4, 5, 6]])
    one = case(op, data, np.array(inside), **({"axis": 1} if op == "GatherElements" else {}))
    check([one])
    with pytest.raises(tensmith.Error, match=r"(?i)index"):
        tensmith.compile(one.model).run({"in0": data, "in1": np.array(outside)})


def test_a_scattered_mean_is_exact_at_the_extremes():
    places = [0, 1, 0, 0, 2, 1, 2]
    indices = np.int32(places)[:, None]
    cases = []
    for dtype in (np.int8, np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float32):
        is_float = np.issubdtype(dtype, np.floating)
        limits = np.finfo(dtype) if is_float else np.iinfo(dtype)
        low, high = int(limits.min), int(limits.max)
        data, updates = [high, low, low, low], [high, low, high - 1, high, high, low + 1, 0]
        groups = [[first] for first in data]
        for place, update in zip(places, updates, strict=True):
            groups[place].append(update)
        means = [sum(each) / len(each) if is_float else sum(each) // len(each) for each in groups]
        operands = np.array(data, dtype), indices, np.array(updates, dtype)
        for given in (operands, map(Const, operands)):
            one = case("ScatterND", *given, opset=29, reduction="mean")
            cases.append(one.gives(np.array(means, dtype)))
    check(cases)


IMAGE = noise(1, 2, 4, 4)
BAD_NODES = [
    (case("Relu", X, slope=1.0), "attribute 'slope'"),
    (case("ReduceMean", X, opset=18, axes=[1]), "'axes' is unexpected at opset 18"),
    (case("Clip", X, floats(0), opset=9), "input 1 ('in1') is unexpected"),
    (case("Relu", X, outputs=2), "output 1"),
    (case("Add", X), "input 1 is missing"),
    (case("Add", X, noise(5)), "[2, 3, 4] and [5] do not broadcast"),
    (case("Add", X, ints(1)), "types do not match"),
    (case("Concat", X, X), "'axis' is required"),
    (case("Softmax", X, axis=1.0), "'axis' must be an integer"),
    (case("Softmax", X, axis=3), "no axis 3"),
    (case("Transpose", X, perm=[0, 1, 1]), "named twice"),
    (case("Gelu", X, approximate="fast"), "'fast', but must be one of none, tanh"),
    (case("Mod", X, X, fmod=2), "0 or 1"),
    (case("Cast", X, to=TensorProto.STRING), "string is not supported"),
    (case("Constant", value_string="text"), "string is not supported"),
    (case("Reshape", X, np.array([6, 4])), "give --const in1=VALUE"),
    (case("Reshape", X, ints([5, -1])), "cannot reshape"),
    (case("Reshape", X, ints([-1, -1])), "one -1"),
    (case("Reshape", X, ints([1] * 12 + [24])), "more than 12 axes"),
    (case("Expand", X, ints([2**50, 1, 1, 1])), "limit"),
    (case("Squeeze", X, ints([0])), "size 1"),
    (case("Slice", X, ints([0]), ints([1]), None, ints([0])), "step cannot be 0"),
    (case("Split", X, ints([1, 2]), outputs=2, axis=2), "do not add up"),
    (case("Pad", X[0], ints([0, -3, 0, -2])), "remove more"),
    (case("PRelu", X[0], X), "cannot broadcast"),
    (case("Gemm", X, X), "matrix"),
    (case("Range", ints(0), ints(5), ints(0)), "delta cannot be 0"),
    (case("Conv", IMAGE, noise(2, 3, 1, 1)), "channels"),
    (case("Conv", IMAGE, noise(2, 2, 1, 1), strides=[0, 1]), "'strides'"),
    (case("Conv", IMAGE, noise(2, 2, 1, 1), auto_pad="SAME"), "'auto_pad' is 'SAME'"),
    (case("Conv", IMAGE, noise(2, 2, 1, 1), auto_pad="VALID", pads=[1] * 4), "disagree"),
    (case("MaxPool", IMAGE), "kernel's shape"),
    (case("Resize", IMAGE), "one of scales and sizes"),
    (case("Resize", IMAGE, None, floats([1, 1, 1, np.nan])), "positive"),
    (case("Resize", IMAGE, None, floats([1, 1, 1, 1e30])), "more than"),
]


@pytest.mark.parametrize(("bad", "reason"), BAD_NODES, ids=[reason for _, reason in BAD_NODES])
def test_a_bad_node_is_named(bad, reason):
    assert_mentions(refusal(bad), f"node 'subject' ({bad.model.graph.node[0].op_type})", reason)
