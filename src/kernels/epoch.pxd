"""Learning from one row at a time, for every rule and every kind of input."""

from libc.math cimport isfinite

from kernels.job cimport Job, visit, weight_of
from kernels.rows cimport Row, read_row
from kernels.rules cimport ADALINE, find_errors
from kernels.steps cimport finish_step, may_blow_up, pay_penalties, row_energy, step_size
from kernels.vectors cimport axpy
from kernels.weights cimport add_outer, net_input


cdef inline void step_along_row(Job* job, const Row* row, double eta) noexcept nogil:
    cdef double gain = eta if job.progress.scale == 1.0 else eta / job.progress.scale
    add_outer(&job.weights, job.weights.stored, job.outputs.errors, row, gain)
    if job.weights.lag != NULL:
        add_outer(&job.weights, job.weights.lag, job.outputs.errors, row, gain * job.progress.lead)
    if job.settings.fit_intercept:
        axpy(job.weights.bias, job.outputs.errors, job.outputs.count, eta, NULL)


cdef inline int learn_rows(Job* job) except -1 nogil:
    cdef Py_ssize_t position, i, k
    cdef double weight, energy, eta
    cdef Row row
    for position in range(job.length):
        i = visit(job, position)
        weight = weight_of(job, i)
        if weight == 0.0:
            continue
        row = read_row(&job.X, i)
        net_input(&job.weights, &job.progress, &row, job.outputs.z)
        # NaN or infinity in the row shows in every score, so X needs no pass of its own.
        if not isfinite(job.outputs.z[0]):
            job.tally.finite = False
            break
        energy = row_energy(job, &row, weight)
        eta = step_size(job, energy, 1.0)
        pay_penalties(job, eta, 1.0)
        if find_errors(job.settings.rule, &job.outputs, job.labels[i], weight, job.settings.margin):
            step_along_row(job, &row, eta * weight)
            job.tally.mistakes += 1
            if job.mistaken != NULL:
                job.mistaken[position] = True
        finish_step(job, 1.0, weight)
        if job.settings.rule == ADALINE and eta * weight * energy > 2.0:
            for k in range(job.outputs.count):
                job.tally.diverged |= may_blow_up(
                    eta * weight * energy, job.outputs.errors[k] * job.outputs.errors[k]
                )
    return 0
