"""The two products of a sparse block, in O(non-zeros)."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lanes cimport Vector, get, put, splat, width
from kernels.products cimport Table
from kernels.rows cimport (
    FLOAT32, FLOAT64, UINT8, Number, Reader, Row, at_most, column_of, index_at, locate_row,
    prefetch_row,
)
from kernels.shims cimport Floats, prefetch
from kernels.staging cimport BLOCK, Block, Entry, read_whitened, transpose_rows, within_range


cdef inline void list_stored(const Reader* X, Block* block, const Number* data) noexcept nogil:
    """The rows' raw entries, each row's followed by room for the centred columns."""
    cdef Entry* entry = block.entries
    cdef Py_ssize_t r, p, j, size, start = 0
    for r in range(BLOCK):
        prefetch_row(<Reader*>X, block.coming[r])
        size = locate_row(X, block.rows[r], &start) if r < block.size else 0
        for p in range(start, start + size):
            j = at_most(index_at(X, X.indices, p), X.n_slots - 1)
            prefetch(X.slots + j if X.slots != NULL else <const int32_t*>(block.center + 2 * j))
            entry[p - start] = Entry(<int32_t>j, <int32_t>r, data[p])
        entry += size
        for p in range(X.n_centred):
            entry[p] = Entry(0, <int32_t>r, 0.0)
        entry += X.n_centred
        block.ends[r + 1] = entry - block.entries


cdef inline void standardize_entries(const Reader* X, Block* block) noexcept nogil:
    """In loops over the whole block, whose lookups can all be under way at once."""
    cdef Entry* entries = block.entries
    cdef const double* scales = block.center
    cdef Py_ssize_t r, p, j, n_entries = block.ends[BLOCK]
    for p in range(n_entries if X.slots != NULL else 0):
        entries[p].column = X.slots[entries[p].column]
        prefetch(scales + 2 * entries[p].column)
    for r in range(BLOCK if X.n_centred else 0):
        for p in range(block.ends[r + 1] - X.n_centred, block.ends[r + 1]):
            entries[p].column = <int32_t>X.n_columns  # A spare column, until its turn comes.
    for p in range(n_entries):
        j = entries[p].column
        entries[p].value = (entries[p].value - scales[2 * j]) * scales[2 * j + 1]
        if X.n_centred:
            block.present[j] |= 1 << entries[p].row
    for p in range(X.n_centred):
        j = X.centred[p]
        for r in range(BLOCK):
            entries[block.ends[r + 1] - X.n_centred + p] = Entry(
                <int32_t>j, <int32_t>r, -scales[2 * j] * scales[2 * j + 1] * (
                    ~block.present[j] >> r & 1
                )
            )
        block.present[j] = 0


cdef inline void list_whitened(Reader* X, Block* block) noexcept nogil:
    cdef Py_ssize_t r, p
    cdef Row row
    for r in range(BLOCK):
        row = read_whitened(X, block, r)
        for p in range(row.size):
            block.entries[block.ends[r] + p] = Entry(
                <int32_t>column_of(&row, p), <int32_t>r, row.values[p]
            )
        block.ends[r + 1] = block.ends[r] + row.size


cdef inline void score_entries(
    Reader* X, Block* block, const Table* table, Vector* z
) noexcept nogil:
    """List the block's entries, find its norms, and add its products to z."""
    cdef const Vector* w = <const Vector*>table.weights
    cdef double[BLOCK] scores, norms
    cdef double value, same, score = 0.0, norm = 0.0
    cdef Py_ssize_t p, r, last = 0
    if block.whitening.size:
        list_whitened(X, block)
    else:
        if X.kind == FLOAT64:
            list_stored(X, block, <const double*>X.data)
        elif X.kind == FLOAT32:
            list_stored(X, block, <const float*>X.data)
        elif X.kind == UINT8:
            list_stored(X, block, <const uint8_t*>X.data)
        else:
            list_stored(X, block, <const int64_t*>X.data)
        standardize_entries(X, block)
    for r in range(BLOCK):
        scores[r] = norms[r] = 0.0
    # Sums that restart at each row, since a loop per row would end in a misprediction.
    for p in range(block.ends[BLOCK]):
        block.entries[p].value = value = within_range(w, block.entries[p].value)
        r = block.entries[p].row
        same, last = r == last, r
        if Vector is Floats:
            norms[r] = norm = same * norm + value * value
        if table.n_outputs == 1:
            scores[r] = score = same * score + get(w, block.entries[p].column) * value
        else:
            prefetch(w + block.entries[p].column * (table.stride // width(w)))
            prefetch(w + (block.entries[p].column + 1) * (table.stride // width(w)) - 1)
    for r in range(BLOCK):
        put(<Vector*>block.norms, r, norms[r])
        put(z, r, get(z, r) + scores[r])
    if table.n_outputs > 1:
        score_lines(X, block, table, z)


cdef inline void score_lines(
    const Reader* X, Block* block, const Table* table, Vector* z
) noexcept nogil:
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
    transpose_rows(X, block, table.n_outputs, unused)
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
