"""The weights, stored so that L2, L1 and averaging cost nothing on the columns a row lacks.

    weight             = scale * soft(stored, threshold)
    sum for averaging  = soft(sum_scale * stored - sum_offset, threshold_sum)

L2 shrinks `scale`. L1 raises `threshold`, which is the cumulative penalty of Tsuruoka, Tsujii
and Ananiadou (2009) in closed form. Averaging before the threshold keeps its exact zeros.
"""

from libc.math cimport fabs

from kernels.counters cimport Counters
from kernels.lookahead cimport Lookahead
from kernels.rows cimport Row, column_of
from kernels.shims cimport Quad, check_index, load, plus, quad, store
from kernels.vectors cimport STRIDE, axpy, dot, dot_four, fill, quick_dot, scaled, soft

cdef struct Weights:
    # A line is contiguous: one output's weights for dense rows, one column's for sparse rows.
    bint by_column
    Py_ssize_t n_outputs, n_columns, stride
    bint ignores_ties  # The scores feed a smooth loss, not a threshold.
    double* stored
    double* sum_offset  # NULL without averaging
    double* bias
    double* bias_sum
    double* softened  # With L1 and dense rows, room for soft(stored, threshold).


cdef inline Py_ssize_t line_count(const Weights* w) noexcept nogil:
    return w.n_columns if w.by_column else w.n_outputs


cdef inline Py_ssize_t line_length(const Weights* w) noexcept nogil:
    return w.n_outputs if w.by_column else w.n_columns


cdef inline Py_ssize_t line_start(const Weights* w, Py_ssize_t line) noexcept nogil:
    check_index(line, line_count(w))
    return line * w.stride


cdef inline Py_ssize_t place(const Weights* w, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
    return line_start(w, j) + k if w.by_column else line_start(w, k) + j


cdef inline void multiply_dense(
    const Weights* w, const double* table, const Row* row, double* out
) noexcept nogil:
    """Outputs go in fours, so `out` needs room for three more."""
    cdef (const double*)[4] lines
    cdef Py_ssize_t k, first = 0
    if w.n_outputs == 1:
        if w.ignores_ties:
            out[0] = quick_dot(table, row.values, w.n_columns, row.ahead)
        else:
            out[0] = dot(table, row.values, w.n_columns, row.ahead)
        return
    while first < w.n_outputs:
        for k in range(4):
            lines[k] = table + line_start(w, min(first + k, w.n_outputs - 1))
        if w.n_outputs - first > 2:
            dot_four(lines, 4, row.values, w.n_columns, out + first, row.ahead)
        else:
            dot_four(lines, 2, row.values, w.n_columns, out + first, row.ahead)
        first += 4


cdef inline double sparse_dot(const Weights* w, const double* table, const Row* row) noexcept nogil:
    cdef double[4] sums = [0.0, 0.0, 0.0, 0.0]
    cdef Py_ssize_t q, p = 0
    # Four chains of additions keep the CPU busy, but only a long row repays the extra branch.
    while row.size >= 2 * STRIDE and p + 4 <= row.size:
        for q in range(4):
            sums[q] += table[line_start(w, column_of(row, p + q))] * row.values[p + q]
        p += 4
    cdef double total = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for p in range(p, row.size):
        total += table[line_start(w, column_of(row, p))] * row.values[p]
    return total


cdef inline void multiply_lines(
    const Weights* w, const double* table, const Row* row, Py_ssize_t first, int n_quads,
    double* out,
) noexcept nogil:
    """Some outputs of a sparse row, summed in registers. The last four may overlap the others."""
    cdef Quad[4] sums
    cdef Py_ssize_t[4] starts
    cdef const double* line
    cdef Py_ssize_t q, p
    for q in range(n_quads):
        sums[q], starts[q] = quad(0.0, 0.0, 0.0, 0.0), min(first + 4 * q, w.n_outputs - 4)
    for p in range(row.size):
        line = table + line_start(w, column_of(row, p))
        for q in range(n_quads):
            sums[q] = plus(sums[q], scaled(load(line + starts[q]), row.values[p]))
    for q in range(n_quads):
        store(out + starts[q], sums[q])


cdef inline void multiply(
    const Weights* w, const double* table, double threshold, const Row* row, double* out
) noexcept nogil:
    """out = soft(table, threshold) @ row, for any table laid out like the weights."""
    cdef Py_ssize_t k, p
    cdef const double* line
    cdef double x
    if not row.sparse:
        if threshold != 0.0:
            for p in range(line_start(w, w.n_outputs - 1) + w.n_columns):
                w.softened[p] = soft(table[p], threshold)
            table = w.softened
        multiply_dense(w, table, row, out)
        return
    if w.n_outputs == 1 and threshold == 0.0:
        out[0] = sparse_dot(w, table, row)
        return
    if w.n_outputs >= 4 and threshold == 0.0:
        k = 0
        while w.n_outputs - k > 8:
            multiply_lines(w, table, row, k, 4, out)
            k += 16
        if k < w.n_outputs:
            multiply_lines(w, table, row, k, 2, out)
        return
    fill(out, w.n_outputs, 0.0)
    for p in range(row.size):
        line, x = table + line_start(w, column_of(row, p)), row.values[p]
        if threshold == 0.0:
            axpy(out, line, min(w.n_outputs, 3), x, NULL)
        else:
            for k in range(w.n_outputs):
                out[k] += x * soft(line[k], threshold)


cdef inline void add_outer(
    const Weights* w, double* table, const double* errors, const Row* row, double gain
) noexcept nogil:
    """table += gain * outer(errors, row)"""
    cdef Py_ssize_t k, p
    cdef double* line
    cdef Lookahead* ahead = row.ahead if w.n_outputs == 1 else NULL
    if row.sparse:
        for p in range(row.size):
            line = table + line_start(w, column_of(row, p))
            axpy(line, errors, w.n_outputs, gain * row.values[p], NULL)
    else:
        # Backwards, since the lines that were scored last are still in the nearest cache.
        for k in range(w.n_outputs - 1, -1, -1):
            if errors[k] != 0.0:
                axpy(table + line_start(w, k), row.values, row.size, gain * errors[k], ahead)


cdef inline void net_input(
    const Weights* w, const Counters* counters, const Row* row, double* z
) noexcept nogil:
    cdef Py_ssize_t k
    multiply(w, w.stored, counters.threshold, row, z)
    for k in range(w.n_outputs):
        z[k] = counters.scale * z[k] + w.bias[k]


cdef inline void count_in_average(
    const Weights* w, Counters* counters, double share
) noexcept nogil:
    """The present weights count `share` times."""
    counters.averaged_steps += 1.0
    counters.average_total += share
    counters.sum_scale += share * counters.scale
    if counters.threshold != 0.0:
        counters.threshold_sum += share * counters.scale * counters.threshold
    axpy(w.bias_sum, w.bias, w.n_outputs, share, NULL)


cdef inline double averaging_factor(const Weights* w, const Counters* counters) noexcept nogil:
    """What turns the sums into averages; 0 if there is nothing to average."""
    return 1.0 / counters.average_total if w.sum_offset != NULL and counters.average_total else 0.0


cdef inline double summed(const Weights* w, const Counters* counters, Py_ssize_t at) noexcept nogil:
    """The sum for averaging, before the threshold."""
    return counters.sum_scale * w.stored[at] - w.sum_offset[at]


cdef inline bint must_fold(const Weights* w, const Counters* counters) noexcept nogil:
    """The average is a difference of terms that grow as the scale falls, so it folds sooner."""
    return counters.scale < (1e-30 if w.sum_offset == NULL else 1e-6)


cdef inline void fold_scale(const Weights* w, Counters* counters) noexcept nogil:
    """Multiply the scale into the stored weights."""
    cdef Py_ssize_t line, start, i
    for line in range(line_count(w)):
        start = line_start(w, line)
        if w.sum_offset != NULL:
            axpy(w.sum_offset + start, w.stored + start, line_length(w), -counters.sum_scale, NULL)
        for i in range(start, start + line_length(w)):
            w.stored[i] *= counters.scale
    counters.threshold *= counters.scale
    counters.scale, counters.sum_scale = 1.0, 0.0


cdef inline void fold_average(const Weights* w, Counters* counters) noexcept nogil:
    """Divide the sums for averaging by their total, which forgetting makes grow without limit."""
    cdef double averaging = averaging_factor(w, counters)
    cdef Py_ssize_t line, i
    for line in range(line_count(w)):
        for i in range(line_start(w, line), line_start(w, line) + line_length(w)):
            w.sum_offset[i] *= averaging
    for i in range(w.n_outputs):
        w.bias_sum[i] *= averaging
    counters.sum_scale *= averaging
    counters.threshold_sum *= averaging
    counters.average_total = 1.0


cdef inline double penalty(
    const Weights* w, const Counters* counters, double l1, double l2
) noexcept nogil:
    """l1·|w| + ½·l2·w², summed over the weights."""
    # Lines by column have no padding between them, so they count as one.
    cdef Py_ssize_t length = w.n_columns * (w.n_outputs if w.by_column else 1), line, i
    cdef const double* stored
    cdef double size, total = 0.0
    for line in range(1 if w.by_column else w.n_outputs):
        stored = w.stored + line_start(w, line)
        if l1 == 0.0 and counters.threshold == 0.0:
            total += 0.5 * l2 * counters.scale * counters.scale * dot(stored, stored, length, NULL)
        else:
            for i in range(length):
                size = counters.scale * fabs(soft(stored[i], counters.threshold))
                total += size * (l1 + 0.5 * l2 * size)
    return total
