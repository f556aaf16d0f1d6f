"""The dual problem of a support vector machine, on a kernel matrix in single precision.

scikit-learn's solver needs the matrix in double precision and copies its rows into a cache, which
costs more than twice the memory.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_LEAST_CURVATURE = 1e-7  # Identical rows have none.
_STEPS_PER_ROW = 2000


@njit(cache=True, nogil=True, error_model="numpy")
def solve_dual(
    kernel: NDArray, sign: NDArray, cost: NDArray, ridge: float, tolerance: float
) -> tuple[NDArray, NDArray]:
    """Maximise ``sign'b - b'(kernel + ridge I) b / 2``, with ``0 <= sign * b <= cost``, sum 0.

    Sequential minimal optimisation, with the second-order choice of pairs of Fan, Chen and Lin
    (JMLR 2005). Returns ``b`` and the gradient, ``sign - (kernel + ridge I) b``.
    """
    n = len(sign)
    b, gradient = np.zeros(n), np.empty(n)
    low, high, diagonal = np.zeros(n), np.zeros(n), np.empty(n)
    # 0 where a coefficient may rise or fall, else infinite: adding it is quicker than a branch.
    no_rise, no_fall, gain = np.zeros(n), np.zeros(n), np.empty(n)
    for t in range(n):
        gradient[t], diagonal[t] = sign[t], kernel[t, t] + ridge
        if sign[t] > 0:
            high[t], no_fall[t] = cost[t], np.inf
        else:
            low[t], no_rise[t] = -cost[t], np.inf

    for _ in range(_STEPS_PER_ROW * n):
        i, top = 0, -np.inf
        for t in range(n):
            if gradient[t] - no_rise[t] > top:
                i, top = t, gradient[t]
        row_i, violations = kernel[i], 0
        for t in range(n):
            gap = max(top - gradient[t] - no_fall[t], 0.0)
            violations += gap > tolerance
            gain[t] = gap * gap / max(diagonal[i] + diagonal[t] - 2 * row_i[t], _LEAST_CURVATURE)
        if violations == 0:
            break
        j, best = 0, 0.0
        for t in range(n):
            if gain[t] > best:
                j, best = t, gain[t]

        curvature = max(diagonal[i] + diagonal[j] - 2 * row_i[j], _LEAST_CURVATURE)
        room_i, room_j = high[i] - b[i], b[j] - low[j]
        step = min((top - gradient[j]) / curvature, room_i, room_j)
        b[i] = high[i] if step == room_i else b[i] + step
        b[j] = low[j] if step == room_j else b[j] - step
        for t in (i, j):
            no_rise[t] = 0.0 if b[t] < high[t] else np.inf
            no_fall[t] = 0.0 if b[t] > low[t] else np.inf
        row_j = kernel[j]
        for t in range(n):
            gradient[t] -= step * (np.float64(row_i[t]) - row_j[t])
        gradient[i] -= step * ridge
        gradient[j] += step * ridge
    return b, gradient


def intercept(b: NDArray, gradient: NDArray, sign: NDArray, cost: NDArray) -> float:
    """The offset that puts the free support vectors on the margin, or else the midmost one."""
    size = sign * b
    free = (size > 0) & (size < cost)
    if free.any():
        return float(gradient[free].mean())
    may_rise = (size == 0) == (sign > 0)
    return float(gradient[may_rise].max() + gradient[~may_rise].min()) / 2
