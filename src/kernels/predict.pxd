"""Scores and classes from published weights."""

from libc.math cimport isfinite
from libc.stdint cimport int16_t

from kernels.lookahead cimport CACHE_LINE, Lookahead
from kernels.rows cimport Reader, Row, plan_lookahead, prefetch_rows, read_in_turn, read_row
from kernels.vectors cimport argmax
from kernels.weights cimport Weights, multiply, multiply_dense


cdef inline int16_t choose_class(const double* z, Py_ssize_t n_outputs) noexcept nogil:
    return z[0] >= 0.0 if n_outputs == 1 else <int16_t>argmax(z, n_outputs)


cdef inline bint report(
    const Weights* w, double* z, Py_ssize_t i, double* scores, int16_t* labels
) noexcept nogil:
    """Finish row i from its products `z`. False if they are not finite."""
    cdef Py_ssize_t k
    cdef double* target = z if scores == NULL else scores + i * w.n_outputs
    for k in range(w.n_outputs):
        target[k] = z[k] + w.bias[k]
    if scores == NULL:
        labels[i] = choose_class(z, w.n_outputs)
    return isfinite(target[0]) != 0


cdef inline Py_ssize_t room_to_score(const Weights* w) noexcept nogil:
    return 2 * (w.n_outputs + 3) * sizeof(double)


cdef inline bint score_rows(
    Reader* X, const Weights* w, double* room, double* scores, int16_t* labels
) noexcept nogil:
    """Fill `scores`, or `labels` if that is NULL. False if a score is not finite."""
    cdef Py_ssize_t r, i = 0
    cdef bint finite = True
    cdef double lone = 0.0
    cdef double* z = &lone if w.n_outputs == 1 else room
    cdef (const double*)[2] x
    cdef (double*)[2] pair = [room, room + w.n_outputs + 3]
    cdef (double*)[2] buffers = [X.values, X.values + (X.capacity + 7) // 8 * 8]
    cdef Row row
    cdef Lookahead ahead
    plan_lookahead(X, &ahead, w.n_outputs, False)
    if w.n_outputs > 1:
        ahead.pace = min(2 * ahead.pace, <Py_ssize_t>CACHE_LINE)
    # Many classes wait on their weights, so two rows share each load.
    while not X.sparse and w.n_outputs > 1 and i + 2 <= X.n_rows:
        prefetch_rows(X, i + X.distance + 1, 2)
        for r in range(2):
            X.values = buffers[r]
            x[r] = read_row(X, i + r).values
        multiply_dense(w, w.stored, x, 2, pair, &ahead)
        for r in range(2):
            finite &= report(w, pair[r], i + r, scores, labels)
        i += 2
    for i in range(i, X.n_rows):
        row = read_in_turn(X, i)
        multiply(w, w.stored, 0.0, &row, z)
        finite &= report(w, z, i, scores, labels)
    return finite
