"""How near the counting kernel comes to what one core can do: `python benchmarks/kernel.py`.

The limit is a bare loop of AND and popcount, on as many bitmaps as the kernel goes through for each
parent, and on only two, which stay in the nearest cache.
"""

import numba
import numpy as np

from sdql.index import kernels
from sdql.index.intrinsics import popcount
from timing import best_seconds, print_table

N_WORDS, N_CELLS, N_PARENTS, BLOCK = 16_384, 100, 256, 512


@numba.njit
def bare(block: np.ndarray, n_rounds: int) -> int:
    total = 0
    for step in range(n_rounds):
        first, other = block[0], block[step % len(block)]
        for word in range(len(first)):
            total += popcount(first[word] & other[word])
    return total


def main() -> None:
    random = np.random.default_rng(0)
    bitmaps, many = (kernels.empty_bitmaps(N_CELLS, n_words) for n_words in (N_WORDS, BLOCK))
    for words in (bitmaps, many):
        words[:] = random.integers(0, 2**63, words.shape, np.uint64)
    parents, firsts = random.integers(0, N_CELLS, (N_PARENTS, 2)), np.ones(N_PARENTS, np.int64)
    bounds = np.array([0, 13 * N_WORDS, 64 * N_WORDS])
    counts = np.zeros((N_PARENTS, N_CELLS, 2), np.int64)
    n_words = N_PARENTS * N_CELLS * N_WORDS
    loops = {
        "the kernel": lambda: kernels.count(bitmaps, bounds, (0, N_WORDS), parents, firsts, counts),
        "a bare loop, on 100 bitmaps": lambda: bare(many, n_words // BLOCK),
        "a bare loop, on two": lambda: bare(many[:2], n_words // BLOCK),
    }
    rates = ((name, n_words / best_seconds(loop, patience=5) / 1e9) for name, loop in loops.items())
    print_table("One thread", ["Loop", "Billion words a second"], rates)


if __name__ == "__main__":
    main()
