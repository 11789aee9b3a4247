"""The two products of a dense block: rows times weights, and errors times rows."""

from kernels.lanes cimport Vector, get, splat, width
from kernels.rows cimport Reader
from kernels.staging cimport BLOCK, STRIP, Block, fetch_coming

cdef enum:
    SUMS = 8  # The sums that stay in registers. AVX-512 has room for twice as many.

cdef struct Table:
    # A line per output, or for sparse rows and many outputs a line per column.
    void* weights
    void* bias
    Py_ssize_t n_outputs, n_columns, stride

cdef struct Span:
    # range(start, stop, step)
    Py_ssize_t start, stop, step


cdef inline void score_tile(
    const Reader* X, Block* block, const Table* table, Span columns, Py_ssize_t first,
    int n_outputs, Vector* z,
) noexcept nogil:
    cdef Vector[2 * SUMS] sums
    cdef const Vector* x
    cdef const Vector* w = <const Vector*>table.weights
    cdef Py_ssize_t j, k, v, start = 0, per_block = BLOCK // width(z)
    cdef Py_ssize_t n_vectors = min(per_block, (SUMS << (sizeof(Vector) == 64)) // n_outputs)
    while start < per_block:
        for k in range(n_outputs):
            for v in range(n_vectors):
                sums[k * n_vectors + v] = z[(first + k) * per_block + start + v]
        j = columns.start
        while j < columns.stop:
            x = <const Vector*>block.by_column + j * per_block + start
            for k in range(n_outputs):
                for v in range(n_vectors):
                    sums[k * n_vectors + v] += (
                        splat(z[0], get(w, (first + k) * table.stride + j)) * x[v]
                    )
            j += columns.step
        for k in range(n_outputs):
            for v in range(n_vectors):
                z[(first + k) * per_block + start + v] = sums[k * n_vectors + v]
        start += n_vectors
    fetch_coming(X, block)


cdef inline void add_scores(
    const Reader* X, Block* block, const Table* table, Span columns, Vector* z
) noexcept nogil:
    """Add weight·x to z for each of these columns, from left to right."""
    cdef Py_ssize_t first = 0
    while first + 8 <= table.n_outputs:
        score_tile(X, block, table, columns, first, 8, z)
        first += 8
    if table.n_outputs & 4:
        score_tile(X, block, table, columns, first, 4, z)
        first += 4
    if table.n_outputs & 2:
        score_tile(X, block, table, columns, first, 2, z)
        first += 2
    if table.n_outputs & 1:
        score_tile(X, block, table, columns, first, 1, z)


cdef inline void add_to_strip(
    const Reader* X, Block* block, const Table* table, const Vector* errors, Py_ssize_t start,
    int n_vectors, bint skips,
) noexcept nogil:
    cdef Vector[SUMS] sums
    cdef int[BLOCK + 1] rows
    cdef Vector* w
    cdef const Vector* x
    cdef Vector error
    cdef Py_ssize_t k, i, r, v, n_rows = BLOCK, n = width(errors)
    for k in range(table.n_outputs):
        if skips:
            n_rows = 0
            for r in range(BLOCK):
                rows[n_rows] = <int>r
                n_rows += get(errors, k * BLOCK + r) != 0.0
            if n_rows == 0:
                continue
        w = <Vector*>table.weights + k * (table.stride // n) + start
        for v in range(n_vectors):
            sums[v] = w[v]
        for i in range(n_rows):
            r = rows[i] if skips else i
            error = splat(errors[0], get(errors, k * BLOCK + r))
            x = <const Vector*>block.by_row + r * (block.padded // n) + start
            for v in range(n_vectors):
                sums[v] += error * x[v]
        for v in range(n_vectors):
            w[v] = sums[v]
        if n_vectors > 2:
            fetch_coming(X, block)


cdef inline void add_rows(
    const Reader* X, Block* block, const Table* table, const Vector* errors, bint mostly_zero
) noexcept nogil:
    """weights += errors @ rows, a strip of columns at a time so that the rows stay in the cache."""
    cdef Py_ssize_t start = 0, n_vectors = (table.n_columns + width(errors) - 1) // width(errors)
    while start + SUMS <= n_vectors:
        if mostly_zero:
            add_to_strip(X, block, table, errors, start, SUMS, True)
        else:
            add_to_strip(X, block, table, errors, start, SUMS, False)
        start += SUMS
    if n_vectors & 4:
        add_to_strip(X, block, table, errors, start, 4, False)
        start += 4
    if n_vectors & 2:
        add_to_strip(X, block, table, errors, start, 2, False)
        start += 2
    if n_vectors & 1:
        add_to_strip(X, block, table, errors, start, 1, False)


cdef inline Py_ssize_t count_fetches(const Table* table, bint learns) noexcept nogil:
    """About how often the work on one block calls `fetch_coming`."""
    cdef Py_ssize_t d = table.n_columns
    cdef Py_ssize_t n_tiles = (table.n_outputs + 7) // 8 * ((d + STRIP - 1) // STRIP)
    return d // BLOCK + n_tiles + learns * table.n_outputs * ((d + 79) // 128)
