"""Scores, classes and probabilities from published weights.

Rows one by one and rows in blocks add their terms in the same order, so neither the layout of X
nor its length changes a score.
"""

from libc.math cimport fabs, isfinite, nextafter
from libc.stdint cimport int16_t

from kernels.lanes cimport if_less, larger, splat, width
from kernels.lookahead cimport Lookahead
from kernels.losses cimport Loss, Outputs, find_errors
from kernels.products cimport Table
from kernels.rows cimport Reader, Row, plan_lookahead, read_in_turn
from kernels.shims cimport Doubles
from kernels.staging cimport BLOCK, Block, all_finite, expect_rows, fetch_rest
from kernels.strips cimport multiply_block
from kernels.vectors cimport first_highest
from kernels.weights cimport Weights, multiply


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


cdef inline void choose_classes(const Doubles* z, Py_ssize_t n_outputs, Doubles* out
                                ) noexcept nogil:
    """`choose_class`, for the rows of a block."""
    cdef Py_ssize_t k, v, per_block = BLOCK // width(z)
    cdef Doubles top, zero = splat(z[0], 0.0)
    for v in range(per_block):
        top = z[v]
        out[v] = if_less(top, zero, zero, splat(top, n_outputs == 1))
        for k in range(1, n_outputs):
            out[v] = if_less(top, z[k * per_block + v], splat(top, k), out[v])
            top = larger(top, z[k * per_block + v])


cdef inline bint score_blocks(
    Reader* X, Block* block, const Table* table, double* z, double* scores, int16_t* labels
) noexcept nogil:
    """`score_rows`, for dense rows with many outputs or stored by column."""
    cdef Py_ssize_t r, k, start = 0
    cdef bint finite = True
    while start < X.n_rows:
        block.size = min(<Py_ssize_t>BLOCK, X.n_rows - start)
        for r in range(BLOCK):
            block.rows[r] = start + min(r, block.size - 1)
            block.coming[r] = start + BLOCK + block.distance + r
        expect_rows(X, block)
        multiply_block(X, block, table, z)
        fetch_rest(X, block)
        finite &= all_finite(<const Doubles*>z)
        if scores == NULL:
            choose_classes(<const Doubles*>z, table.n_outputs, <Doubles*>block.labels)
        for r in range(block.size):
            if scores == NULL:
                labels[start + r] = <int16_t>(<double*>block.labels)[r]
            for k in range(table.n_outputs * (scores != NULL)):
                scores[(start + r) * table.n_outputs + k] = z[k * BLOCK + r]
        start += BLOCK
    return finite


cdef inline void find_probabilities(
    Loss loss, Py_ssize_t n_outputs, const double* z, double* room, double* p
) noexcept nogil:
    """A row's activations over their sum. With no class as the target, errors are -activations."""
    cdef Py_ssize_t k, chosen = choose_class(z, n_outputs), n = max(n_outputs, 2)
    cdef double total = 0.0
    # Far below zero an activation is exponential, so a shift changes no ratio and stops underflow.
    cdef double shift = min(z[chosen] + 40.0, 0.0) if n_outputs > 1 else 0.0
    cdef Outputs classes = Outputs(loss, n_outputs, 0, 1, 0.0, False, room + 2 * n)
    for k in range(n_outputs):
        room[k] = z[k] - shift if n_outputs > 1 else -fabs(z[0])
        room[n + k], room[2 * n + k] = 0.0, 1.0
    find_errors(&classes, <double>-1.0, <double>1.0, room, p, room + n)
    if n_outputs == 1:
        p[1 - chosen], p[chosen] = 0.0 - p[0], 1.0 + p[0]
    else:
        for k in range(n):
            total -= p[k]
        for k in range(n):
            p[k] = (0.0 - p[k]) / total
    # Saturation and rounding make ties, which must go to the class that is predicted.
    for k in range(n):
        if k != chosen and p[k] >= p[chosen] and (k < chosen or z[k % n_outputs] != z[chosen]):
            p[k] = nextafter(p[chosen], 0.0)
