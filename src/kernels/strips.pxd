"""The scores of a dense block, a strip of columns at a time, which stays in the cache."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lanes cimport Vector, get, put, splat, transpose, width
from kernels.products cimport Span, Table, add_scores
from kernels.rows cimport FLOAT32, FLOAT64, UINT8, Number, Reader
from kernels.shims cimport Doubles, Floats, prefetch
from kernels.staging cimport BLOCK, STRIP, Block, fetch_coming
from kernels.vectors cimport STRIDE, fill

cdef enum:
    TILE = 8  # Outputs whose weights in a strip stay in the cache too.


cdef inline Vector convert(Vector like, const Number* x) noexcept nogil:
    cdef Vector result
    cdef Py_ssize_t j
    for j in range(width(&like)):
        if Number is uint8_t:
            put(&result, j, <int32_t>x[j])
        else:
            put(&result, j, x[j])
    return result


cdef inline void copy_strip(
    const Reader* X, Block* block, const Number* data, Py_ssize_t first, Py_ssize_t n_columns,
    Vector* target,
) noexcept nogil:
    cdef Vector[BLOCK] square
    cdef (const Number*)[BLOCK] x
    cdef Py_ssize_t i, v, j = 0, n = width(target), step = X.column_stride or 1
    for i in range(BLOCK):
        x[i] = data + first * step + block.rows[i] * (1 if X.column_stride else X.n_columns)
    while j + n <= n_columns and not X.column_stride:
        for v in range(BLOCK // n):
            for i in range(n):
                target[(j + i) * (BLOCK // n) + v] = convert(target[0], x[v * n + i] + j)
            for i in range(n):  # Only a loop this plain leaves the square in registers.
                square[i] = target[(j + i) * (BLOCK // n) + v]
            transpose(square)
            for i in range(n):
                target[(j + i) * (BLOCK // n) + v] = square[i]
        j += n
        if j % BLOCK == 0:
            fetch_coming(X, block)
    while j < n_columns and X.column_stride and block.size == BLOCK == 1 + x[BLOCK - 1] - x[0]:
        prefetch(x[0] + j * step + 2 * BLOCK)
        prefetch(x[0] + j * step + 2 * BLOCK + BLOCK // 2)
        for v in range(BLOCK // n):
            target[j * (BLOCK // n) + v] = convert(target[0], x[0] + j * step + v * n)
        j += 1
    for j in range(j, n_columns):
        for i in range(BLOCK):
            put(target, j * BLOCK + i, x[i][j * step])


cdef inline void add_strip(
    const Reader* X, Block* block, const Table* table, Py_ssize_t first, Py_ssize_t n_columns,
    Py_ssize_t n_sums, Vector* sums,
) noexcept nogil:
    """Column j goes to sum j % n_sums. Each sum has a line per output."""
    cdef Vector* strip = <Vector*>block.by_column
    cdef Table tile = table[0]
    cdef Vector weight
    cdef Py_ssize_t j, q, k = 0, n = width(sums)
    if X.kind == FLOAT64:
        copy_strip(X, block, <const double*>X.data, first, n_columns, strip)
    elif X.kind == FLOAT32:
        copy_strip(X, block, <const float*>X.data, first, n_columns, strip)
    elif X.kind == UINT8:
        copy_strip(X, block, <const uint8_t*>X.data, first, n_columns, strip)
    else:
        copy_strip(X, block, <const int64_t*>X.data, first, n_columns, strip)
    if table.n_outputs == 1:  # Its sixteen sums are too short for a loop each.
        for j in range(n_columns):
            weight = splat(sums[0], get(<Vector*>table.weights, first + j))
            for q in range(BLOCK // n):
                sums[(j & (n_sums - 1)) * (BLOCK // n) + q] += weight * strip[j * (BLOCK // n) + q]
        return
    while k < table.n_outputs:
        tile.weights = <char*>table.weights + (k * table.stride + first) * (sizeof(Vector) // n)
        tile.n_outputs = min(table.n_outputs - k, <Py_ssize_t>TILE)
        for q in range(n_sums):
            add_scores(
                X, block, &tile, Span(q, n_columns, n_sums),
                sums + (q * table.n_outputs + k) * (BLOCK // n),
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
    const Reader* X, Block* block, const Table* table, Doubles* z
) noexcept nogil:
    """In the order of `dot_four`, or for one output in that of `dot`. z has room for their sums."""
    cdef Py_ssize_t k, v, size, first = 0, d = table.n_columns, per_block = BLOCK // width(z)
    cdef Py_ssize_t n_sums = 1 if d < STRIDE else STRIDE if table.n_outputs == 1 else 4
    cdef Py_ssize_t stop = d if d < STRIDE else d // 4 * 4
    fill(<double*>z, n_sums * table.n_outputs * BLOCK, 0.0)
    while first < d:
        size = min(stop - first, <Py_ssize_t>STRIP)
        add_strip(X, block, table, first, size, n_sums, z)
        first += size
        if first == stop and n_sums > 1:
            join_sums(z, table.n_outputs * per_block, table.n_outputs == 1)
            n_sums, stop = 1, d
    for k in range(table.n_outputs):
        for v in range(per_block):
            z[k * per_block + v] += splat(z[0], (<double*>table.bias)[k])


cdef inline void estimate_block(
    const Reader* X, Block* block, const Table* table, Floats* z, Floats* norms
) noexcept nogil:
    """The same scores in single precision, and each row's squared norm."""
    cdef const Floats* strip = <Floats*>block.by_column
    cdef Floats[4] squares
    cdef Floats x
    cdef Py_ssize_t k, j, v, size, first = 0, per_block = BLOCK // width(z)
    for v in range(per_block):
        norms[v] = splat(z[0], 0.0)
        for k in range(table.n_outputs):
            z[k * per_block + v] = splat(z[0], (<float*>table.bias)[k])
    while first < table.n_columns:
        size = min(table.n_columns - first, <Py_ssize_t>STRIP)
        add_strip(X, block, table, first, size, 1, z)
        for v in range(per_block):
            for k in range(4):
                squares[k] = splat(z[0], 0.0)
            for j in range((size + 3) // 4):  # A few stale columns only make it larger.
                for k in range(4):
                    x = strip[(4 * j + k) * per_block + v]
                    squares[k] += x * x
            norms[v] += (squares[0] + squares[1]) + (squares[2] + squares[3])
        first += size
