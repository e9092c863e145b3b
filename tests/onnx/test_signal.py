"""Fourier transforms, windows and the mel filters."""

import numpy as np
import pytest
from onnx import TensorProto

from .cases import assert_mentions, by_reference, case, check, floats, grid, ints, noise, refusal
from .sweeps import sweep


def dft(x, length=None, axis=1, inverse=0, onesided=0):
    """With NumPy's result in float64. Either way, its elements are near 1 in size."""
    size = length or x.shape[axis]
    x = x * x.dtype.type(size ** (0.5 if inverse else -0.5))
    signal = x.astype(float) @ np.array([1, 1j])[: x.shape[-1]]
    function = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    y = function(signal.real if onesided > inverse else signal, length, axis % x.ndim)
    expected = np.stack([y] if inverse and onesided else [y.real, y.imag], -1)
    given = length and ints(length)
    one = case("DFT", x, given, ints(axis), inverse=inverse, onesided=onesided)
    return one.gives(expected.astype(x.dtype))


def test_forms():
    real, pairs = noise(2, 7, 3, 1), noise(2, 7, 3, 2)
    cases = [dft(real, axis=0), dft(pairs, axis=-2), dft(real[:0]), dft(pairs[:, :1])]
    for length in (None, 4, 15):
        cases += [
            dft(real, length, onesided=1),
            dft(pairs, length),
            dft(pairs, length, inverse=1),
            dft(pairs, length, inverse=1, onesided=1),
        ]
    cases += [case("DFT", pairs, opset=17), case("DFT", pairs), dft(real.astype(np.float16))]
    check(cases)


@pytest.mark.parametrize("length", [400, 1000, 2 * 263, 1009, 1 << 16])
def test_long_transforms_are_accurate(length):
    cases = [dft(noise(2, length, 1), onesided=1), dft(noise(1, length, 2), inverse=1)]
    check(cases, rtol=0, atol=5e-6)


def test_float64_keeps_its_precision():
    check([dft(noise(1, n, 2, dtype=np.float64)) for n in (12, 130, 257)], rtol=0, atol=1e-13)


def test_symbolic_length():
    sweep(lambda n: dft(noise(2, n, 1), onesided=1), {"n": 1}, {"n": 97}, {"n": 600})


def test_stft():
    real, pairs, window = noise(2, 50, 1), noise(2, 50, 2), noise(12)
    cases = [
        case("STFT", real, ints(5), window),
        case("STFT", real, ints(13), None, ints(9), onesided=0),
        case("STFT", pairs, ints(7), floats(window), ints(12), onesided=0),
        case("STFT", real, ints(1)),
    ]
    flat = case("STFT", real[..., 0], ints(5), window)
    flat.gives(*by_reference(cases[0].model, cases[0].feeds))
    check([*cases, flat], oracle=by_reference)


def test_stft_of_a_symbolic_length():
    def make(n):
        return case("STFT", noise(1, n, 1), ints(5), floats(noise(16)))

    sweep(make, {"n": 16}, {"n": 20}, {"n": 333}, oracle=by_reference)


def test_windows():
    names = ["BlackmanWindow", "HammingWindow", "HannWindow"]
    cases = [
        case(name, ints(9), opset=opset, **options)
        for name in names
        for opset in (17, 29)
        for options in grid(
            periodic=[0, 1], output_datatype=[TensorProto.FLOAT, TensorProto.DOUBLE]
        )
    ]
    cases.append(case("HammingWindow", ints(5), opset=29, alpha=0.75, beta=0.25))
    check(cases, oracle=by_reference, atol=1e-6)


def test_mel_weight_matrix():
    choices = [(8, 16, 8192, 0, 4096), (80, 400, 16000, 20, 7600), (40, 511, 22050, 125, 3800)]
    check(
        [
            case("MelWeightMatrix", *map(ints, choice[:3]), *map(floats, choice[3:]))
            for choice in choices
        ]
    )


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (case("DFT", noise(4, 3)), "last axis"),
        (case("DFT", noise(4, 2), None, ints(-1)), "last axis"),
        (case("DFT", noise(4, 2), ints(0)), "at least 1"),
        (case("DFT", noise(0, 2)), "empty"),
        (case("DFT", noise(4, 2), ints(1 << 30)), "points"),
        (case("STFT", noise(1, 4, 1), ints(0)), "at least 1"),
        (case("STFT", noise(1, 4, 1), ints(1), noise(5)), "longer"),
        (case("STFT", noise(1, 4, 1), ints(1), noise(3), ints(2)), "window"),
        (case("HannWindow", ints(-1)), "at least 0"),
    ],
)
def test_bad_nodes(bad, words):
    assert_mentions(refusal(bad), "'subject'", words)
