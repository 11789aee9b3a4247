"""Scores for X stored column by column, as tables are, without transposing it.

The terms are added in the order of `dot` and `dot_four`, so the layout never changes a score.
"""

from libc.stdint cimport int16_t

from kernels.predict cimport report
from kernels.rows cimport Reader, as_doubles
from kernels.vectors cimport BLOCK, axpy, fill
from kernels.weights cimport Weights, line_start

cdef struct Tile:
    # `size` consecutive rows, with a sum for each output and row at [output * size + row].
    Py_ssize_t start, size, n_sums


cdef inline Py_ssize_t tile_rows(const Weights* w) noexcept nogil:
    return max(64, 2048 // w.n_outputs // BLOCK * BLOCK)


cdef inline Py_ssize_t room_for_tiles(const Weights* w) noexcept nogil:
    return ((BLOCK * w.n_outputs + 1) * tile_rows(w) + w.n_outputs) * sizeof(double)


cdef inline void add_column(
    const Reader* X, const Weights* w, const Tile* tile, Py_ssize_t j, double* sums
) noexcept nogil:
    cdef Py_ssize_t k, start = j * X.column_stride + tile.start
    cdef const double* x = as_doubles(X, start, tile.size, NULL, X.values, NULL)
    for k in range(w.n_outputs):
        axpy(sums + k * tile.size, x, tile.size, w.stored[line_start(w, k) + j], NULL)


cdef inline void join_lanes(double* s, Py_ssize_t n, Py_ssize_t n_lanes) noexcept nogil:
    """Add lanes of n sums each into the first."""
    cdef Py_ssize_t i
    if n_lanes == 4:
        for i in range(n):
            s[i] = ((s[i] + s[n + i]) + s[2 * n + i]) + s[3 * n + i]
        return
    for i in range(4 * n):
        s[i] = (s[i] + s[4 * n + i]) + (s[8 * n + i] + s[12 * n + i])
    for i in range(n):
        s[i] = (s[i] + s[2 * n + i]) + (s[n + i] + s[3 * n + i])


cdef inline void multiply_tile(
    const Reader* X, const Weights* w, const Tile* tile, double* sums
) noexcept nogil:
    cdef Py_ssize_t lane, j, n_lanes = BLOCK if w.n_outputs == 1 else 4
    cdef Py_ssize_t in_lanes = w.n_columns // 4 * 4 if w.n_columns >= BLOCK else 0
    for lane in range(n_lanes if in_lanes else 1):
        fill(sums + lane * tile.n_sums, tile.n_sums, 0.0)
        j = lane
        while j < in_lanes:
            add_column(X, w, tile, j, sums + lane * tile.n_sums)
            j += n_lanes
    if in_lanes:
        join_lanes(sums, tile.n_sums, n_lanes)
    for j in range(in_lanes, w.n_columns):
        add_column(X, w, tile, j, sums)


cdef inline bint score_columns(
    Reader* X, const Weights* w, double* room, double* scores, int16_t* labels
) noexcept nogil:
    cdef double* sums = room + tile_rows(w)
    cdef double* z = sums + BLOCK * w.n_outputs * tile_rows(w)
    cdef Tile tile = Tile(0, 0, 0)
    cdef Py_ssize_t i, k
    cdef bint finite = True
    X.values = room
    while tile.start < X.n_rows:
        tile.size = min(tile_rows(w), X.n_rows - tile.start)
        tile.n_sums = tile.size * w.n_outputs
        multiply_tile(X, w, &tile, sums)
        for i in range(tile.size):
            for k in range(w.n_outputs):
                z[k] = sums[k * tile.size + i]
            finite &= report(w, z, tile.start + i, scores, labels)
        tile.start += tile.size
    return finite
