"""The scores of a dense block for a lone output, which does not repay transposing long rows."""

from libc.stdint cimport int64_t, uint8_t

from kernels.lanes cimport Vector, splat, transpose, width
from kernels.products cimport Table
from kernels.rows cimport FLOAT32, FLOAT64, UINT8, Number, Reader
from kernels.shims cimport prefetch
from kernels.staging cimport BLOCK, Block, standardize


cdef inline void multiply_rows(
    const Reader* X, Block* block, const Number* data, const Vector* w, Vector* sums
) noexcept nogil:
    """Stage each row, and leave sixteen partial sums of its score, and then of its norm."""
    cdef Vector* row = <Vector*>block.by_row
    cdef Vector[BLOCK] score, norm
    cdef Vector value
    cdef const double* center = block.center
    cdef const double* factor = block.factor
    cdef const Number* x
    cdef const Number* coming
    cdef Py_ssize_t r, j, v, at, n = width(w), per_block = BLOCK // n, padded = block.padded
    for r in range(BLOCK):
        x, coming = data + block.rows[r] * X.n_columns, data + block.coming[r] * X.n_columns
        for v in range(per_block):
            score[v] = norm[v] = splat(w[0], 0.0)
        for j in range(padded // BLOCK):
            prefetch(coming + j * BLOCK)
            if sizeof(Number) == 8:
                prefetch(coming + j * BLOCK + BLOCK // 2)
            for v in range(per_block):
                at = j * per_block + v
                row[at] = value = standardize(w[0], x + at * n, center + at * n, factor + at * n)
                score[v] += value * w[at]
                norm[v] += value * value
        prefetch(coming + X.n_columns - 1)
        for v in range(per_block):
            sums[r * per_block + v], sums[(BLOCK + r) * per_block + v] = score[v], norm[v]
        row += padded // n
    block.fetched = BLOCK


cdef inline void add_partial_sums(const Vector* sums, Vector* totals) noexcept nogil:
    cdef Vector[BLOCK] square
    cdef Py_ssize_t i, v, part, n = width(sums), per_block = BLOCK // n
    for v in range(per_block):
        for part in range(per_block):
            for i in range(n):
                square[i] = sums[(v * n + i) * per_block + part]
            transpose(square)
            for i in range(n):
                totals[v] += square[i]


cdef inline void score_lone_output(
    const Reader* X, Block* block, const Table* table, Vector* z
) noexcept nogil:
    """Stage the rows, and add to their norms and to z."""
    cdef const Vector* w = <const Vector*>table.weights
    cdef Vector* sums = <Vector*>block.by_column
    if X.kind == FLOAT64:
        multiply_rows(X, block, <const double*>X.data, w, sums)
    elif X.kind == FLOAT32:
        multiply_rows(X, block, <const float*>X.data, w, sums)
    elif X.kind == UINT8:
        multiply_rows(X, block, <const uint8_t*>X.data, w, sums)
    else:
        multiply_rows(X, block, <const int64_t*>X.data, w, sums)
    add_partial_sums(sums, z)
    add_partial_sums(sums + BLOCK * (BLOCK // width(z)), <Vector*>block.norms)
