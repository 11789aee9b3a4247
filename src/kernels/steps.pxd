"""What every step does, for a row or a batch: choose its size, pay the penalties, keep count."""

from libc.math cimport pow, sqrt

from kernels.job cimport Job
from kernels.rows cimport Row
from kernels.rules cimport ADALINE, LOGISTIC, curvature
from kernels.vectors cimport quick_dot
from kernels.weights cimport count_in_average, fold_scale, must_fold

cdef enum:
    STEPS_PER_WEIGHT = 50  # After about this many, the automatic logistic step starts to fall.


cdef inline double row_energy(Job* job, const Row* row, double weight) noexcept nogil:
    """‖x‖² with the bias input, or 1 where neither the step nor divergence depends on it."""
    if job.settings.automatic:
        job.progress.heaviest = max(job.progress.heaviest, weight)
    if job.settings.rule < ADALINE or not (job.settings.automatic or job.settings.rule == ADALINE):
        return 1.0
    cdef double energy = quick_dot(row.values, row.values, row.size, row.ahead)
    energy += job.settings.fit_intercept
    if job.settings.automatic:
        job.progress.energy_sum += energy
        job.progress.energy_rows += 1.0
    return energy


cdef inline double step_size(const Job* job, double energy, double rows) noexcept nogil:
    """eta for the coming step, whose rows have `energy` along its direction."""
    cdef double eta = 0.5 if job.settings.automatic else job.settings.eta
    cdef double count = 1.0, step = job.progress.steps + 1.0
    if job.settings.power == 0.5:
        eta /= sqrt(step)
    elif job.settings.power != 0.0:
        eta /= pow(step, job.settings.power)
    elif job.settings.automatic and job.settings.rule == LOGISTIC and job.weights.lag != NULL:
        # Averaging removes the noise of a constant step, but not its bias in probabilities.
        eta /= sqrt(1.0 + step * (1.0 / (STEPS_PER_WEIGHT * (job.weights.n_columns + 1.0))))
    eta *= job.progress.slowdown
    if not job.settings.automatic:
        return eta
    # The mean energy keeps a small row from taking a huge step, and the heaviest weight keeps the
    # rows' steps in proportion to their weights. All is multiplied by `count` to save a division.
    if job.settings.rule >= ADALINE:
        count = job.progress.energy_rows
        energy = max(energy * count, job.progress.energy_sum)
    energy *= job.progress.heaviest * curvature(job.settings.rule)
    return eta * count / max(energy + job.settings.l2 * rows * count, 1e-300)


cdef inline int pay_penalties(Job* job, double eta, double rows) except -1 nogil:
    if job.settings.l2 != 0.0:
        job.progress.scale *= 1.0 - eta * job.settings.l2 * rows
        if must_fold(&job.weights, &job.progress):
            if job.watch != NULL:
                job.call(job.watch, "before_fold")
            fold_scale(&job.weights, &job.progress)
    if job.settings.l1 != 0.0:
        job.progress.threshold += eta * job.settings.l1 * rows / job.progress.scale
    return 0


cdef inline void finish_step(Job* job, double rows, double weight) noexcept nogil:
    job.progress.steps += 1.0
    job.progress.rows += rows
    job.tally.weight += weight
    if job.weights.lag != NULL:
        count_in_average(&job.weights, &job.progress)


cdef inline bint may_blow_up(double gain, double squared_error) noexcept nogil:
    """An Adaline step of gain eta·‖x‖² turns its error e into e·(1 - gain). Is that wild?"""
    return gain > 2.0 and is_wild(squared_error * (1.0 - gain) * (1.0 - gain))


cdef inline bint is_wild(double squared_error) noexcept nogil:
    """Targets are ±1, so no noise explains an error above 1000."""
    return squared_error > 1e6
