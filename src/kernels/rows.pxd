"""Reading X: any dtype, dense or CSR, comes out as a Row of doubles, standardized if asked."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.shims cimport check_index, prefetch
from kernels.vectors cimport clamp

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

cdef enum:
    CACHE_LINE = 64

cdef struct Row:
    bint sparse
    const double* values
    const int32_t* columns
    Py_ssize_t size

cdef struct Reader:
    # The caller's matrix.
    bint sparse
    Kind kind
    Py_ssize_t itemsize, n_rows, n_columns
    const char* data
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


cdef inline Py_ssize_t index_at(const Reader* X, const void* array, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>array)[i] if X.long_indices else (<const int32_t*>array)[i]


cdef inline void convert_numbers(
    const Number* x, Py_ssize_t n, const double* center, const double* factor, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    if factor == NULL:
        for j in range(n):
            out[j] = x[j]
    else:
        for j in range(n):
            out[j] = (x[j] - center[j]) * factor[j]


cdef inline const double* as_doubles(
    const Reader* X, Py_ssize_t start, Py_ssize_t n, const double* factor, double* out
) noexcept nogil:
    """`n` values from `start`: in place if they need no change, and otherwise in `out`."""
    if X.kind == FLOAT64:
        if factor == NULL:
            return <const double*>X.data + start
        convert_numbers(<const double*>X.data + start, n, X.center, factor, out)
    elif X.kind == FLOAT32:
        convert_numbers(<const float*>X.data + start, n, X.center, factor, out)
    elif X.kind == UINT8:
        convert_numbers(<const uint8_t*>X.data + start, n, X.center, factor, out)
    else:
        convert_numbers(<const int64_t*>X.data + start, n, X.center, factor, out)
    return out


cdef inline void add_centred_zeros(const Reader* X, Row* row) noexcept nogil:
    """Merge the centred columns into the row. Writing never overtakes reading."""
    cdef Py_ssize_t p, size = 0, c = 0
    cdef int32_t column
    for p in range(row.size + 1):
        column = row.columns[p] if p < row.size else X.n_columns
        while c < X.n_centred and X.centred[c] <= column:
            X.columns[size], X.values[size] = X.centred[c], 0.0
            size += X.centred[c] < column
            c += 1
        if p < row.size:
            X.columns[size], X.values[size] = column, row.values[p]
            size += 1
    row.values, row.columns, row.size = X.values, X.columns, size


cdef inline void read_sparse(const Reader* X, Py_ssize_t i, Row* row) noexcept nogil:
    cdef Py_ssize_t p, start = index_at(X, X.indptr, i)
    row.size = index_at(X, X.indptr, i + 1) - start
    check_index(row.size + X.n_centred, X.capacity + 1)
    row.values = as_doubles(X, start, row.size, NULL, X.values + X.n_centred)
    if X.long_indices:
        for p in range(row.size):
            X.columns[X.n_centred + p] = <int32_t>(<const int64_t*>X.indices)[start + p]
        row.columns = X.columns + X.n_centred
    else:
        row.columns = <const int32_t*>X.indices + start
    if X.n_centred:
        add_centred_zeros(X, row)
    if X.factor != NULL:
        for p in range(row.size):
            X.values[p] = (row.values[p] - X.center[row.columns[p]]) * X.factor[row.columns[p]]
        row.values = X.values


cdef inline Row read_row(const Reader* X, Py_ssize_t i) noexcept nogil:
    cdef Row row
    cdef Py_ssize_t p
    check_index(i, X.n_rows)
    row.sparse = X.sparse
    if X.sparse:
        read_sparse(X, i, &row)
    else:
        row.size, row.columns = X.n_columns, NULL
        row.values = as_doubles(X, i * X.n_columns, X.n_columns, X.factor, X.values)
    if X.reach != 0.0:
        for p in range(row.size):
            X.values[p] = clamp(row.values[p], -X.reach, X.reach)
        row.values = X.values
    return row


cdef inline void prefetch_bytes(const char* start, Py_ssize_t size) noexcept nogil:
    cdef const char* last = start + size - 1
    while start < last:
        prefetch(start)
        start += CACHE_LINE
    prefetch(last)


cdef inline void prefetch_row(const Reader* X, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start, size, index_size = 8 if X.long_indices else 4
    if X.sparse:
        start = index_at(X, X.indptr, i)
        size = index_at(X, X.indptr, i + 1) - start
        prefetch_bytes(<const char*>X.indices + start * index_size, size * index_size)
    else:
        start, size = i * X.n_columns, X.n_columns
    prefetch_bytes(X.data + start * X.itemsize, size * X.itemsize)


cdef inline void prefetch_row_bounds(const Reader* X, Py_ssize_t i) noexcept nogil:
    prefetch(<const char*>X.indptr + i * (8 if X.long_indices else 4))
