"""tensmith.optimize. tests/onnx checks what it writes."""

import onnx
import pytest
import tensmith

from . import models


def test_a_model_may_be_a_path_bytes_or_a_proto(tmp_path):
    proto = models.dense(rows="n")
    onnx.save(proto, tmp_path / "in.onnx")
    results = set()
    for source in (
        tmp_path / "in.onnx",
        str(tmp_path / "in.onnx"),
        proto,
        proto.SerializeToString(),
    ):
        assert tensmith.optimize(source, tmp_path / "out.onnx", dims={"n": 3}) is None
        results.add((tmp_path / "out.onnx").read_bytes())
    (result,) = results
    models.assert_agrees(tensmith.compile(result), proto, {"x": models.random(3, 8)})


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((3, "out.onnx"), {}, "model must be a path"),
        ((b"", "out.onnx"), {}, "is empty"),
        ((models.dense(), None), {}, "output must be a path"),
        ((models.dense(), ""), {}, "path is empty"),
        ((models.dense(), "out.onnx"), {"fold_limit": -1}, "fold limit"),
        ((models.dense(), "out.onnx"), {"disabled_rules": ["nothing"]}, "no rule 'nothing'"),
        ((models.dense(), "out.onnx"), {"shapes": {"z": [1]}}, "no input 'z'"),
    ],
)
def test_wrong_arguments(tmp_path, monkeypatch, arguments, options, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tensmith.InvalidError, match=words):
        tensmith.optimize(*arguments, **options)
    assert not list(tmp_path.iterdir())
