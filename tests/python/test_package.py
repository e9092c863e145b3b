"""What `pip install` leaves behind."""

import importlib.metadata
import subprocess
import sys
import sysconfig
from pathlib import Path

import onnx
import tensmith

from .models import dense

WITHOUT_ONNX = """
import sys
sys.modules.update(dict.fromkeys(["onnx", "google", "ml_dtypes", "torch"]))
import numpy, tensmith
print(tensmith.compile(sys.argv[1]).run({"x": numpy.ones((2, 8), "float32")})[0].shape)
"""


def output_of(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


def test_the_package_and_the_library_have_one_version():
    assert tensmith.__version__ == importlib.metadata.version("tensmith")


def test_the_installed_command_is_the_native_program():
    program = Path(sysconfig.get_path("scripts"), "tensmith")
    assert not program.read_bytes().startswith(b"#!")
    assert tensmith.__version__ in output_of(program, "--version")


def test_the_package_is_typed_and_on_the_stable_abi():
    names = {path.name for path in Path(tensmith.__file__).parent.iterdir()}
    assert names >= {"py.typed", "_native.pyi", "_native.abi3.so"}


def test_numpy_is_the_only_dependency(tmp_path):
    onnx.save(dense(), tmp_path / "m.onnx")
    assert output_of(sys.executable, "-c", WITHOUT_ONNX, tmp_path / "m.onnx") == "(2, 5)\n"
