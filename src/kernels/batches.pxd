"""Learning from several rows at once: all errors from the same weights, then one step."""

from libc.math cimport isfinite

from kernels.job cimport Job, visit, weight_of
from kernels.losses cimport find_errors, traits_of
from kernels.rows cimport Row, column_of, read_row
from kernels.steps cimport finish_step, is_wild, may_blow_up, pay_penalties, scheduled, squared_norm
from kernels.vectors cimport axpy, dot, fill
from kernels.weights cimport add_outer, line_length, line_start, multiply, net_input

cdef struct Batch:
    Py_ssize_t start, stop
    double rows, weight, norms


cdef inline void note_columns(Job* job, const Row* row) noexcept nogil:
    cdef Py_ssize_t p, j
    for p in range(row.size):
        j = column_of(row, p)
        job.gradient.touched[job.gradient.n_touched] = <int>j
        job.gradient.n_touched += not job.gradient.marks[j]
        job.gradient.marks[j] = True


cdef inline Py_ssize_t lines_in_use(const Job* job) noexcept nogil:
    return job.gradient.n_touched if job.X.sparse else job.weights.n_outputs


cdef inline Py_ssize_t line_in_use(const Job* job, Py_ssize_t i) noexcept nogil:
    return line_start(&job.weights, job.gradient.touched[i] if job.X.sparse else i)


cdef inline int gather_gradient(Job* job, Batch* batch, bint stepping) except -1 nogil:
    """Add Σ weight·error·x to the gradient. Without labels, every target is 0."""
    cdef Py_ssize_t position, i, k
    cdef double weight
    cdef Row row
    batch.rows = batch.weight = batch.norms = 0.0
    for position in range(batch.start, batch.stop):
        i = visit(job, position)
        weight = weight_of(job, i)
        if weight == 0.0:
            continue
        row = read_row(&job.X, i)
        net_input(&job.weights, &job.counters, &row, job.z)
        if not isfinite(job.z[0]):
            job.tally.finite = False
            break
        if job.labels == NULL:
            for k in range(job.outputs.count):
                job.errors[k] = -job.z[k]
        else:
            find_errors(&job.outputs, <double>job.labels[i], weight, job.z, job.errors, job.costs)
        add_outer(&job.weights, job.gradient.table, job.errors, &row, weight)
        if job.settings.fit_intercept:
            axpy(job.gradient.bias, job.errors, job.outputs.count, weight, NULL)
        if stepping:
            batch.rows += 1.0
            batch.weight += weight
            batch.norms += weight * squared_norm(job, &row)
            if row.sparse:
                note_columns(job, &row)
    return 0


cdef inline double norm_along_gradient(Job* job, const Batch* batch) except -1.0 nogil:
    """‖X g‖² / ‖g‖², which for one row is ‖x‖².

    The sum of the rows' squared norms would be safe too, but a batch would then learn no more than
    a single row does.
    """
    cdef Py_ssize_t position, i, k
    cdef double stretch = 0.0
    cdef double length = dot(job.gradient.bias, job.gradient.bias, job.outputs.count, NULL)
    cdef double* line
    cdef double* moved = job.z
    cdef Row row
    for i in range(lines_in_use(job)):
        line = job.gradient.table + line_in_use(job, i)
        length += dot(line, line, line_length(&job.weights), NULL)
    for position in range(batch.start, batch.stop):
        i = visit(job, position)
        if weight_of(job, i) != 0.0:
            row = read_row(&job.X, i)
            multiply(&job.weights, job.gradient.table, 0.0, &row, moved)
            for k in range(job.outputs.count):
                moved[k] += job.gradient.bias[k]
            stretch += weight_of(job, i) * dot(moved, moved, job.outputs.count, NULL)
    return stretch / length if length > 0.0 else 0.0


cdef inline void spend_gradient(Job* job, double eta) noexcept nogil:
    """Step along the gradient and clear it."""
    cdef Py_ssize_t i, start, length = line_length(&job.weights)
    cdef double gain = eta / job.counters.scale
    for i in range(lines_in_use(job)):
        start = line_in_use(job, i)
        axpy(job.weights.stored + start, job.gradient.table + start, length, gain, NULL)
        if job.weights.sum_offset != NULL:
            axpy(
                job.weights.sum_offset + start, job.gradient.table + start, length,
                gain * job.counters.sum_scale, NULL
            )
        fill(job.gradient.table + start, length, 0.0)
        if job.X.sparse:
            job.gradient.marks[job.gradient.touched[i]] = False
    job.gradient.n_touched = 0
    axpy(job.weights.bias, job.gradient.bias, job.outputs.count, eta, NULL)
    fill(job.gradient.bias, job.outputs.count, 0.0)


cdef inline int check_divergence(Job* job, const Batch* batch, double eta) except -1 nogil:
    """A step diverges if it leaves its own batch with errors that are larger, and wild."""
    cdef Py_ssize_t position, i, k
    cdef double* before = job.gradient.costs_before
    cdef double* after = job.gradient.costs_after
    cdef bint suspect = False
    cdef Row row
    for k in range(job.outputs.count):
        before[k], after[k] = job.costs[k] - before[k], 0.0
        # The summed norms bound the gain, so a calm batch needs no second look.
        suspect |= may_blow_up(eta * batch.norms, 2.0 * before[k] / batch.weight)
    for position in range(batch.start, batch.stop if suspect else batch.start):
        i = visit(job, position)
        row = read_row(&job.X, i)
        net_input(&job.weights, &job.counters, &row, job.z)
        find_errors(
            &job.outputs, <double>job.labels[i], weight_of(job, i), job.z, job.errors, after
        )
    for k in range(job.outputs.count):
        job.tally.diverged |= after[k] > before[k] and is_wild(2.0 * after[k] / batch.weight)
    return 0


cdef inline int learn_batches(Job* job) except -1 nogil:
    cdef Batch batch
    cdef Py_ssize_t k
    cdef double eta
    batch.stop = 0
    while batch.stop < job.length:
        batch.start, batch.stop = batch.stop, min(batch.stop + job.batch_size, job.length)
        for k in range(job.outputs.count):
            job.gradient.costs_before[k] = job.costs[k]
        gather_gradient(job, &batch, True)
        if not job.tally.finite:
            break
        if batch.rows == 0.0:
            continue
        eta = scheduled(job, job.settings.eta)
        if not pay_penalties(job, eta, batch.rows):
            break
        spend_gradient(job, eta)
        finish_step(job, batch.rows, batch.weight)
        if not (traits_of(job.outputs.loss).bounded or job.tally.diverged):
            check_divergence(job, &batch, eta)
    return 0
