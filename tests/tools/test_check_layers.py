import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "tools" / "check_layers.py"
HEADERS = [
    "src/base/arena.h",
    "src/ir/graph.h",
    "src/target/target.h",
    "src/driver/driver.h",
    "runtime/vector.h",
    "include/tensmith/status.h",
    "include/tensmith/tensmith.h",
    "cli/options.h",
    "tests/support.h",
]


def run_check(root):
    return subprocess.run(
        [sys.executable, SCRIPT, root], capture_output=True, text=True, check=False
    )


def check_file(root, path, line):
    for name in [*HEADERS, path]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / path).write_text(f"// A comment.\n{line}\n")
    return run_check(root)


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("src/ir/a.c", '#include "base/arena.h"'),
        ("src/ir/a.c", '#include "graph.h"'),
        ("src/ir/a.c", "#include <stdio.h>"),
        ("src/onnx/ops/a.c", '#include "ir/graph.h"'),
        ("src/base/a.c", '#include "tensmith/status.h"'),
        ("src/base/a.c", '#include "runtime/vector.h"'),
        ("src/base/a.c", 'const char *text = "#include <ir/graph.h>";'),
        ("src/api/a.c", '#include "tensmith/tensmith.h"'),
        ("src/api/a.c", '#include "driver/driver.h"'),
        ("include/tensmith/tensmith.h", '#include "tensmith/status.h"'),
        ("cli/a.c", "#include <tensmith/tensmith.h>"),
        ("cli/a.c", '#include "options.h"'),
        ("runtime/a.c", '#include "vector.h"'),
    ],
)
def test_accepts(tmp_path, path, line):
    result = check_file(tmp_path, path, line)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("src/base/a.c", '#include "ir/graph.h"'),
        ("src/base/a.h", "  #  include <ir/graph.h>"),
        ("src/base/a.c", '#include "../ir/graph.h"'),
        ("src/ir/a.c", '#include "target/target.h"'),
        ("src/ir/a.c", '#include "tests/support.h"'),
        ("src/workflow/a.c", '#include "tensmith/tensmith.h"'),
        ("include/tensmith/tensmith.h", '#include "base/arena.h"'),
        ("include/tensmith/status.h", '#include "tensmith.h"'),
        ("runtime/a.c", '#include "base/arena.h"'),
        ("runtime/a.c", '#include "tensmith/status.h"'),
        ("cli/a.c", '#include "base/arena.h"'),
        ("python/a.c", '#include "runtime/vector.h"'),
        ("python/a.c", '#include "cli/options.h"'),
    ],
)
def test_refuses_and_names_the_line(tmp_path, path, line):
    result = check_file(tmp_path, path, line)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{path}:2: ")


def test_refuses_a_folder_without_a_layer(tmp_path):
    result = check_file(tmp_path, "src/misc/a.c", "")
    assert result.returncode == 1
    assert "src/misc has no layer" in result.stderr


def test_refuses_a_tree_without_sources(tmp_path):
    result = run_check(tmp_path)
    assert result.returncode == 2
    assert "no C files" in result.stderr
