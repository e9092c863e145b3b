"""The ways in which a file stores tensors."""

import struct

import numpy as np
import onnx
import pytest
import tensmith
from onnx import TensorProto, helper, numpy_helper

from .cases import assert_mentions, f32, field, make_model, refusal, varint

WEIGHTS = f32([1, 2, 3])


def returning(*tensors):
    return make_model([], {}, [tensor.name for tensor in tensors], tensors)


def results(model):
    return [array.tolist() for array in tensmith.compile(model).run({})]


def with_encoded_initializer(name, encoded):
    """A second graph field merges into the first."""
    return make_model([], {}, [name]).SerializeToString() + field(7, field(5, encoded))


def test_typed_fields():
    arrays = [np.array([-1.5, 1e-3], dtype) for dtype in ("f2", "f4", "f8")]
    arrays += [np.array([True, False]), f32([]), f32(7)]
    for dtype in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"):
        arrays.append(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype))
    tensors = [
        helper.make_tensor(f"t{index}", helper.np_dtype_to_tensor_dtype(a.dtype), a.shape, a)
        for index, a in enumerate(arrays)
    ]
    assert not any(tensor.raw_data for tensor in tensors)
    assert results(returning(*tensors)) == [array.tolist() for array in arrays]


def test_repeated_fields_packed_or_not():
    header = TensorProto(name="w", data_type=TensorProto.FLOAT).SerializeToString()
    packed_dims = field(1, bytes([1, 3]))
    floats = field(4, struct.pack("<2f", 1, 2)) + b"\x25" + struct.pack("<f", 3)
    assert results(with_encoded_initializer("w", header + packed_dims + floats)) == [[[1, 2, 3]]]


def test_sparse_initializer():
    model = make_model([], {}, ["w"])
    values, indices = numpy_helper.from_array(f32([7]), "w"), numpy_helper.from_array(np.array([2]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 2]))
    assert results(model) == [[[0, 0], [7, 0]]]
    model.graph.sparse_initializer[0].dims[:] = [2]
    assert_mentions(refusal(model), "initializer 'w'", "outside its shape")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, "8 bytes of data, but its type and shape need 12"),
        ({"dims": [1], "float_data": [1, 2]}, "8 bytes of data"),
        ({"dims": [2**62, 4]}, "0 bytes of data"),
        ({"dims": [-1]}, "negative size"),
        ({"dims": [1] * 13}, "more than 12 axes"),
        ({"data_type": TensorProto.COMPLEX64}, "complex64 is not supported"),
        ({"data_type": 99}, "99 is not a known element type"),
    ],
)
def test_a_bad_tensor(fields, reason):
    tensor = TensorProto(name="w", **({"data_type": TensorProto.FLOAT} | fields))
    assert_mentions(refusal(returning(tensor)), "initializer 'w'", reason)


def external(name="w", **entries):
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[3])
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.fixture
def folder(tmp_path):
    """A model's folder with w.bin in it, and another w.bin in a folder with a longer name."""
    for name in ("model", "model2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "w.bin").write_bytes(WEIGHTS.tobytes())
    return tmp_path / "model"


def saved(folder, *tensors):
    path = folder / "model.onnx"
    path.write_bytes(returning(*tensors).SerializeToString())
    return path


def test_external_data_as_onnx_saves_it(tmp_path, monkeypatch):
    tensors = [numpy_helper.from_array(WEIGHTS * i, f"w{i}") for i in (1, 2)]
    onnx.save(
        returning(*tensors), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0
    )
    monkeypatch.chdir(tmp_path)
    assert results("m.onnx") == [[1, 2, 3], [2, 4, 6]]


def test_external_data_past_4_gb_and_unaligned_in_a_subfolder(folder):
    offset = 2**32 + 1
    (folder / "sub").mkdir()
    with (folder / "sub" / "big.bin").open("wb") as file:
        file.seek(offset)
        file.write(WEIGHTS.tobytes())
    assert results(saved(folder, external(location="sub/big.bin", offset=offset))) == [[1, 2, 3]]


def test_a_model_file_over_4_gb(tmp_path):
    path, doc_string_size = tmp_path / "big.onnx", 2**32 + 5
    with path.open("wb") as file:
        file.write(varint(6 << 3 | 2) + varint(doc_string_size))
        file.seek(doc_string_size, 1)
        file.write(returning(numpy_helper.from_array(WEIGHTS, "w")).SerializeToString())
    assert results(path) == [[1, 2, 3]]


def test_a_hugging_face_snapshot(folder, tmp_path):
    saved(folder, external(location="model.onnx_data"))
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../model/model.onnx")
    (snapshot / "model.onnx_data").symlink_to("../../model/w.bin")
    assert results(snapshot / "model.onnx") == [[1, 2, 3]]
    (snapshot / "model.onnx_data").unlink()
    (snapshot / "model.onnx_data").symlink_to("../../model2/w.bin")
    assert_mentions(refusal(snapshot / "model.onnx"), "outside the model's folder")


def test_external_data_outside_the_folder(folder):
    (folder / "link.bin").symlink_to("../model2/w.bin")
    (folder / "linked").symlink_to("../model2")
    for location in ("../model2/w.bin", folder / "w.bin", "link.bin", "linked/w.bin"):
        message = refusal(saved(folder, external(location=location)))
        assert_mentions(message, "model.onnx", str(location), "outside the model's folder")


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ({"location": "gone.bin"}, "gone.bin' is missing"),
        ({"location": "w.bin", "offset": 4}, "truncated: it has 12 bytes"),
        ({"location": "w.bin", "offset": 2**64 - 9}, "truncated"),
        ({"location": "w.bin", "offset": -4}, "'-4' for an offset"),
        ({"location": "w.bin", "offset": 2**70}, "for an offset"),
        ({"location": "w.bin", "length": 8}, "8 bytes of data"),
        ({"location": "pointer.bin"}, "git lfs pull"),
        ({}, "no location"),
    ],
)
def test_bad_external_data(folder, entries, reason):
    (folder / "pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert_mentions(refusal(saved(folder, external(**entries))), "initializer 'w'", reason)


def test_external_data_needs_a_path():
    assert_mentions(refusal(returning(external(location="w.bin"))), "pass the model's path")
