"""Scores and classes from published weights.

Rows one by one and rows in blocks add their terms in the same order, so neither the layout of X
nor its length changes a score.
"""

from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY, isfinite, sqrt
from libc.stdint cimport int16_t

from kernels.lanes cimport Vector, get, if_less, larger, smaller, splat, width
from kernels.lookahead cimport Lookahead
from kernels.products cimport Table
from kernels.rows cimport Reader, Row, plan_lookahead, read_in_turn
from kernels.shims cimport Doubles, Floats
from kernels.staging cimport BLOCK, Block, all_finite, expect_rows, fetch_rest
from kernels.strips cimport estimate_block, multiply_block
from kernels.vectors cimport first_highest
from kernels.weights cimport Weights, multiply

cdef enum:
    IN_DOUBT = -1


cdef inline int16_t choose_class(const double* z, Py_ssize_t n_outputs) noexcept nogil:
    return z[0] >= 0.0 if n_outputs == 1 else <int16_t>first_highest(z, n_outputs)


cdef inline bint score_rows(
    Reader* X, const Weights* w, double* room, double* scores, int16_t* labels
) noexcept nogil:
    """Fill `scores`, or `labels` if that is NULL. False if a score is not finite."""
    cdef Py_ssize_t i, k
    cdef bint finite = True
    cdef double lone = 0.0
    cdef double* z = &lone if w.n_outputs == 1 else room
    cdef double* target
    cdef Row row
    cdef Lookahead ahead
    plan_lookahead(X, &ahead, w.n_outputs, False)
    for i in range(X.n_rows):
        row = read_in_turn(X, i)
        multiply(w, w.stored, 0.0, &row, z)
        target = z if scores == NULL else scores + i * w.n_outputs
        for k in range(w.n_outputs):
            target[k] = z[k] + w.bias[k]
        if scores == NULL:
            labels[i] = choose_class(z, w.n_outputs)
        finite &= isfinite(target[0]) != 0
    return finite


cdef inline void choose_classes(
    const Vector* z, Py_ssize_t n_outputs, Vector* chosen, Vector* leads
) noexcept nogil:
    """`choose_class` for the rows of a block, and how far each winner is ahead."""
    cdef Py_ssize_t k, v, per_block = BLOCK // width(z)
    cdef Vector top, second, score, zero = splat(z[0], 0.0)
    for v in range(per_block):
        top, second = z[v], splat(zero, -INFINITY)
        chosen[v] = if_less(top, zero, zero, splat(top, n_outputs == 1))
        for k in range(1, n_outputs):
            score = z[k * per_block + v]
            chosen[v] = if_less(top, score, splat(top, k), chosen[v])
            top, second = larger(top, score), larger(second, smaller(top, score))
        leads[v] = top - second


cdef inline Py_ssize_t next_block(
    const Reader* X, Block* block, Py_ssize_t start, const int16_t* screened
) noexcept nogil:
    """Take the next rows, or if they were `screened` those in doubt. Returns where to go on."""
    cdef Py_ssize_t r, size = min(<Py_ssize_t>BLOCK, X.n_rows - start), stop = start + size
    for r in range(BLOCK):
        block.rows[r] = start + min(r, size - 1)
        block.coming[r] = start + BLOCK + block.distance + r
    if screened != NULL:
        size, stop = 0, start
        while size < BLOCK and stop < X.n_rows:
            block.rows[size] = stop
            size, stop = size + (screened[stop] == IN_DOUBT), stop + 1
    block.size = size
    expect_rows(X, block)
    return stop


cdef inline void screen_blocks(
    Reader* X, Block* block, const Table* table, Floats* z, double size, double bias_size,
    int16_t* labels,
) noexcept nogil:
    """Choose in single precision each class that its rounding cannot have changed.

    No output's weights have a norm above `size`, so ‖x‖·size bounds the terms of every score.
    """
    cdef Floats* norms = <Floats*>block.norms
    cdef Floats* leads = <Floats*>block.due
    cdef Floats* chosen = <Floats*>block.labels
    cdef double terms, rounding = 1.1 * (X.n_columns + 4) * FLT_EPSILON  # Of two scores.
    cdef Py_ssize_t r, start = 0
    while start < X.n_rows:
        start = next_block(X, block, start, NULL)
        estimate_block(X, block, table, z, norms)
        fetch_rest(X, block)
        choose_classes(z, table.n_outputs, chosen, leads)
        for r in range(block.size):
            # The small numbers cover underflow.
            terms = sqrt(get(norms, r) + 1e-26) * (size + 1e-13) + bias_size
            labels[block.rows[r]] = (
                <int16_t>get(chosen, r) if terms < 1e30 and get(leads, r) > rounding * terms
                else IN_DOUBT
            )


cdef inline bint score_blocks(
    Reader* X, Block* block, const Table* table, double* z, double* scores, int16_t* labels,
    bint screened,
) noexcept nogil:
    """`score_rows`, for dense rows with many outputs or stored by column."""
    cdef Doubles* chosen = <Doubles*>block.labels
    cdef Py_ssize_t r, k, start = 0
    cdef bint finite = True
    while start < X.n_rows:
        start = next_block(X, block, start, labels if screened else NULL)
        if block.size == 0:
            break
        multiply_block(X, block, table, <Doubles*>z)
        fetch_rest(X, block)
        finite &= all_finite(<const Doubles*>z)
        if scores == NULL:
            choose_classes(<const Doubles*>z, table.n_outputs, chosen, <Doubles*>block.due)
        for r in range(block.size):
            if scores == NULL:
                labels[block.rows[r]] = <int16_t>get(chosen, r)
            for k in range(table.n_outputs * (scores != NULL)):
                scores[block.rows[r] * table.n_outputs + k] = z[k * BLOCK + r]
    return finite
