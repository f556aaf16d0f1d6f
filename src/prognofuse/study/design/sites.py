"""Pooling sites into the few sets that leave-one-site-out validation holds out in turn."""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MAX_POOLS = 10
MIN_PATIENTS = 20
MIN_PER_CLASS = 3


def pool_sites(sites: NDArray, y: NDArray[np.intp], needed: Sequence[int] = ()) -> NDArray[np.intp]:
    """Each row's pool, numbered from the largest. A site is never divided.

    A site stands alone if it is large enough to score, with patients in each of the `needed`
    strata (by default, all). Smaller ones join each other, and then the smallest pools are joined
    until at most `MAX_POOLS` remain.
    """
    names, site_of_row = np.unique(sites, return_inverse=True)
    counts = np.zeros((len(names), y.max() + 1), dtype=np.intp)
    np.add.at(counts, (site_of_row, y), 1)

    def entry(site: int) -> tuple[bool, int, int]:
        size = int(counts[site].sum())
        fewest = counts[site, list(needed) or slice(None)].min()
        return bool(size >= MIN_PATIENTS and fewest >= MIN_PER_CLASS), size, site

    # Pools too small to score sort first. Each is known by one of its sites.
    members = {site: [site] for site in range(len(names))}
    heap = sorted(map(entry, members))
    while len(heap) > MAX_POOLS or (len(heap) > 1 and not heap[0][0]):
        smaller, larger = heapq.heappop(heap)[2], heapq.heappop(heap)[2]
        counts[larger] += counts[smaller]
        members[larger] += members.pop(smaller)
        heapq.heappush(heap, entry(larger))

    pool_of_site = np.empty(len(names), dtype=np.intp)
    for pool, (_, _, site) in enumerate(sorted(heap, key=lambda item: (-item[1], item[2]))):
        pool_of_site[members[site]] = pool
    return pool_of_site[site_of_row]
