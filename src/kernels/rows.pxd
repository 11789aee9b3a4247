"""Reading X: any dtype, dense or CSR, comes out as a Row of doubles, standardized if asked."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lookahead cimport CACHE_LINE, Lookahead, aim_at, fetch_some, fetch_uneven
from kernels.shims cimport (
    Quad, check_index, load, minus, prefetch, product, quad, store, widen_bytes,
)
from kernels.vectors cimport BLOCK, clamp

ctypedef fused Number:
    double
    float
    uint8_t
    int64_t

cdef enum Kind:
    FLOAT64
    FLOAT32
    UINT8
    INT64

cdef struct Row:
    bint sparse
    const double* values
    const int32_t* columns
    Py_ssize_t size
    Lookahead* ahead  # For the loops over this row to advance, or NULL.

cdef struct Reader:
    # The caller's matrix.
    bint sparse
    Kind kind
    Py_ssize_t itemsize, n_rows, n_columns
    const char* data
    Py_ssize_t column_stride  # 0, unless X is stored by column, which only prediction reads.
    bint long_indices
    const void* indices
    const void* indptr
    # x becomes (x - center) * factor, cut off at ±reach if reach is not 0.
    const double* center
    const double* factor
    double reach
    # A sparse row gets an entry for each of these columns, as centring moves their zeros.
    const int32_t* centred
    Py_ssize_t n_centred
    # Room for one converted row.
    double* values
    int32_t* columns
    Py_ssize_t capacity
    # How many rows in advance to fetch.
    Py_ssize_t distance
    Lookahead* ahead


cdef inline Py_ssize_t index_at(const Reader* X, const void* array, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>array)[i] if X.long_indices else (<const int32_t*>array)[i]


cdef inline void convert_quad(
    const Number* x, Py_ssize_t j, const double* center, const double* factor, double* out
) noexcept nogil:
    cdef Quad values
    if Number is uint8_t:
        values = widen_bytes(x + j)
    else:
        values = quad(x[j], x[j + 1], x[j + 2], x[j + 3])
    if factor != NULL:
        values = product(minus(values, load(center + j)), load(factor + j))
    store(out + j, values)


cdef inline void convert(
    const Number* x, Py_ssize_t n, const double* center, const double* factor, double* out,
    Lookahead* ahead,
) noexcept nogil:
    cdef Py_ssize_t q, j = 0
    while j + BLOCK <= n:
        for q in range(4):
            convert_quad(x, j + 4 * q, center, factor, out)
        fetch_some(ahead)
        j += BLOCK
    for _ in range(3):
        if j + 4 > n:
            break
        convert_quad(x, j, center, factor, out)
        j += 4
    for _ in range(3):
        if j == n:
            break
        out[j] = x[j] if factor == NULL else (x[j] - center[j]) * factor[j]
        j += 1


cdef inline const double* as_doubles(
    const Reader* X, Py_ssize_t start, Py_ssize_t n, const double* factor, double* out,
    Lookahead* ahead,
) noexcept nogil:
    """`n` values from `start`: in place if they need no change, and otherwise in `out`."""
    if X.kind == FLOAT64:
        if factor == NULL:
            return <const double*>X.data + start
        convert(<const double*>X.data + start, n, X.center, factor, out, ahead)
    elif X.kind == FLOAT32:
        convert(<const float*>X.data + start, n, X.center, factor, out, ahead)
    elif X.kind == UINT8:
        convert(<const uint8_t*>X.data + start, n, X.center, factor, out, ahead)
    else:
        convert(<const int64_t*>X.data + start, n, X.center, factor, out, ahead)
    return out


cdef inline void center_sparse(const Reader* X, Row* row) noexcept nogil:
    """Merge the centred columns into the row. Writing never overtakes reading."""
    cdef Py_ssize_t p, size = 0, c = 0
    cdef int32_t column
    cdef double value
    for p in range(row.size + 1):
        column, value = X.n_columns, 0.0
        if p < row.size:
            column, value = row.columns[p], row.values[p]
        while c < X.n_centred and X.centred[c] < column:
            X.columns[size], X.values[size] = X.centred[c], -X.center[X.centred[c]]
            size, c = size + 1, c + 1
        if c < X.n_centred and X.centred[c] == column:
            value, c = value - X.center[column], c + 1
        if p < row.size:
            X.columns[size], X.values[size] = column, value
            size += 1
    row.values, row.columns, row.size = X.values, X.columns, size


cdef inline void read_sparse(const Reader* X, Py_ssize_t i, Row* row) noexcept nogil:
    cdef Py_ssize_t p, start = index_at(X, X.indptr, i)
    row.size = index_at(X, X.indptr, i + 1) - start
    check_index(row.size + X.n_centred, X.capacity + 1)
    row.values = as_doubles(X, start, row.size, NULL, X.values + X.n_centred, NULL)
    if X.long_indices:
        for p in range(row.size):
            X.columns[X.n_centred + p] = <int32_t>(<const int64_t*>X.indices)[start + p]
        row.columns = X.columns + X.n_centred
    else:
        row.columns = <const int32_t*>X.indices + start
    if X.factor != NULL:
        if X.n_centred:
            center_sparse(X, row)
        for p in range(row.size):
            X.values[p] = row.values[p] * X.factor[row.columns[p]]
        row.values = X.values


cdef inline Row read_row(Reader* X, Py_ssize_t i) noexcept nogil:
    cdef Row row
    cdef Py_ssize_t p
    check_index(i, X.n_rows)
    row.sparse = X.sparse
    if X.sparse:
        read_sparse(X, i, &row)
        row.ahead = NULL
    else:
        row.size, row.columns, row.ahead = X.n_columns, NULL, X.ahead
        row.values = as_doubles(X, i * X.n_columns, X.n_columns, X.factor, X.values, row.ahead)
    if X.reach != 0.0:
        for p in range(row.size):
            X.values[p] = clamp(row.values[p], -X.reach, X.reach)
        row.values = X.values
    return row


cdef inline void plan_lookahead(
    Reader* X, Lookahead* ahead, Py_ssize_t n_outputs, bint always_steps
) noexcept nogil:
    """Stay about 4 KB ahead, and spread a row's fetches evenly over the loops on another."""
    cdef Py_ssize_t n_loops = 1 if n_outputs == 1 else (n_outputs + 3) // 4 * 4
    X.ahead = ahead
    n_loops += always_steps * (1 + (n_outputs == 1)) + (X.kind != FLOAT64 or X.factor != NULL)
    X.ahead.pace = min((BLOCK * X.itemsize + n_loops - 1) // n_loops, <Py_ssize_t>CACHE_LINE)
    X.ahead.next = X.ahead.last = X.data
    X.distance = 8 if X.sparse else max(1, min(4096 // (X.n_columns * X.itemsize), 24))


cdef inline void prefetch_rows(Reader* X, Py_ssize_t i, Py_ssize_t count) noexcept nogil:
    """For consecutive dense rows. Past the end, a prefetch is harmless."""
    aim_at(X.ahead, X.data + i * X.n_columns * X.itemsize, count * X.n_columns * X.itemsize)


cdef inline void prefetch_row(Reader* X, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start, last, index_size = 8 if X.long_indices else 4
    cdef const char* indices = <const char*>X.indices
    if X.sparse:
        start, last = index_at(X, X.indptr, i), index_at(X, X.indptr, i + 1) - 1
        fetch_uneven(indices + start * index_size, indices + last * index_size)
        fetch_uneven(X.data + start * X.itemsize, X.data + last * X.itemsize)
    else:
        prefetch_rows(X, i, 1)


cdef inline Row read_in_turn(Reader* X, Py_ssize_t i) noexcept nogil:
    """`read_row`, for a loop over all rows as given."""
    if not X.sparse:
        prefetch_rows(X, i + X.distance, 1)
    return read_row(X, i)


cdef inline void prefetch_row_bounds(const Reader* X, Py_ssize_t i) noexcept nogil:
    prefetch(<const char*>X.indptr + i * (8 if X.long_indices else 4))
