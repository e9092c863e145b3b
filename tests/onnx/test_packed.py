"""Codes of a few bits: Pack, Unpack, DequantizePacked, and ONNX Runtime's blocks of weights."""

import numpy as np
import pytest
import tensmith
from onnx import TensorProto
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from .cases import (
    Const,
    assert_mentions,
    by_reference,
    case,
    check,
    grid,
    ints,
    noise,
    parse,
    refusal,
)
from .quantized import codes, contrib, scales
from .test_quantize import narrow

CODEBOOK_FORMATS = [
    name for name in GGUF_FORMATS if name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3"))
]


def test_pack_and_unpack():
    spellings = [{"bits": bits} for bits in (1, 3, 4, 6, 8)]
    spellings += [{"radix": r, "group_size": g} for r, g in [(3, 5), (5, 2), (3, 39), (256, 7)]]
    cases = []
    for index, row in enumerate(
        grid(spelling=spellings, word=[TensorProto.UINT8, TensorProto.UINT32])
    ):
        spelling = row["spelling"] | {"axis": index % 3 - 2, "opset": 29}
        radix = spelling.get("radix") or 2 ** spelling["bits"]
        x = (codes(*[(11, 43), (2, 0), (5, 3)][index % 7 % 3]).astype(int) % radix).astype("u1")
        pack = case("Pack", x, output_type=row["word"], **spelling)
        (words,) = by_reference(pack.model, pack.feeds)
        unpack = case("Unpack", words, ints(x.shape[spelling["axis"]]), **spelling)
        cases += [pack.gives(words), unpack.gives(x)]
    check(cases)


def test_pack_and_unpack_at_run_time_sizes():
    model = parse(
        """g (uint8[n] x, int64 count) => (uint8[m] y) {
            words = Pack<bits = 3>(x)
            y = Unpack<bits = 3>(words, count)
        }""",
        opset=29,
    )
    compiled = tensmith.compile(model, dims={"n": (1, 30)})
    for n in (1, 8, 30):
        x = codes(n) % 8
        np.testing.assert_array_equal(compiled.run({"x": x, "count": np.array(n)})[0], x)
    with pytest.raises(tensmith.Error):
        compiled.run({"x": codes(8) % 8, "count": np.array(2)})


def test_gguf_formats():
    cases = []
    for name, number in GGUF_FORMATS.items():
        elements, size = GGUF_BLOCK_SIZES[number]
        if name not in CODEBOOK_FORMATS:
            shape = [3, 2 * elements]
            cases.append(
                case("DequantizePacked", codes(6 * size), format=name, shape=shape, opset=29)
            )
    check(cases, by_reference, rtol=0, atol=0)


def test_matmul_nbits():
    cases = []
    for row in grid(bits=[2, 4, 8], k=[48, 70], zero=["none", "packed"]):
        bits, k, n = row["bits"], row["k"], 5
        blocks = -(-k // 16)
        zero = Const(codes(n, -(-blocks * bits // 8))) if row["zero"] == "packed" else None
        weights = [Const(codes(n, blocks, 2 * bits)), Const(scales(n, blocks)), zero]
        cases.append(
            contrib("MatMulNBits", noise(2, 3, k), *weights, K=k, N=n, bits=bits, block_size=16)
        )
    sizes = {"K": 64, "N": 5, "block_size": 32}
    a, b, scale = noise(3, 64), Const(codes(5, 2, 16)), Const(scales(10))
    groups = Const((codes(64) % 2).astype("i4"))
    cases += [
        contrib("MatMulNBits", a, b, scale, Const(scales(5, 2, around=4)), None, noise(5), **sizes),
        contrib("MatMulNBits", a, b, scale, None, groups, **sizes),
        contrib("MatMulNBits", a, codes(0, 2, 16), scales(0), None, None, noise(5), **sizes),
    ]
    for kind in (0, 1):
        weights = [Const(codes(53)), Const(scales(7, around=1))]
        cases.append(
            contrib("MatMulBnb4", noise(3, 21), *weights, K=21, N=5, block_size=16, quant_type=kind)
        )
    check(cases, atol=1e-4)


def test_gather_blocks():
    indices = np.array([[3, -1], [0, 17], [20, -21]])
    cases = []
    for row in grid(
        data_type=[TensorProto.INT4, TensorProto.UINT4], gather=[0, 1], quantize=[0, 1]
    ):
        columns = 35 + (row["gather"] == row["quantize"])
        blocks = [(2, columns), (20, 3)][row["quantize"]]
        zero = Const(narrow(row["data_type"], *blocks, seed=1)) if row["gather"] == 0 else None
        inputs = [
            Const(narrow(row["data_type"], 20, columns)),
            indices,
            Const(scales(*blocks)),
            zero,
        ]
        axes = {"gather_axis": row["gather"], "quantize_axis": row["quantize"]}
        cases.append(contrib("GatherBlockQuantized", *inputs, block_size=16, **axes))
    for row in grid(bits=[2, 4, 8], has_zero=[False, True]):
        bits = row["bits"]
        zero = Const(codes(20, -(-3 * bits // 8))) if row["has_zero"] else None
        inputs = [Const(codes(20, 6 * bits)), indices.astype("i4"), Const(scales(20, 3)), zero]
        cases.append(contrib("GatherBlockQuantized", *inputs, block_size=16, bits=bits))
    check(cases)


def dequantize_packed(count, name, shape):
    return case("DequantizePacked", codes(count), format=name, shape=shape, opset=29)


def nbits(b, scale, **attributes):
    sizes = {"K": 32, "N": 2, "block_size": 16} | attributes
    return contrib("MatMulNBits", noise(1, 32), codes(*b), scales(*scale), **sizes)


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (case("Pack", codes(4), opset=29), "either"),
        (case("Pack", codes(4), bits=9, opset=29), "between 1 and 8"),
        (case("Pack", codes(4), radix=2, group_size=2**62, opset=29), "int64"),
        (case("Pack", codes(), bits=2, opset=29), "no axis"),
        (case("Unpack", codes(4), ints(3), bits=4, opset=29), "as many words"),
        (case("Unpack", codes(0), ints(-1), bits=4, opset=29), "negative"),
        (dequantize_packed(66, CODEBOOK_FORMATS[0], [256]), CODEBOOK_FORMATS[0]),
        (dequantize_packed(18, "gguf:q9", [32]), "gguf:q4_0"),
        (dequantize_packed(18, "gguf:q4_0", [2, 16]), "multiple"),
        (dequantize_packed(19, "gguf:q4_0", [32]), "as many bytes"),
        (nbits((2, 2, 9), (4,)), "[2, 16]"),
        (nbits((2, 2, 8), (5,)), "[2, 2]"),
        (nbits((2, 2, 8), (4,), bits=3), "bits"),
        (nbits((2, 2, 8), (4,), block_size=0), "block_size"),
        (nbits((2, 2, 8), (4,), weight_prepacked=1), "prepacked"),
        (contrib("GatherBlockQuantized", codes(4, 16), ints([0]), scales(4, 2)), "scales"),
    ],
)
def test_refusals(one, words):
    assert_mentions(refusal(one), words)
