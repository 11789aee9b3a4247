"""Learning from one row at a time, for every loss and every kind of input."""

from libc.math cimport isfinite

from kernels.job cimport Job, visit, weight_of
from kernels.losses cimport find_errors, traits_of
from kernels.rows cimport Row, read_row
from kernels.steps cimport finish_step, may_blow_up, pay_penalties, scheduled, squared_norm
from kernels.vectors cimport axpy
from kernels.weights cimport add_outer, net_input


cdef inline void step_along_row(Job* job, const Row* row, double eta) noexcept nogil:
    cdef double gain = eta if job.counters.scale == 1.0 else eta / job.counters.scale
    add_outer(&job.weights, job.weights.stored, job.errors, row, gain)
    if job.weights.sum_offset != NULL:
        gain *= job.counters.sum_scale
        add_outer(&job.weights, job.weights.sum_offset, job.errors, row, gain)
    if job.settings.fit_intercept:
        axpy(job.weights.bias, job.errors, job.outputs.count, eta, NULL)


cdef inline int learn_each_row(Job* job) except -1 nogil:
    cdef Py_ssize_t position, i, k
    cdef double weight, norm, eta
    cdef Row row
    for position in range(job.length):
        i = visit(job, position)
        weight = weight_of(job, i)
        if weight == 0.0:
            continue
        row = read_row(&job.X, i)
        net_input(&job.weights, &job.counters, &row, job.z)
        # NaN or infinity in the row shows in every score, so X needs no pass of its own.
        if not isfinite(job.z[0]):
            job.tally.finite = False
            break
        norm = squared_norm(job, &row)
        eta = scheduled(job, job.settings.eta)
        if not pay_penalties(job, eta, 1.0):
            break
        if find_errors(&job.outputs, <double>job.labels[i], weight, job.z, job.errors, job.costs):
            step_along_row(job, &row, eta * weight)
            if job.mistaken != NULL:
                job.mistaken[position] = True
        finish_step(job, 1.0, weight)
        if not traits_of(job.outputs.loss).bounded and eta * weight * norm > 2.0:
            for k in range(job.outputs.count):
                job.tally.diverged |= may_blow_up(
                    eta * weight * norm, job.errors[k] * job.errors[k]
                )
    return 0
