"""The weights, stored so that L2, L1 and averaging cost nothing on the columns a row lacks.

    weight             = scale * soft(stored, threshold)
    sum for averaging  = lead * stored - lag

L2 shrinks `scale`. L1 raises `threshold`, which is the cumulative penalty of Tsuruoka, Tsujii
and Ananiadou (2009) in closed form.
"""

from libc.math cimport fabs

from kernels.rows cimport Row
from kernels.shims cimport check_index
from kernels.vectors cimport axpy, dot, fill, soft, soft_dot

# Field for field, linclass._state.Progress.
cdef struct Progress:
    double steps, rows, scale, threshold, averaged_steps, lead
    double energy_sum, energy_rows, heaviest, slowdown, observed, penalty, penalty_age

cdef struct Weights:
    # A line is contiguous: one output's weights for dense rows, one column's for sparse rows.
    bint by_column
    Py_ssize_t n_outputs, n_columns, stride
    double* stored
    double* lag  # NULL without averaging
    double* bias
    double* bias_sum


cdef inline Py_ssize_t line_count(const Weights* w) noexcept nogil:
    return w.n_columns if w.by_column else w.n_outputs


cdef inline Py_ssize_t line_length(const Weights* w) noexcept nogil:
    return w.n_outputs if w.by_column else w.n_columns


cdef inline Py_ssize_t line_start(const Weights* w, Py_ssize_t line) noexcept nogil:
    check_index(line, line_count(w))
    return line * w.stride


cdef inline Py_ssize_t place(const Weights* w, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
    return line_start(w, j) + k if w.by_column else line_start(w, k) + j


cdef inline void multiply(
    const Weights* w, const double* table, double threshold, const Row* row, double* out
) noexcept nogil:
    """out = soft(table, threshold) @ row, for any table laid out like the weights."""
    cdef Py_ssize_t k, p
    cdef const double* line
    cdef double x
    if not row.sparse:
        for k in range(w.n_outputs):
            out[k] = soft_dot(table + line_start(w, k), row.values, row.size, threshold)
        return
    fill(out, w.n_outputs, 0.0)
    for p in range(row.size):
        line, x = table + line_start(w, row.columns[p]), row.values[p]
        if threshold == 0.0:
            axpy(out, line, w.n_outputs, x)
        else:
            for k in range(w.n_outputs):
                out[k] += x * soft(line[k], threshold)


cdef inline void add_outer(
    const Weights* w, double* table, const double* errors, const Row* row, double gain
) noexcept nogil:
    """table += gain * outer(errors, row)"""
    cdef Py_ssize_t k, p
    if row.sparse:
        for p in range(row.size):
            axpy(table + line_start(w, row.columns[p]), errors, w.n_outputs, gain * row.values[p])
    else:
        for k in range(w.n_outputs):
            if errors[k] != 0.0:
                axpy(table + line_start(w, k), row.values, row.size, gain * errors[k])


cdef inline void net_input(
    const Weights* w, const Progress* progress, const Row* row, double* z
) noexcept nogil:
    cdef Py_ssize_t k
    multiply(w, w.stored, progress.threshold, row, z)
    for k in range(w.n_outputs):
        z[k] = progress.scale * z[k] + w.bias[k]


cdef inline void count_in_average(const Weights* w, Progress* progress) noexcept nogil:
    """The weights after step t count t times."""
    progress.averaged_steps += 1.0
    progress.lead += progress.averaged_steps * progress.scale
    axpy(w.bias_sum, w.bias, w.n_outputs, progress.averaged_steps)


cdef inline bint must_fold(const Weights* w, const Progress* progress) noexcept nogil:
    """The average is a difference of terms that grow as the scale falls, so it folds sooner."""
    return progress.scale < (1e-30 if w.lag == NULL else 1e-6)


cdef inline void fold_scale(const Weights* w, Progress* progress) noexcept nogil:
    """Multiply the scale into the stored weights."""
    cdef Py_ssize_t line, start, i
    for line in range(line_count(w)):
        start = line_start(w, line)
        if w.lag != NULL:
            axpy(w.lag + start, w.stored + start, line_length(w), -progress.lead)
        for i in range(start, start + line_length(w)):
            w.stored[i] *= progress.scale
    progress.threshold *= progress.scale
    progress.scale, progress.lead = 1.0, 0.0


cdef inline double penalty(
    const Weights* w, const Progress* progress, double l1, double l2
) noexcept nogil:
    """l1·|w| + ½·l2·w², summed over the weights."""
    cdef Py_ssize_t line, i
    cdef const double* stored
    cdef double size, total = 0.0
    for line in range(line_count(w)):
        stored = w.stored + line_start(w, line)
        if l1 == 0.0 and progress.threshold == 0.0:
            total += 0.5 * l2 * progress.scale * progress.scale * dot(
                stored, stored, line_length(w)
            )
        else:
            for i in range(line_length(w)):
                size = progress.scale * fabs(soft(stored[i], progress.threshold))
                total += size * (l1 + 0.5 * l2 * size)
    return total
