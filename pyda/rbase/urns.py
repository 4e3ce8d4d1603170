"""Which items a run of random numbers picks, by the schemes that R's sample() uses."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_FEW = 300  # Up to here a Python loop beats array operations.
_SPARSE = 100  # So does it when the pool has this many items for each that is taken.
_ALIAS_ABOVE = 200


def take_slots(n: int, slots: np.ndarray) -> NDArray[np.int64]:
    """The items taken from a pool 0..n-1, when the last item moves into each emptied slot."""
    size = len(slots)
    if size <= max(_FEW, n // _SPARSE) or n >= 2**31:
        moved: dict[int, int] = {}
        items = []
        for last, slot in zip(range(n - 1, -1, -1), slots.tolist(), strict=False):
            items.append(moved.get(slot, slot))
            moved[slot] = moved.get(last, last)
        return np.array(items, np.int64)
    from scipy.linalg.lapack import dlaswp

    # Read from its end, the pool undergoes a run of row swaps, as in LAPACK's pivoting.
    pool = np.arange(n - 1, -1, -1, dtype=np.float64)[:, None]
    return dlaswp(pool, n - 1 - slots, overwrite_a=True)[:size, 0].astype(np.int64)


def weighted(prob: np.ndarray, uniforms: np.ndarray, replace: bool) -> NDArray[np.int64]:
    """One item for each uniform, with chances `prob`."""
    order = _likeliest_first(prob)[: np.count_nonzero(prob)]
    if replace or len(uniforms) == 1:
        bounds = np.cumsum(prob[order])[:-1]
        if len(bounds) < 30 and len(uniforms) > _FEW:
            # Counting beats a search whose branches cannot be predicted.
            return order.take((uniforms > bounds[:, None]).sum(axis=0, dtype=np.uint8))
        return order[np.searchsorted(bounds, uniforms)]
    return order[_without_replacement(prob[order], uniforms)]


def _likeliest_first(prob: np.ndarray) -> NDArray[np.int64]:
    """Positions by falling probability. Ties fall as a heapsort leaves them, as they do in R."""
    order = np.argsort(-prob)
    if np.diff(prob[order[: np.count_nonzero(prob)]]).all():
        return order
    keys, heap = prob.tolist(), list(range(len(prob)))

    def sift(item: int, hole: int, end: int) -> None:
        while (child := 2 * hole + 1) < end:
            if child + 1 < end and keys[heap[child + 1]] < keys[heap[child]]:
                child += 1
            if keys[item] <= keys[heap[child]]:
                break
            heap[hole], hole = heap[child], child
        heap[hole] = item

    for hole in reversed(range(len(heap) // 2)):
        sift(heap[hole], hole, len(heap))
    for end in reversed(range(1, len(heap))):
        item, heap[end] = heap[end], heap[0]
        sift(item, 0, end)
    return np.array(heap)


def _without_replacement(prob: np.ndarray, uniforms: np.ndarray) -> list[int]:
    """Invert the cumulative mass that is left, in a tree of sums: log n steps for each draw."""
    leaves = 1 << (len(prob) - 1).bit_length()
    layers = [np.concatenate([prob, np.zeros(leaves - len(prob))])]
    while len(layers[-1]) > 1:
        layers.append(layers[-1][::2] + layers[-1][1::2])
    mass = np.concatenate([[0.0], *reversed(layers)]).tolist()
    picks = []
    for uniform in uniforms.tolist():
        target, node = uniform * mass[1], 1
        while node < leaves:
            node *= 2
            if mass[node + 1] and (target > mass[node] or not mass[node]):
                target -= mass[node]
                node += 1
        picks.append(node - leaves)
        mass[node] = 0.0
        while node := node // 2:
            mass[node] = mass[2 * node] + mass[2 * node + 1]
    return picks


def suits_alias(prob: np.ndarray) -> bool:
    """Whether there are enough likely items for R to turn to Walker's method."""
    return bool(np.count_nonzero(len(prob) * prob > 0.1) > _ALIAS_ABOVE)


def by_alias(prob: np.ndarray, draws: Iterable[tuple[np.ndarray, np.ndarray]]) -> NDArray[np.int64]:
    """Walker's method: n equal cells, each shared by its own item and at most one other.

    `draws` are blocks of cells, and of the uniforms that choose within them.
    """
    n = len(prob)
    scaled = prob * n
    queue = np.flatnonzero(scaled < 1).tolist()
    donors = np.flatnonzero(scaled >= 1).tolist()
    share, alias = scaled.tolist(), list(range(n))
    for cell in queue:
        if not donors:
            break
        alias[cell] = donor = donors[-1]
        share[donor] += share[cell] - 1
        if share[donor] < 1:
            queue.append(donors.pop())
    shares, owners = np.array(share), np.column_stack([np.arange(n), alias])
    return np.concatenate(
        [owners.take(2 * cells + (uniforms >= shares.take(cells))) for cells, uniforms in draws]
    )
