"""The two products of a sparse block, in O(non-zeros)."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lanes cimport Vector, get, put, splat, width
from kernels.products cimport Table
from kernels.rows cimport (
    FLOAT32, FLOAT64, UINT8, Number, Reader, Row, column_of, locate_row, prefetch_row,
    stored_column,
)
from kernels.shims cimport prefetch
from kernels.staging cimport BLOCK, Block, Entry, read_whitened, transpose_rows, within_range

cdef struct Cursor:
    Entry* next
    int32_t row
    double score, norm


cdef inline void append(
    Cursor* cursor, const Table* table, const Vector* w, Py_ssize_t column, double value
) noexcept nogil:
    value = within_range(w, value)
    cursor.next[0] = Entry(<int32_t>column, cursor.row, value)
    cursor.next += 1
    cursor.norm += value * value
    if table.n_outputs == 1:
        cursor.score += get(w, column) * value
    else:
        prefetch(w + column * (table.stride // width(w)))


cdef inline void append_stored(
    const Reader* X, Block* block, const Number* data, const Table* table, const Vector* w,
    Cursor* cursor,
) noexcept nogil:
    cdef Py_ssize_t p, j, start = 0, size = locate_row(X, block.rows[cursor.row], &start)
    for p in range(start, start + size):
        j = stored_column(X, p)
        block.absent[j] = False
        append(cursor, table, w, j, (data[p] - block.center[j]) * block.factor[j])
    for p in range(X.n_centred):
        j = X.centred[p]
        append(cursor, table, w, j, -block.center[j] * block.factor[j] * block.absent[j])
        block.absent[j] = True


cdef inline void score_entries(Reader* X, Block* block, const Table* table, Vector* z
                               ) noexcept nogil:
    """List the block's entries, find its norms, and add its products to z."""
    cdef const Vector* w = <const Vector*>table.weights
    cdef Cursor cursor
    cdef Py_ssize_t p
    cdef int32_t r
    cdef Row row
    cursor.next = block.entries
    for r in range(BLOCK):
        prefetch_row(X, block.coming[r])
        cursor.row, cursor.score, cursor.norm = r, 0.0, 0.0
        if r >= block.size:
            pass
        elif block.whitening.size:
            row = read_whitened(X, block, r)
            for p in range(row.size):
                append(&cursor, table, w, column_of(&row, p), row.values[p])
        elif X.kind == FLOAT64:
            append_stored(X, block, <const double*>X.data, table, w, &cursor)
        elif X.kind == FLOAT32:
            append_stored(X, block, <const float*>X.data, table, w, &cursor)
        elif X.kind == UINT8:
            append_stored(X, block, <const uint8_t*>X.data, table, w, &cursor)
        else:
            append_stored(X, block, <const int64_t*>X.data, table, w, &cursor)
        block.ends[r + 1] = cursor.next - block.entries
        put(<Vector*>block.norms, r, cursor.norm)
        put(z, r, get(z, r) + cursor.score)
    if table.n_outputs > 1:
        score_lines(block, table, z)


cdef inline void score_lines(Block* block, const Table* table, Vector* z) noexcept nogil:
    """A column's weights lie side by side, so here the lanes are classes and not rows."""
    cdef const Vector* w = <const Vector*>table.weights
    cdef Vector* by_row = <Vector*>block.by_row
    cdef Vector[BLOCK] unused
    cdef Vector total
    cdef Py_ssize_t r, p, v, n_vectors = table.stride // width(z)
    for r in range(BLOCK):
        for v in range((table.n_outputs + width(z) - 1) // width(z)):
            total = splat(z[0], 0.0)
            for p in range(block.ends[r], block.ends[r + 1]):
                total += (
                    splat(total, block.entries[p].value)
                    * w[block.entries[p].column * n_vectors + v]
                )
            by_row[r * n_vectors + v] = total
    transpose_rows(by_row, table.stride, table.n_outputs, <Vector*>block.by_column, unused)
    for v in range(table.n_outputs * (BLOCK // width(z))):
        z[v] += (<Vector*>block.by_column)[v]


cdef inline void add_entries(Block* block, const Table* table, const Vector* errors
                             ) noexcept nogil:
    """weights += errors @ rows"""
    cdef Vector* w = <Vector*>table.weights
    cdef Vector* by_row = <Vector*>block.by_row
    cdef Vector error
    cdef Entry entry
    cdef Py_ssize_t r, p, k, v, n_vectors = table.stride // width(errors)
    if table.n_outputs == 1:
        for p in range(block.ends[BLOCK]):
            entry = block.entries[p]
            put(w, entry.column, get(w, entry.column) + get(errors, entry.row) * entry.value)
        return
    for r in range(block.size):
        if get(<Vector*>block.due, r) == 0.0:
            continue
        for k in range(table.n_outputs):
            put(by_row, k, get(errors, k * BLOCK + r))
        for v in range((table.n_outputs + width(errors) - 1) // width(errors)):
            error = by_row[v]
            for p in range(block.ends[r], block.ends[r + 1]):
                w[block.entries[p].column * n_vectors + v] += (
                    splat(error, block.entries[p].value) * error
                )
