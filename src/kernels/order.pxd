"""The order of the rows: numpy's shuffle, draw for draw, and a stratified one built on it."""

from libc.stdint cimport int32_t, uint32_t
from numpy.random cimport bitgen_t

from kernels.shims cimport check_index, prefetch
from kernels.staging cimport BLOCK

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


cdef inline Py_ssize_t run_length(Py_ssize_t n_rows) noexcept nogil:
    """Consecutive rows are quicker to read, but a table needs many runs to be well mixed."""
    return max(1, min(n_rows // (BLOCK * 512), 32))


cdef inline Py_ssize_t runs_per_stratum(Py_ssize_t n_rows) noexcept nogil:
    return (n_rows - 1) // (BLOCK * run_length(n_rows)) + 1


cdef inline void stratify(
    int32_t* order, Py_ssize_t n_rows, int32_t* runs, bitgen_t* bits
) noexcept nogil:
    """Each block takes a row from every sixteenth of the table, so a sorted one is balanced too."""
    cdef Py_ssize_t length = run_length(n_rows), n_runs = runs_per_stratum(n_rows)
    cdef Py_ssize_t turn, i, lane, run, last, filled = 0
    cdef int32_t[BLOCK] starts
    for turn in range(n_runs):
        runs[turn] = <int32_t>turn
    shuffle_down(runs, n_runs - 1, 0, bits)
    for turn in range(n_runs):
        last = 0
        for lane in range(BLOCK):
            run = turn + lane * n_runs // BLOCK
            starts[lane] = <int32_t>(
                (lane * n_runs + runs[run if run < n_runs else run - n_runs]) * length
            )
            last = max(last, starts[lane] + length)
        if last <= n_rows:  # As below, but in vectors.
            for i in range(length):
                for lane in range(BLOCK):
                    order[filled + i * BLOCK + lane] = <int32_t>(starts[lane] + i)
            filled += length * BLOCK
            continue
        for i in range(length):
            for lane in range(BLOCK):
                order[filled] = <int32_t>(starts[lane] + i)
                filled += starts[lane] + i < n_rows
