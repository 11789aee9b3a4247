"""Scores and classes from published weights."""

from libc.math cimport isfinite
from libc.stdint cimport int16_t

from kernels.rows cimport Reader, Row, read_row
from kernels.vectors cimport argmax
from kernels.weights cimport Weights, multiply


cdef inline int16_t choose_class(const double* z, Py_ssize_t n_outputs) noexcept nogil:
    return z[0] >= 0.0 if n_outputs == 1 else <int16_t>argmax(z, n_outputs)


cdef inline bint score_specialised(
    Reader X, Weights w, double* scores, int16_t* labels, bint sparse, bint binary
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef bint finite = True
    cdef double lone
    cdef double* z
    cdef Row row
    X.sparse = w.by_column = sparse
    X.factor, X.reach, X.n_centred = NULL, 0.0, 0
    if binary:
        w.n_outputs = 1
    for i in range(X.n_rows):
        z = &lone if binary else scores
        row = read_row(&X, i)
        multiply(&w, w.stored, 0.0, &row, z)
        for k in range(w.n_outputs):
            z[k] += w.bias[k]
        finite &= isfinite(z[0]) != 0
        if labels != NULL:
            labels[i] = choose_class(z, w.n_outputs)
        else:
            scores[0] = z[0]
            scores += w.n_outputs
    return finite


cdef inline bint score_rows(
    const Reader* X, const Weights* w, double* scores, int16_t* labels
) noexcept nogil:
    """Fill `scores`, or else `labels` with room for one row in `scores`. False if not finite."""
    if X.sparse:
        if w.n_outputs == 1:
            return score_specialised(X[0], w[0], scores, labels, True, True)
        return score_specialised(X[0], w[0], scores, labels, True, False)
    if w.n_outputs == 1:
        return score_specialised(X[0], w[0], scores, labels, False, True)
    return score_specialised(X[0], w[0], scores, labels, False, False)
