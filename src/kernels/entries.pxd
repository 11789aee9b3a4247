"""The two products of a sparse block, in O(non-zeros)."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from kernels.lanes cimport Vector, add_at, get, put, splat, width
from kernels.products cimport Table
from kernels.rows cimport (
    FLOAT32, FLOAT64, UINT8, Number, Reader, Row, column_of, locate_row, prefetch_row,
    stored_column,
)
from kernels.shims cimport prefetch
from kernels.staging cimport BLOCK, Block, Entry, read_whitened, transpose_rows, within_range

cdef struct Listing:
    Entry* next
    Py_ssize_t row
    double score, norm


cdef inline void list_entry(
    Listing* listing, const Table* table, const Vector* w, Py_ssize_t j, double value
) noexcept nogil:
    """A lone output is scored on the way."""
    listing.next[0] = Entry(<int32_t>j, <int32_t>listing.row, value)
    listing.next += 1
    listing.norm += value * value
    if table.n_outputs == 1:
        listing.score += get(w, j) * value
    else:
        prefetch(w + j * (table.stride // width(w)))
        prefetch(w + (j + 1) * (table.stride // width(w)) - 1)


cdef inline void list_stored(
    const Reader* X, const Block* block, const Number* data, Listing* listing, const Table* table,
    const Vector* w,
) noexcept nogil:
    cdef const double* factor = block.factor
    cdef double scale
    cdef double* held = block.held
    cdef Py_ssize_t p, j, start = 0, size = locate_row(X, block.rows[listing.row], &start)
    for p in range(start, start + size):
        j = stored_column(X, p)
        scale = factor[j]
        if X.n_centred:
            held[-<Py_ssize_t>min(scale, 0.0)], scale = data[p], max(scale, 0.0)
        list_entry(listing, table, w, j, data[p] * scale)
    # Centring moves zeros too, so every row has these entries.
    for p in range(X.n_centred):
        j = X.centred[p]
        list_entry(listing, table, w, j, (held[1 + p] - X.center[j]) * X.factor[j])
        held[1 + p] = 0.0


cdef inline void list_carefully(
    Reader* X, const Block* block, Listing* listing, const Table* table, const Vector* w
) noexcept nogil:
    cdef Row row = read_whitened(X, block, listing.row)
    cdef Py_ssize_t p
    for p in range(row.size):
        list_entry(listing, table, w, column_of(&row, p), within_range(w, row.values[p]))


cdef inline void score_entries(
    Reader* X, Block* block, const Table* table, Vector* z
) noexcept nogil:
    """List the block's entries, find its norms, and add its products to z."""
    cdef const Vector* w = <const Vector*>table.weights
    cdef Listing listing
    cdef Py_ssize_t r
    for r in range(BLOCK):
        prefetch_row(X, block.coming[r])
        listing = Listing(block.entries + block.ends[r], r, 0.0, 0.0)
        if r < block.size and not block.whitening.size:
            if X.kind == FLOAT64:
                list_stored(X, block, <const double*>X.data, &listing, table, w)
            elif X.kind == FLOAT32:
                list_stored(X, block, <const float*>X.data, &listing, table, w)
            elif X.kind == UINT8:
                list_stored(X, block, <const uint8_t*>X.data, &listing, table, w)
            else:
                list_stored(X, block, <const int64_t*>X.data, &listing, table, w)
        if r < block.size and (block.whitening.size or not listing.norm < 1e24):
            listing = Listing(block.entries + block.ends[r], r, 0.0, 0.0)
            list_carefully(X, block, &listing, table, w)
        block.ends[r + 1] = listing.next - block.entries
        put(<Vector*>block.norms, r, listing.norm)
        put(z, r, get(z, r) + listing.score)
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
    for v in range(BLOCK // width(z)):
        unused[v] = splat(z[0], 0.0)
    for r in range(BLOCK):
        for v in range((table.n_outputs + width(z) - 1) // width(z)):
            total = splat(z[0], 0.0)
            for p in range(block.ends[r], block.ends[r + 1]):
                total += (
                    splat(total, block.entries[p].value)
                    * w[block.entries[p].column * n_vectors + v]
                )
            by_row[r * n_vectors + v] = total
    transpose_rows(X, block, by_row, table.n_outputs, unused)
    for v in range(table.n_outputs * (BLOCK // width(z))):
        z[v] += (<Vector*>block.by_column)[v]


cdef inline void add_entries(
    Block* block, const Table* table, const Vector* errors, bint mostly_zero
) noexcept nogil:
    """weights += errors @ rows"""
    cdef Vector* w = <Vector*>table.weights
    cdef Vector* by_row = <Vector*>block.by_row
    cdef Vector error
    cdef const Entry* entries = block.entries
    cdef Py_ssize_t r, p, k, v, n_vectors = table.stride // width(errors)
    if table.n_outputs == 1 and not mostly_zero:  # A loop per row would end in a misprediction.
        for p in range(block.ends[BLOCK]):
            add_at(w, entries[p].column, get(errors, entries[p].row) * entries[p].value)
        return
    for r in range(block.size):
        if get(<Vector*>block.due, r) == 0.0:
            continue
        if table.n_outputs == 1:
            for p in range(block.ends[r], block.ends[r + 1]):
                add_at(w, entries[p].column, get(errors, r) * entries[p].value)
            continue
        for k in range(table.n_outputs):
            put(by_row, k, get(errors, k * BLOCK + r))
        for v in range((table.n_outputs + width(errors) - 1) // width(errors)):
            error = by_row[v]
            for p in range(block.ends[r], block.ends[r + 1]):
                w[entries[p].column * n_vectors + v] += splat(error, entries[p].value) * error
