"""Kernels that were kept on disk do not outlive the helpers that were compiled into them."""

import sys
from importlib import import_module

KERNEL = """
from numba import njit
from prognofuse.kernel_cache import watching_folder

@watching_folder(__file__, njit(cache=True))
def answer():
    return helper()
"""


def test_a_kernel_is_compiled_again_only_after_a_helper_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kept_kernel.py").write_text(f"from kept_helper import helper{KERNEL}")

    def run(number):
        helper = f"import numba\nhelper = numba.njit(lambda: {number})"
        (tmp_path / "kept_helper.py").write_text(helper)
        answer = import_module("kept_kernel").answer
        found = answer(), bool(answer.stats.cache_hits)
        del sys.modules["kept_kernel"], sys.modules["kept_helper"]
        return found

    assert [run(1), run(1), run(2)] == [(1, False), (1, True), (2, False)]
