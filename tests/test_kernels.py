import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from phylodsl.core.kernels import inner, kernel, lowest_bit, popcount


class Pair(NamedTuple):
    values: np.ndarray
    scale: float


@inner
def _weight(row, column):
    return 10 * row + column


@kernel
def weighed(pair, out):
    total = 0.0
    for row in range(pair.values.shape[0]):
        for column in range(pair.values.shape[1]):
            out[0][row, column] = pair.values[row, column] * pair.scale
            total += pair.values[row, column] * _weight(row, column)
    return total


GRID = np.random.default_rng(1).integers(-50, 50, (4, 6))


@pytest.mark.parametrize(
    "values",
    [
        GRID,
        GRID.T,
        GRID[::-1, 1::2],
        GRID[:0],
        GRID.astype(np.float32),
        GRID > 0,
        np.broadcast_to(GRID[0], (3, 6)),
    ],
)
def test_a_kernel_sees_any_layout_and_type_as_python_does(values):
    ours, plain = np.zeros(values.shape), np.zeros(values.shape)
    pair = Pair(values, 0.5)
    assert weighed(pair, (ours,)) == weighed.__wrapped__(pair, (plain,))
    assert np.array_equal(ours, plain)


@kernel
def same(value):
    return value


@pytest.mark.parametrize("value", [-(2**63), 0.1, True, np.uint64(2**64 - 1), np.int32(-3)])
def test_numbers_pass_both_ways(value):
    assert same(value) == value


def test_a_number_that_does_not_fit_is_an_error():
    with pytest.raises(OverflowError):
        same(2**64)


def test_a_call_keeps_no_reference():
    values, out = np.ones((1, 1)), np.ones((1, 1))
    pair = Pair(values, 1.5)
    before = [sys.getrefcount(each) for each in (values, out, pair, pair.scale)]
    for _ in range(10):
        weighed(pair, (out,))
    assert [sys.getrefcount(each) for each in (values, out, pair, pair.scale)] == before


@kernel
def bits(word):
    return 100 * popcount(word) + lowest_bit(word)


@pytest.mark.parametrize("word", [1, 0b101000, 2**63, 2**64 - 1])
def test_the_instructions_count_bits(word):
    digits = f"{word:b}"
    assert bits(np.uint64(word)) == 100 * digits.count("1") + digits[::-1].index("1")


def test_a_fault_in_a_kernel_is_raised():
    @kernel
    def steps(step):
        return len(range(0, 10, step))

    assert steps(5) == 2
    with pytest.raises(RuntimeError, match="steps failed"):
        steps(0)


KEYS = """
import importlib, pkgutil, phylodsl.core
from phylodsl.core.kernels import ROUTINES, loader

for module in pkgutil.walk_packages(phylodsl.core.__path__, "phylodsl.core."):
    if not module.name.endswith("compiler"):
        importlib.import_module(module.name)
for _, body in ROUTINES:
    print(body.__name__, loader._ingredients(body))
"""


def test_every_kernel_has_one_key_in_every_process():
    command = [sys.executable, "-c", KEYS]
    first, second = (subprocess.check_output(command, text=True).splitlines() for _ in range(2))
    assert len(first) > 50
    assert first == second


SCRIPT = """
import sys
from phylodsl.core.kernels import kernel
from routines import more

@kernel
def answer(x):
    return more(x)

print(answer(40), "numba" in sys.modules)
"""
ROUTINES = """
from constants import ADDED
from phylodsl.core.kernels import inner

@inner
def more(x):
    return x {sign} ADDED
"""


def run(folder, kept, sign="+", added=2):
    (folder / "script.py").write_text(SCRIPT)
    (folder / "routines.py").write_text(ROUTINES.format(sign=sign))
    (folder / "constants.py").write_text(f"ADDED = {added}")
    env = os.environ | {"NUMBA_CACHE_DIR": str(kept)}
    command = [sys.executable, "-B", "script.py"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)


def test_numba_is_needed_only_for_new_or_damaged_code(tmp_path):
    assert "compiling" in run(tmp_path, tmp_path).stderr
    again = run(tmp_path, tmp_path)
    assert (again.stdout, again.stderr) == ("42 False\n", "")
    (file,) = (tmp_path / "phylodsl").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert run(tmp_path, tmp_path).stdout == "42 True\n"


def test_a_change_in_another_file_compiles_a_kernel_again(tmp_path):
    assert run(tmp_path, tmp_path).stdout == "42 True\n"
    assert run(tmp_path, tmp_path, added=3).stdout == "43 True\n"
    assert run(tmp_path, tmp_path, sign="-").stdout == "38 True\n"


def test_machine_code_is_never_taken_from_the_current_folder(tmp_path):
    run(tmp_path, tmp_path)
    result = run(tmp_path, ".")
    assert result.stdout == "42 True\n"
    assert "cannot keep compiled routines" in result.stderr


def test_a_folder_that_cannot_be_written_costs_only_time(tmp_path):
    result = run(tmp_path, tmp_path / "script.py")
    assert result.stdout == "42 True\n"
    assert "NUMBA_CACHE_DIR" in result.stderr
