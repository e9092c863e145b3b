"""The benchmark must not call a wrong answer right, nor credit drift to either side."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

measure = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench/measure.py")))


def test_each_output_has_its_own_scale_of_at_least_one():
    large, small = np.float32([-1024, 0]), np.float32([0.5, 0])
    assert measure.worst_error([large + 1, small], [large, small]) == 1 / 1024
    assert measure.worst_error([large + 1, small + 0.25], [large, small]) == 0.25


@pytest.mark.parametrize(
    "rest",
    [[], [np.float32([1, np.nan])], [np.float32([[1, 1]])], [np.float64([1, 1])]],
    ids=["missing", "nan", "shape", "type"],
)
def test_a_malformed_output_never_agrees(rest):
    ones = np.float32([1, 1])
    assert measure.worst_error([ones, *rest], [ones, ones]) == math.inf


def test_speed_survives_a_slowdown_in_the_middle_of_a_round():
    assert measure.speed_ratio(ours=[1, 1, 3], theirs=[2, 6, 6]) == 2
