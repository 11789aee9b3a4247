"""Reading X: any dtype, dense or CSR, comes out as a Row of doubles, standardized if asked."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from kernels.lookahead cimport CACHE_LINE, Lookahead, aim_at, fetch_some, fetch_uneven
from kernels.shims cimport (
    Quad, check_index, load, minus, prefetch, product, quad, store, widen_bytes,
)
from kernels.vectors cimport STRIDE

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
    uint32_t last_column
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
    Py_ssize_t n_stored
    # NULL, or for each of the matrix's columns its place among the `n_columns` that are in use.
    const int32_t* slots
    Py_ssize_t n_slots
    # x becomes (x - center) * factor.
    const double* center
    const double* factor
    # A sparse row gets an entry for each of these columns, as centring moves their zeros.
    const int32_t* centred
    Py_ssize_t n_centred
    # Room for one converted row.
    double* values
    int32_t* columns
    Py_ssize_t longest  # The most values that a row stores.
    # How many rows in advance to fetch.
    Py_ssize_t distance
    Lookahead* ahead


cdef inline Py_ssize_t index_at(const Reader* X, const void* array, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>array)[i] if X.long_indices else (<const int32_t*>array)[i]


cdef inline Py_ssize_t at_most(Py_ssize_t index, Py_ssize_t limit) noexcept nogil:
    """Sparse indices were checked, but another thread may since have changed them."""
    return <Py_ssize_t>min(<uint64_t>index, <uint64_t>limit)


cdef inline Py_ssize_t column_of(const Row* row, Py_ssize_t p) noexcept nogil:
    return min(<uint32_t>row.columns[p], row.last_column)


cdef inline Py_ssize_t stored_column(const Reader* X, Py_ssize_t position) noexcept nogil:
    """Where in the weights the value at this position of a sparse X belongs."""
    if X.slots != NULL:
        return X.slots[at_most(index_at(X, X.indices, position), X.n_slots - 1)]
    return at_most(index_at(X, X.indices, position), X.n_columns - 1)


cdef inline Py_ssize_t locate_row(const Reader* X, Py_ssize_t i, Py_ssize_t* start) noexcept nogil:
    """Find where a sparse row starts, and return its size."""
    start[0] = at_most(index_at(X, X.indptr, i), X.n_stored)
    return at_most(index_at(X, X.indptr, i + 1) - start[0], min(X.longest, X.n_stored - start[0]))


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
    while j + STRIDE <= n:
        for q in range(4):
            convert_quad(x, j + 4 * q, center, factor, out)
        fetch_some(ahead)
        j += STRIDE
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
        column, value = <int32_t>X.n_columns, 0.0
        if p < row.size:
            column, value = <int32_t>column_of(row, p), row.values[p]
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
    cdef Py_ssize_t p, start = 0
    row.size, row.last_column = locate_row(X, i, &start), <uint32_t>(X.n_columns - 1)
    row.values = as_doubles(X, start, row.size, NULL, X.values + X.n_centred, NULL)
    if X.long_indices or X.slots != NULL:
        for p in range(row.size):
            X.columns[X.n_centred + p] = <int32_t>stored_column(X, start + p)
        row.columns = X.columns + X.n_centred
    else:
        row.columns = <const int32_t*>X.indices + start
    if X.factor != NULL:
        if X.n_centred:
            center_sparse(X, row)
        for p in range(row.size):
            X.values[p] = row.values[p] * X.factor[column_of(row, p)]
        row.values = X.values


cdef inline Row read_row(Reader* X, Py_ssize_t i) noexcept nogil:
    cdef Row row
    check_index(i, X.n_rows)
    row.sparse = X.sparse
    if X.sparse:
        read_sparse(X, i, &row)
        row.ahead = NULL
    else:
        row.size, row.columns, row.ahead = X.n_columns, NULL, X.ahead
        row.values = as_doubles(X, i * X.n_columns, X.n_columns, X.factor, X.values, row.ahead)
    return row


cdef inline void plan_lookahead(
    Reader* X, Lookahead* ahead, Py_ssize_t n_outputs, bint always_steps
) noexcept nogil:
    """Stay about 4 KB ahead, and spread a row's fetches evenly over the loops on another."""
    cdef Py_ssize_t n_loops = 1 if n_outputs == 1 else (n_outputs + 3) // 4 * 4
    X.ahead = ahead
    n_loops += always_steps * (1 + (n_outputs == 1)) + (X.kind != FLOAT64 or X.factor != NULL)
    X.ahead.pace = min((STRIDE * X.itemsize + n_loops - 1) // n_loops, <Py_ssize_t>CACHE_LINE)
    X.ahead.next = X.ahead.last = X.data
    X.distance = 8 if X.sparse else max(1, min(4096 // (X.n_columns * X.itemsize), 24))


cdef inline void prefetch_row(Reader* X, Py_ssize_t i) noexcept nogil:
    """A dense row may lie past the end, where a prefetch is harmless."""
    cdef Py_ssize_t start = 0, last, index_size = 8 if X.long_indices else 4
    cdef const char* indices = <const char*>X.indices
    if X.sparse:
        last = locate_row(X, i, &start) - 1
        last += start
        fetch_uneven(indices + start * index_size, indices + last * index_size)
        fetch_uneven(X.data + start * X.itemsize, X.data + last * X.itemsize)
    else:
        aim_at(X.ahead, X.data + i * X.n_columns * X.itemsize, X.n_columns * X.itemsize)


cdef inline Row read_in_turn(Reader* X, Py_ssize_t i) noexcept nogil:
    """`read_row`, for a loop over all rows as given."""
    if not X.sparse:
        prefetch_row(X, i + X.distance)
    return read_row(X, i)


cdef inline void prefetch_row_bounds(const Reader* X, Py_ssize_t i) noexcept nogil:
    prefetch(<const char*>X.indptr + i * (8 if X.long_indices else 4))
