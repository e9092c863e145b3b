"""A bundle with a range, a capacity and a state, used from C."""

from pathlib import Path

import onnx
import pytest

from ..cli.support import call
from ..onnx.cases import parse
from .test_bundle import ROOT, flags_for

MODEL = """g (float[n] x, float[n] mask, float[past] old)
    => (float total, int64[1, k] places, float[all] new) {
    new = Concat<axis=0>(old, x)
    total = ReduceSum<keepdims=0>(new)
    places = NonZero(mask)
}"""

SESSION = """
#include "model.h"

int main(int argc, char **argv) {
    float x[MODEL_INPUT0_ELEMENTS] = {1, 0, 2}, total = 0;
    int64_t places[MODEL_OUTPUT1_ELEMENTS], sizes[2];
    model_session *session;
    if (argc != 2 || model_open(&session, argv[1], 0))
        return 2;
    if (model_infer(session, 3, x, x, &total, places, sizes) || sizes[1] != 2 || places[1] != 2)
        return 3;
    if (model_infer(session, 17, x, x, &total, places, sizes) != TSB_WRONG_SIZES)
        return 4;
    if (model_infer(session, 1, x, x, &total, places, sizes) || total != 4)
        return 5;
    model_restart(session);
    if (model_infer(session, 1, x, x, &total, places, sizes) || total != 1)
        return 6;
    model_close(session);
    return model_arena_bytes(17, 1) != 0 || model_arena_bytes(16, 16) > MODEL_ARENA_BYTES;
}
"""


@pytest.fixture(scope="module")
def bundle(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")
    onnx.save(parse(MODEL), folder / "model.onnx")
    flags = ["--dim", "n=1..16", "--dim", "past=0..10", "--state", "new=old"]
    call(command, "compile", folder / "model.onnx", *flags, "-o", folder / "bundle")
    return folder / "bundle"


def test_a_refused_call_changes_nothing(bundle, tmp_path):
    sources = [Path(__file__).parent / "sizes.c", bundle / "model.c"]
    flags = ["-std=c11", *flags_for(bundle / "model.json"), "-fsanitize=address", f"-I{ROOT}"]
    call("cc", *flags, *sources, "-lm", "-o", tmp_path / "sizes")
    call(tmp_path / "sizes", bundle / "model.weights")


def test_a_session_takes_sizes_and_keeps_the_state(bundle, tmp_path):
    (tmp_path / "session.c").write_text(SESSION)
    sources = [tmp_path / "session.c", bundle / "libmodel.so"]
    call("cc", f"-I{bundle}", *sources, "-o", tmp_path / "session")
    call(tmp_path / "session", bundle / "model.weights")
