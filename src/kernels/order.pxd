"""numpy's shuffle, draw for draw, with the draws made in blocks ahead of the swaps."""

from libc.stdint cimport int32_t, uint32_t
from numpy.random cimport bitgen_t

from kernels.shims cimport check_index, prefetch

cdef enum:
    DRAWS = 128


cdef inline Py_ssize_t shuffle_down(
    int32_t* order, Py_ssize_t last, Py_ssize_t until, bitgen_t* bits
) noexcept nogil:
    """Fisher-Yates from position `last` to about `until`. Returns the position to go on from."""
    cdef uint32_t[DRAWS] picks
    cdef uint32_t pick, mask = 0x7fffffff
    cdef Py_ssize_t p, kept
    while last > until:
        while mask >> 1 >= last:
            mask >>= 1
        kept = 0
        # No more draws than are sure to be used, and all under one mask.
        for _ in range(min(<Py_ssize_t>DRAWS, last - (mask >> 1))):
            pick = bits.next_uint32(bits.state) & mask
            picks[kept] = pick
            prefetch(order + min(pick, last))
            # A draw out of range is overwritten: a branch here would be a coin toss.
            kept += pick <= last - kept
        for p in range(kept):
            check_index(picks[p], last - p + 1)
            order[last - p], order[picks[p]] = order[picks[p]], order[last - p]
        last -= kept
    return last
