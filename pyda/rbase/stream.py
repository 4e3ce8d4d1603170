"""R's default random number generator, draw for draw, on NumPy's Mersenne Twister."""

import math
import secrets
import threading
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from pyda.errors import PydaError, match_arg
from pyda.parallel import each_block
from pyda.rbase import urns

# The first element of .Random.seed, for Mersenne-Twister with normals by inversion.
_KIND_CODES = {"Rejection": 10403, "Rounding": 403}
_LARGEST_INTEGER = 2**31 - 1
_FOR_ZERO = 0.5 / (2**32 - 1)  # R never draws 0.
_HASH_ABOVE = 10**7
_FEW = 400  # Up to here a Python loop beats array operations.
_BLOCK = 1 << 15  # Draws that stay in the cache.
# Step i of the generator s -> 69069 s + 1 that expands a seed is POWERS[i] s + OFFSETS[i].
_POWERS = np.cumprod(np.full(675, 69069), dtype=np.uint32)
_OFFSETS = np.cumsum(_POWERS, dtype=np.uint32) - _POWERS + np.uint32(1)


def _width(bits: int) -> int:
    """How many words R takes for an integer of `bits` random bits."""
    return bits // 16 + 1


def _joined(words: np.ndarray, bits: int) -> NDArray[np.int64]:
    """The last `bits` bits of the top halves of each row of words."""
    values = words[:, 0] >> 16
    for column in words.T[1:]:
        values = values << 16 | column >> 16
    return values & (1 << bits) - 1


def _accepted(fits: np.ndarray, width: int) -> tuple[np.ndarray, int]:
    """Read candidates of `width` words, skipping one more word after each that fits.

    Returns where those start, and where the next candidate would.
    """
    end = len(fits)
    if width == 1:
        # In a run of words that fit, every other one is skipped.
        places = np.arange(1, end + 1, dtype=np.int32)
        starts = np.flatnonzero((places - np.maximum.accumulate(places * ~fits)) & 1 == 1)
        return starts, end + int(end - 1 in starts[-1:])
    flags, accepted, position = fits.tolist(), [], 0
    while position < end:
        if flags[position]:
            accepted.append(position)
            position += 1
        position += width
    return np.array(accepted, np.int64), position


def _below_falling_limit(candidates: np.ndarray, limit: int) -> np.ndarray:
    """The places of the candidates below a limit that falls by one after each that is."""
    accepted = candidates <= limit - len(candidates)
    # Only a candidate close to the limit depends on how many were accepted before it.
    close = (accepted ^ (candidates < limit)).nonzero()[0]
    room = limit - candidates[close] - accepted.nonzero()[0].searchsorted(close)
    # Each verdict depends only on earlier ones, so repeating them all settles on the true ones.
    verdicts = room > 0
    while np.count_nonzero(changed := verdicts ^ (verdicts.cumsum() - verdicts < room)):
        verdicts ^= changed
    accepted[close] = verdicts
    return accepted.nonzero()[0]


class RandomStream:
    """The numbers that R draws after `set.seed(seed, sample.kind=sample_kind)`.

    Without a seed the stream starts at random. Each method takes an unbroken run of the stream,
    whatever other threads do; hold `lock` to keep several calls together.
    """

    def __init__(self, seed: int | None = None, sample_kind: str = "Rejection") -> None:
        self.lock = threading.RLock()
        self._twister = np.random.MT19937(0)
        self.sample_kind = "Rejection"
        self.seed(seed, sample_kind)

    def seed(self, seed: int | None, sample_kind: str | None = None) -> None:
        """Start again. As in R, the sample kind stays until another is named."""
        if seed is None:
            seed = secrets.randbits(31)
        if not (isinstance(seed, Real) and -(2**31) < seed < 2**31):
            raise PydaError(
                f"supplied seed is not a valid integer: {seed!r:.40}. "
                f"Give a whole number from {-_LARGEST_INTEGER} to {_LARGEST_INTEGER}."
            )
        kind = self.sample_kind if sample_kind is None else sample_kind
        kind = match_arg("sample_kind", kind, [*_KIND_CODES, "default"])
        key = (_POWERS * np.uint32(int(seed) % 2**32) + _OFFSETS)[-624:]
        self._restore(key, 624, "Rejection" if kind == "default" else kind)

    def _restore(self, key: np.ndarray, position: int, sample_kind: str) -> None:
        state: Any = {"bit_generator": "MT19937", "state": {"key": key.tolist(), "pos": position}}
        with self.lock:
            self._twister.state = state
            self.sample_kind = sample_kind

    @property
    def state(self) -> NDArray[np.int32]:
        """A copy of the state as R's `.Random.seed`: 626 integers. It can be assigned."""
        with self.lock:
            twister = self._twister.state["state"]
            header = np.array([_KIND_CODES[self.sample_kind], twister["pos"]], np.uint32)
        return np.concatenate([header, twister["key"]]).view(np.int32)

    @state.setter
    def state(self, random_seed: ArrayLike) -> None:
        words = np.asarray(random_seed)
        kinds = {code: kind for kind, code in _KIND_CODES.items()}
        if not (
            words.shape == (626,)
            and words.dtype.kind in "iu"
            and words[0] in kinds
            and 0 <= words[1] <= 624
            and words[2:].any()
        ):
            raise PydaError(
                "'.Random.seed' is not a state of R's default generator: expected 626 integers "
                'from RNGkind("Mersenne-Twister", "Inversion").'
            )
        self._restore(words[2:].astype(np.uint32), int(words[1]), kinds[words[0]])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (0,), self.state

    def __setstate__(self, state: ArrayLike) -> None:
        self.state = state

    def _words(self, count: int) -> NDArray[np.int64]:
        return self._twister.random_raw(count).view(np.int64)

    def uniform(self, count: int) -> NDArray[np.float64]:
        """`runif(count)`."""
        draws = np.empty(count)
        with self.lock:
            for start in range(0, count, _BLOCK):
                block = draws[start : start + _BLOCK]
                np.multiply(self._words(len(block)), 2.0**-32, out=block)
                np.maximum(block, _FOR_ZERO, out=block)
        return draws

    def normal(self, count: int) -> NDArray[np.float64]:
        """`rnorm(count)`: each is the quantile of two uniforms joined for precision."""
        from scipy.special import ndtri

        draws = np.empty(count)
        with self.lock:
            for start in range(0, count, _BLOCK):
                block = draws[start : start + _BLOCK]
                pairs = self.uniform(2 * len(block))
                np.multiply(np.floor(pairs[::2] * 2**27) + pairs[1::2], 2.0**-27, out=block)
        each_block(lambda part: ndtri(draws[part], out=draws[part]), count, _BLOCK, 4 * count)
        return draws

    def sample(
        self, n: int, size: int | None = None, replace: bool = False, prob: np.ndarray | None = None
    ) -> NDArray[np.int64]:
        """`sample.int(n, size, replace, prob) - 1`, for valid arguments. `prob` sums to 1."""
        size = n if size is None else size
        if size == 0:
            return np.empty(0, np.int64)
        with self.lock:
            if prob is not None and replace and urns.suits_alias(prob):
                return urns.by_alias(prob, self._cells(n, size))
            if prob is not None:
                return urns.weighted(prob, self.uniform(size), replace)
            if replace or size == 1:
                return self._below(n, size)
            if n > _HASH_ABOVE and size <= n / 2:
                return self._distinct_below(n, size)
            return urns.take_slots(n, self._below_shrinking(n, size))

    def _topped_up(self, words: np.ndarray, count: int) -> NDArray[np.int64]:
        """At least `count` words, starting with those left over."""
        return np.concatenate([words, self._words(max(count - len(words), 0))])

    def _cells(self, n: int, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of integers below `n`, each with a uniform."""
        if self.sample_kind == "Rounding":
            points = n * self.uniform(size)
            yield points.astype(np.int64), points % 1
            return
        bits = (n - 1).bit_length()
        width, words = _width(bits), np.empty(0, np.int64)
        while size:
            words = self._topped_up(words, min(size, _BLOCK) * (width + 1))
            candidates = _joined(sliding_window_view(words[:-1], width), bits)
            starts, position = _accepted(candidates < n, width)
            yield candidates.take(starts), words[width:].take(starts) * 2.0**-32
            words, size = words[position:], size - len(starts)

    def _below(self, n: int, size: int) -> NDArray[np.int64]:
        """Independent integers below `n`."""
        if self.sample_kind == "Rounding":
            if n <= _LARGEST_INTEGER:
                return (n * self.uniform(size)).astype(np.int64)
            pairs = self.uniform(2 * size)
            return (n * ((np.floor(pairs[::2] * 2**25) + pairs[1::2]) / 2**25)).astype(np.int64)
        bits, kept = math.ceil(math.log2(n)), []
        # Never more candidates than are still needed, so that the stream ends where R's does.
        while size:
            words = self._words(min(size, _BLOCK) * _width(bits))
            candidates = _joined(words.reshape(-1, _width(bits)), bits)
            kept.append(candidates.compress(candidates < n))
            size -= len(kept[-1])
        return np.concatenate(kept)

    def _distinct_below(self, n: int, size: int) -> NDArray[np.int64]:
        """From a huge population R draws with replacement and skips the repeats."""
        seen = np.empty(0, np.int64)
        while len(seen) < size:
            seen = pd.unique(np.append(seen, self._below(n, size - len(seen))))
        return seen

    def _below_shrinking(self, n: int, size: int) -> NDArray[np.int64]:
        """One integer below each of n, n - 1, n - 2, ..."""
        if self.sample_kind == "Rounding":
            return (np.arange(n, n - size, -1) * self.uniform(size)).astype(np.int64)
        stop, kept, words = n - size, [], np.empty(0, np.int64)
        while n > stop and (n > 2**15 or n - stop > _FEW):
            bits = (n - 1).bit_length()
            width, alike = _width(bits), min(n - stop, n - 2 ** (bits - 1))
            # Words that the `alike` draws of this many bits leave over go to the next ones.
            count = min(max(alike, (n - stop) // width), 32 * math.isqrt(n))
            words = self._topped_up(words, count * width)
            candidates = _joined(words[: count * width].reshape(count, width), bits)
            places = _below_falling_limit(candidates, n)[:alike]
            kept.append(candidates.take(places))
            used = places[-1] + 1 if len(places) == alike else count
            words, n = words[used * width :], n - len(places)
        last, halves = [], (words >> 16).tolist()
        while n > stop:
            for half in halves or (self._words(n - stop) >> 16).tolist():
                if (candidate := half & (1 << (n - 1).bit_length()) - 1) < n:
                    last.append(candidate)
                    n -= 1
            halves.clear()
        return np.concatenate([*kept, np.array(last, np.int64)])


_CURRENT = RandomStream()


def current_stream() -> RandomStream:
    """The stream that `set_seed` seeds and the public functions draw from."""
    return _CURRENT
