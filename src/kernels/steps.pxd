"""What every step does, for a row or a batch: choose its size, pay the penalties, keep count."""

from libc.math cimport pow, sqrt

from kernels.job cimport Job
from kernels.losses cimport traits_of
from kernels.rows cimport Row
from kernels.vectors cimport quick_dot
from kernels.weights cimport count_in_average, fold_scale, must_fold


cdef inline double squared_norm(Job* job, const Row* row) noexcept nogil:
    """‖x‖² with the bias input, or 1 for a loss that cannot diverge."""
    if traits_of(job.outputs.loss).bounded:
        return 1.0
    return quick_dot(row.values, row.values, row.size, row.ahead) + job.settings.fit_intercept


cdef inline double scheduled(const Job* job, double eta) noexcept nogil:
    """What the schedule leaves of eta for the coming step."""
    if job.settings.power == 0.5:
        eta /= sqrt(job.counters.steps + 1.0)
    elif job.settings.power != 0.0:
        eta /= pow(job.counters.steps + 1.0, job.settings.power)
    return eta * job.counters.slowdown


cdef inline bint pay_penalties(Job* job, double eta, double rows) noexcept nogil:
    """False if a confined job would have to change every weight."""
    if job.settings.l2 != 0.0:
        job.counters.scale *= 1.0 - eta * job.settings.l2 * rows
        if must_fold(&job.weights, &job.counters):
            if job.confined:
                job.tally.finite = False
                return False
            fold_scale(&job.weights, &job.counters)
    if job.settings.l1 != 0.0:
        job.counters.threshold += eta * job.settings.l1 * rows / job.counters.scale
    return True


cdef inline void finish_step(Job* job, double rows, double weight) noexcept nogil:
    job.counters.steps += 1.0
    job.counters.rows += rows
    job.tally.weight += weight
    if job.weights.sum_offset != NULL:  # The weights after step t count t times.
        count_in_average(&job.weights, &job.counters, job.counters.averaged_steps + 1.0)


cdef inline bint may_blow_up(double gain, double squared_error) noexcept nogil:
    """An Adaline step of gain eta·‖x‖² turns its error e into e·(1 - gain). Is that wild?"""
    return gain > 2.0 and is_wild(squared_error * (1.0 - gain) * (1.0 - gain))


cdef inline bint is_wild(double squared_error) noexcept nogil:
    """Targets are ±1, so no noise explains an error above 1000."""
    return squared_error > 1e6
