"""The scores of a dense block, a strip of columns at a time so that it stays in the nearest cache."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lanes cimport put, splat, transpose, width
from kernels.products cimport Span, Table, add_scores
from kernels.rows cimport FLOAT32, FLOAT64, UINT8, Number, Reader
from kernels.shims cimport Doubles, prefetch
from kernels.staging cimport BLOCK, Block, fetch_coming
from kernels.vectors cimport STRIDE, fill

cdef enum:
    STRIP = 128
    TILE = 8  # Outputs whose weights in a strip stay in that cache too.


cdef inline void transpose_strip(
    const Reader* X, Block* block, const Number* data, Py_ssize_t n_columns
) noexcept nogil:
    cdef Doubles* target = <Doubles*>block.by_column
    cdef Doubles[BLOCK] square
    cdef Py_ssize_t i, v, lane, j = 0, n = width(target)
    while j + n <= n_columns:
        for v in range(BLOCK // n):
            for i in range(n):
                square[i] = widen(data + block.rows[v * n + i] * X.n_columns + j)
            transpose(square)
            for i in range(n):
                target[(j + i) * (BLOCK // n) + v] = square[i]
        j += n
        if j % BLOCK == 0:
            fetch_coming(X, block)
    for j in range(j, n_columns):
        for lane in range(BLOCK):
            put(target, j * BLOCK + lane, data[block.rows[lane] * X.n_columns + j])


cdef inline Doubles widen(const Number* x) noexcept nogil:
    cdef Doubles result
    cdef Py_ssize_t j
    for j in range(width(&result)):
        if Number is uint8_t:
            put(&result, j, <int32_t>x[j])
        else:
            put(&result, j, x[j])
    return result


cdef inline void copy_strip(
    const Reader* X, Block* block, const Number* data, Py_ssize_t first, Py_ssize_t n_columns
) noexcept nogil:
    cdef Doubles* target = <Doubles*>block.by_column
    cdef Py_ssize_t v, j, n = width(target)
    cdef const Number* x
    if not X.column_stride:
        transpose_strip(X, block, data + first, n_columns)
        return
    for j in range(n_columns):
        x = data + (first + j) * X.column_stride + block.rows[0]
        prefetch(x + 2 * BLOCK)
        prefetch(x + 2 * BLOCK + BLOCK // 2)
        if block.size == BLOCK:
            for v in range(BLOCK // n):
                target[j * (BLOCK // n) + v] = widen(x + v * n)
        else:
            for v in range(BLOCK):
                put(target, j * BLOCK + v, x[min(v, block.size - 1)])


cdef inline void stage_strip(
    const Reader* X, Block* block, Py_ssize_t first, Py_ssize_t n_columns
) noexcept nogil:
    """Some columns of consecutive rows, as they are, from the start of `by_column` on."""
    if X.kind == FLOAT64:
        copy_strip(X, block, <const double*>X.data, first, n_columns)
    elif X.kind == FLOAT32:
        copy_strip(X, block, <const float*>X.data, first, n_columns)
    elif X.kind == UINT8:
        copy_strip(X, block, <const uint8_t*>X.data, first, n_columns)
    else:
        copy_strip(X, block, <const int64_t*>X.data, first, n_columns)


cdef inline void add_strip(
    const Reader* X, Block* block, const Table* table, Py_ssize_t first, Py_ssize_t n_columns,
    Py_ssize_t n_sums, double* sums,
) noexcept nogil:
    """Column j goes to sum j % n_sums. Each sum has a line per output."""
    cdef Table tile = table[0]
    cdef Py_ssize_t q, k = 0
    stage_strip(X, block, first, n_columns)
    while k < table.n_outputs:
        tile.weights = <double*>table.weights + k * table.stride + first
        tile.n_outputs = min(table.n_outputs - k, <Py_ssize_t>TILE)
        for q in range(n_sums):
            add_scores(
                X, block, &tile, Span(q, n_columns, n_sums),
                <Doubles*>(sums + (q * table.n_outputs + k) * BLOCK),
            )
        k += TILE


cdef inline void join_sums(Doubles* s, Py_ssize_t n, bint one_output) noexcept nogil:
    """Into the first of them. Each is n vectors long."""
    cdef Py_ssize_t i
    if one_output:
        for i in range(4 * n):
            s[i] = (s[i] + s[4 * n + i]) + (s[8 * n + i] + s[12 * n + i])
        for i in range(n):
            s[i] = (s[i] + s[2 * n + i]) + (s[n + i] + s[3 * n + i])
    else:
        for i in range(n):
            s[i] = ((s[i] + s[n + i]) + s[2 * n + i]) + s[3 * n + i]


cdef inline void multiply_block(
    const Reader* X, Block* block, const Table* table, double* sums
) noexcept nogil:
    """In the order of `dot_four`, or for one output in that of `dot`. The scores end in `sums`."""
    cdef Doubles* z = <Doubles*>sums
    cdef Py_ssize_t k, v, size, first = 0, d = table.n_columns, per_block = BLOCK // width(z)
    cdef Py_ssize_t n_sums = 1 if d < STRIDE else STRIDE if table.n_outputs == 1 else 4
    cdef Py_ssize_t stop = d if d < STRIDE else d // 4 * 4
    fill(sums, n_sums * table.n_outputs * BLOCK, 0.0)
    while first < d:
        size = min(stop - first, <Py_ssize_t>STRIP)
        add_strip(X, block, table, first, size, n_sums, sums)
        first += size
        if first == stop and n_sums > 1:
            join_sums(z, table.n_outputs * per_block, table.n_outputs == 1)
            n_sums, stop = 1, d
    for k in range(table.n_outputs):
        for v in range(per_block):
            z[k * per_block + v] += splat(z[0], (<double*>table.bias)[k])
