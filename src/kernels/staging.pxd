"""Sixteen rows at a time: standardized, and laid out for vectors that hold a lane per row."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lanes cimport Vector, any_lane, put, transpose, width
from kernels.lookahead cimport CACHE_LINE
from kernels.rows cimport FLOAT32, FLOAT64, UINT8, Number, Reader, Row, read_row
from kernels.shims cimport Floats, check_index, prefetch
from kernels.vectors cimport axpy, clamp, fill

cdef enum:
    BLOCK = 16
    STRIP = 128  # Columns that stay in the nearest cache between staging and scoring.
    PIECE = 256  # The bytes of a coming row that are fetched together.

cdef struct Whitening:
    # The standardized values in these centred columns are multiplied by a square matrix.
    const int32_t* columns
    const double* matrix
    double* room
    Py_ssize_t size

cdef struct Entry:
    int32_t column, row
    double value

cdef struct Block:
    # Which rows it holds, and which come next. A short block repeats its first row.
    Py_ssize_t size
    Py_ssize_t[BLOCK] rows
    Py_ssize_t[BLOCK] coming
    # A number per row.
    void* labels
    void* weights
    void* norms
    void* due
    # A number per output and row.
    void* scores
    void* errors
    void* costs
    # Sparse rows, and where each ends.
    Entry* entries
    Py_ssize_t[BLOCK + 1] ends
    double* held  # From place 1 on, a sparse row's values in the centred columns.
    # Dense rows, twice: row by row with `padded` numbers each, and column by column. Sparse rows
    # keep their scores and errors here, in the same two ways.
    void* by_row
    void* by_column
    Py_ssize_t padded
    # Each padded to that length, the factor with zeros. For sparse rows, a centred column has
    # minus its place in `held` for a factor, so that each value takes one look-up.
    const double* center
    const double* factor
    Whitening whitening
    # The coming rows lie `distance` positions ahead. Each chance to fetch earns `pace` bytes.
    Py_ssize_t distance, fetched, offset, credit, pace


cdef inline void fetch_coming(const Reader* X, Block* block) noexcept nogil:
    """A few more cache lines of the coming rows. All at once, they would stall the arithmetic."""
    cdef Py_ssize_t i, row_bytes = X.n_columns * X.itemsize
    cdef const char* start
    block.credit += block.pace
    while block.credit >= PIECE and block.fetched < BLOCK:
        start = X.data + block.coming[block.fetched] * row_bytes + block.offset
        for i in range(PIECE // CACHE_LINE):
            prefetch(start + min(i * CACHE_LINE, row_bytes - 1 - block.offset))
        block.credit, block.offset = block.credit - PIECE, block.offset + PIECE
        if block.offset >= row_bytes + CACHE_LINE - 1:
            block.fetched, block.offset = block.fetched + 1, 0


cdef inline void expect_rows(const Reader* X, Block* block) noexcept nogil:
    """Start on the coming rows. Short ones are asked for at once, and others a piece at a time."""
    cdef Py_ssize_t r, row_bytes = X.n_columns * X.itemsize
    block.fetched = 0 if block.pace else BLOCK
    block.offset = block.credit = 0
    if block.pace or X.sparse or X.column_stride:
        return
    for r in range(BLOCK):
        prefetch(X.data + block.coming[r] * row_bytes)
    for r in range(BLOCK if row_bytes > CACHE_LINE else 0):
        prefetch(X.data + block.coming[r] * row_bytes + row_bytes // 2)
        prefetch(X.data + block.coming[r] * row_bytes + block.padded * X.itemsize - 1)


cdef inline void fetch_rest(const Reader* X, Block* block) noexcept nogil:
    while block.fetched < BLOCK:
        fetch_coming(X, block)


cdef inline Vector standardize(
    Vector like, const Number* x, const double* center, const double* factor
) noexcept nogil:
    """In double precision, so that a large offset such as a timestamp's is taken off exactly."""
    cdef Vector result
    cdef Py_ssize_t j
    for j in range(width(&like)):
        if Number is uint8_t:
            put(&result, j, (<int32_t>x[j] - center[j]) * factor[j])
        else:
            put(&result, j, (x[j] - center[j]) * factor[j])
    return result


cdef inline void put_residuals(const Block* block, const Number* x, Vector* row) noexcept nogil:
    """As `whiten`, but only for the columns that it changes, whose diagonal is not 1."""
    cdef const Whitening* whitening = &block.whitening
    cdef Py_ssize_t i, j, column, n = whitening.size
    cdef double total, value
    for j in range(n):
        if whitening.matrix[j * n + j] != 1.0:
            total = 0.0
            for i in range(j + 1):
                column = whitening.columns[i]
                value = (x[column] - block.center[column]) * block.factor[column]
                total += value * whitening.matrix[i * n + j]
            put(row, whitening.columns[j], total)


cdef inline void copy_rows(
    const Reader* X, Block* block, const Number* data, Py_ssize_t first, Py_ssize_t n_columns,
    Vector* by_row,
) noexcept nogil:
    """The padding is read from the next row, and multiplied by zero."""
    cdef Py_ssize_t r, v, n = width(by_row), per_row = block.padded // n
    cdef const double* center = block.center + first
    cdef const double* factor = block.factor + first
    cdef (const Number*)[BLOCK] x
    cdef Vector like = by_row[0]
    for r in range(BLOCK):
        check_index(block.rows[r] * X.n_columns + block.padded - 1, X.n_rows * X.n_columns)
        x[r] = data + block.rows[r] * X.n_columns + first
    for r in range(BLOCK):  # Apart, as short rows are done after this.
        by_row[r * per_row] = standardize(like, x[r], center, factor)
    for r in range(BLOCK if n_columns > n else 0):
        for v in range(1, (n_columns + n - 1) // n):
            by_row[r * per_row + v] = standardize(
                like, x[r] + v * n, center + v * n, factor + v * n
            )
    for r in range(BLOCK if block.whitening.size else 0):
        put_residuals(block, x[r], by_row + r * per_row)


cdef inline void whiten(const Whitening* whitening, Reader* X, Row* row) noexcept nogil:
    """A standardized row lies in `X.values`, and holds every centred column."""
    cdef Py_ssize_t i, p, n = whitening.size
    cdef int32_t* places = <int32_t*>(whitening.room + n)
    fill(whitening.room, n, 0.0)
    p = 0
    for i in range(n):
        while row.sparse and p < row.size - 1 and row.columns[p] != whitening.columns[i]:
            p += 1
        places[i] = <int32_t>p if row.sparse else whitening.columns[i]
        axpy(whitening.room, whitening.matrix + i * n, n, row.values[places[i]], NULL)
    for i in range(n):
        X.values[places[i]] = whitening.room[i]


cdef inline Row read_whitened(Reader* X, const Block* block, Py_ssize_t r) noexcept nogil:
    cdef Row row = read_row(X, block.rows[r])
    if block.whitening.size:
        whiten(&block.whitening, X, &row)
    return row


cdef inline double within_range(const Vector* like, double value) noexcept nogil:
    """Single precision must be able to square it. NaN and infinity come out as NaN."""
    if Vector is Floats:
        return clamp(value, -1e12, 1e12) + (value - value)
    else:
        return value


cdef inline void copy_rows_carefully(Reader* X, Block* block, Vector* by_row) noexcept nogil:
    cdef Py_ssize_t r, j
    cdef Row row
    for r in range(BLOCK):
        row = read_whitened(X, block, r)
        for j in range(row.size):
            put(by_row, r * block.padded + j, within_range(by_row, row.values[j]))
        for j in range(row.size, block.padded):
            put(by_row, r * block.padded + j, 0.0)


cdef inline void transpose_rows(
    const Reader* X, Block* block, const Vector* source, Py_ssize_t n_columns, Vector* norms
) noexcept nogil:
    """From a line per row to a line per column, adding to each row's squared norm."""
    cdef Vector* target = <Vector*>block.by_column
    cdef Vector[BLOCK] square
    cdef Vector total
    cdef Py_ssize_t i, j, v, n = width(source), per_row = block.padded // n
    for v in range(BLOCK // n):
        total, j = norms[v], 0
        while j < n_columns:
            for i in range(n):
                square[i] = source[(v * n + i) * per_row + j // n]
            transpose(square)
            for i in range(n):
                target[(j + i) * (BLOCK // n) + v] = square[i]
                total += square[i] * square[i]
            j += n
            if v == 0 and j % BLOCK == 0:
                fetch_coming(X, block)
        norms[v] = total


cdef inline bint all_finite(const Vector* values) noexcept nogil:
    cdef Vector zero = values[0] - values[0]
    cdef Py_ssize_t v
    for v in range(1, BLOCK // width(values)):
        zero += values[v] - values[v]
    return not any_lane(zero)


cdef inline bint has_padding(const Reader* X, const Block* block) noexcept nogil:
    """Can each row be read on to a whole number of vectors?"""
    cdef Py_ssize_t r, last = 0
    for r in range(BLOCK):
        last = max(last, block.rows[r])
    return last * X.n_columns + block.padded <= X.n_rows * X.n_columns


cdef inline void stage_rows(
    Reader* X, Block* block, Py_ssize_t first, Py_ssize_t n_columns, bint quick, Vector* norms
) noexcept nogil:
    """Fill both copies of these columns, and add to the norms. `by_column` starts at `first`.

    Only a quick block without whitening can be staged a part at a time.
    """
    cdef Vector* by_row = <Vector*>block.by_row + first // width(norms)
    if not quick:
        copy_rows_carefully(X, block, by_row)
    elif X.kind == FLOAT64:
        copy_rows(X, block, <const double*>X.data, first, n_columns, by_row)
    elif X.kind == FLOAT32:
        copy_rows(X, block, <const float*>X.data, first, n_columns, by_row)
    elif X.kind == UINT8:
        copy_rows(X, block, <const uint8_t*>X.data, first, n_columns, by_row)
    else:
        copy_rows(X, block, <const int64_t*>X.data, first, n_columns, by_row)
    transpose_rows(X, block, by_row, n_columns, norms)
