"""Standard test functions for optimisers, in any number of dimensions. Each is 0 at its least."""

import numpy as np


def sphere(x: np.ndarray) -> float:
    return x @ x


def rosenbrock(x: np.ndarray) -> float:
    """Least where every coordinate is 1; the others are least at the origin."""
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def rastrigin(x: np.ndarray) -> float:
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum()


def ackley(x: np.ndarray) -> float:
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2)))
    return 20 + np.e - funnel - np.exp(np.cos(2 * np.pi * x).mean())
