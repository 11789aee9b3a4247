"""The automatic steps of a stream: normalized, falling slowly, and averaged until rows change."""

from libc.math cimport isfinite, sqrt

from kernels.batches cimport Batch, gather_gradient, norm_along_gradient, spend_gradient
from kernels.counters cimport Counters
from kernels.epoch cimport step_along_row
from kernels.job cimport Job, visit, weight_of
from kernels.losses cimport Outputs, Traits, find_errors, traits_of
from kernels.predict cimport choose_class
from kernels.publish cimport predicting_weight
from kernels.rows cimport Row, column_of, read_row
from kernels.scaling cimport read_through
from kernels.steps cimport pay_penalties, scheduled
from kernels.vectors cimport clamp, fill, quick_dot
from kernels.weights cimport (
    Weights, count_in_average, fold_average, fold_scale, multiply, must_fold, net_input, place,
)
from kernels.windows cimport follow_row, shorten_windows

cdef enum:
    NORM_MEMORY = 256  # Rows.
    STEPS_PER_WEIGHT = 15  # After about this many, the step starts to fall.
    WEIGHT_MEMORY = 32  # A heavy row is forgotten once the stream has outweighed it this much.
    FORGETTING = 8  # What drift divides the ages of the average and the step by.
    # Past this many mean squared norms, a row hardly steps, and counts for less in the cost.
    FAR = 16
    OLDEST = 1024  # The most steps that the average is still worth after drift.


cdef inline double admit_weight(Job* job, double weight) noexcept nogil:
    """The weight that takes a full step: the second heaviest of late, so never a lone row's."""
    cdef Counters* counters = &job.counters
    cdef double old = counters.full_weight, share
    cdef double fading = min(weight, old) / WEIGHT_MEMORY
    cdef double full = max(old - fading, min(weight, counters.heaviest, counters.weight_seen))
    cdef Py_ssize_t k
    counters.full_weight, counters.heaviest = full, max(counters.heaviest - fading, weight)
    full = full if full else weight
    counters.weight_seen += min(weight, full)
    share = counters.weight_seen / (FORGETTING * full)
    if 0.0 < 2.0 * old < full and share < 1.0 and not counters.settles_at:
        # The rows so far have turned out to be light, so they have taught too much.
        share = max(share, old / full)
        counters.scale *= share
        counters.average_total /= share
        for k in range(job.outputs.count):
            job.weights.bias[k] *= share
        counters.averaged_steps = max(counters.averaged_steps * share, 1.0)
        counters.step_age *= old / full
    return full


cdef inline bint find_bounded_errors(
    const Outputs* outputs, double label, double weight, const double* z, double* errors,
    double* costs,
) noexcept nogil:
    cdef bint due = find_errors(outputs, label, weight, z, errors, costs) != 0.0
    cdef Py_ssize_t k
    for k in range(0 if traits_of(outputs.loss).bounded else outputs.count):
        errors[k] = clamp(errors[k], -3.0, 3.0)
    return due


cdef inline void score_average(const Job* job, const Row* row, double* z) noexcept nogil:
    """From the latest weights' scores, where that spares a product."""
    cdef const Weights* w = &job.weights
    cdef const Counters* counters = &job.counters
    cdef double averaging = 1.0 / counters.average_total
    cdef double carried = counters.sum_scale / counters.scale
    cdef Py_ssize_t k, p, j
    if counters.threshold == 0.0:
        multiply(w, w.sum_offset, 0.0, row, z)
        for k in range(w.n_outputs):
            z[k] = (carried * (job.z[k] - w.bias[k]) - z[k] + w.bias_sum[k]) * averaging
        return
    for k in range(w.n_outputs):
        z[k] = w.bias_sum[k] * averaging
        for p in range(row.size):
            j = column_of(row, p) if row.sparse else p
            z[k] += row.values[p] * predicting_weight(w, counters, averaging, place(w, k, j))


cdef inline void watch_for_drift(Job* job, const Row* row, double label, double share
                                 ) noexcept nogil:
    """A CUSUM of the average's loss less that of the latest weights (Page, 1954).

    Errors are the slope of the loss, so the trapezoid rule gives that gap with no logarithm.
    """
    cdef Counters* counters = &job.counters
    cdef Py_ssize_t k, room = job.outputs.count + 3
    cdef double* z = job.spare
    cdef double* errors = z + room
    cdef Outputs outputs = job.outputs
    cdef double gap = 0.0
    outputs.unlogged = z + 2 * room
    fill(outputs.unlogged, outputs.count, 1.0)
    score_average(job, row, z)
    find_bounded_errors(&outputs, label, 1.0, z, errors, z + 3 * room)
    for k in range(outputs.count):
        gap += 0.5 * (job.errors[k] + errors[k]) * (job.z[k] - z[k])
    counters.cusum = max(counters.cusum + share * clamp(gap, -2.0, 2.0), 0.0)
    # An old average has more to lose from a false alarm. Real drift soon rings again.
    cdef double limit = traits_of(outputs.loss).drift_limit
    if outputs.count > 1 and not traits_of(outputs.loss).joint:
        limit *= 2.0
    cdef double age = min(counters.averaged_steps, 16.0 * OLDEST)
    if counters.cusum > limit and counters.cusum > limit * sqrt(sqrt(age)):
        counters.cusum = 0.0
        if age >= OLDEST and job.scaling.factor != NULL:
            shorten_windows(&job.scaling)
        share = min(1.0 / FORGETTING, OLDEST / counters.averaged_steps)
        counters.averaged_steps = max(counters.averaged_steps * share, 1.0)
        counters.step_age *= share


cdef inline double automatic_eta(const Job* job, double norm, double full, double rows
                                 ) noexcept nogil:
    """`norm` is the weighted rows' squared norm along the step."""
    cdef Traits traits = traits_of(job.outputs.loss)
    cdef double rate = traits.stream_rate
    cdef double width = job.X.n_columns if job.scaling.factor == NULL else job.counters.n_varied
    if rows > 1.0:
        rate = min(rate, 1.0 / traits.curvature)  # A batch would overshoot at every step.
    if job.weights.sum_offset == NULL:
        rate = min(rate, 0.5 / traits.curvature)  # Nothing will smooth out its noise.
    elif job.settings.power == 0.0:
        rate /= sqrt(1.0 + job.counters.step_age / (STEPS_PER_WEIGHT * (width + 1.0)))
    rate = scheduled(job, rate)
    norm = max(norm, full * job.counters.mean_norm) + 2.0 * rate * job.settings.l2 * rows
    return rate / max(norm, 1e-300)


cdef inline bint end_step(Job* job, double rows, double share) noexcept nogil:
    """Polynomial-decay averaging (Shamir and Zhang, 2013). False if the job is too confined."""
    cdef Counters* counters = &job.counters
    cdef Weights* w = &job.weights
    counters.steps, counters.rows = counters.steps + 1.0, counters.rows + rows
    counters.step_age += share
    if w.sum_offset != NULL:
        share = 3.0 * counters.average_total / max(counters.averaged_steps, 1.0)
        count_in_average(w, counters, share if share else 1.0)
    if counters.average_total > 1e100 or must_fold(w, counters):
        if job.confined:
            return False
        fold_scale(w, counters)
        if w.sum_offset != NULL:
            fold_average(w, counters)
    return True


cdef inline bint meet_row(
    Job* job, Py_ssize_t i, double full, Row* row, double* norm
) noexcept nogil:
    """Fit the scaling to the row, find its errors, and watch for drift. True if a step is due."""
    cdef Counters* counters = &job.counters
    cdef double label = job.labels[i], weight = weight_of(job, i)
    if job.scaling.factor != NULL:
        job.X.factor, job.X.n_centred = NULL, 0
        row[0] = read_row(&job.X, i)
        follow_row(&job.scaling, &job.weights, counters, row)
        read_through(&job.X, &job.scaling)
    row[0] = read_row(&job.X, i)
    net_input(&job.weights, counters, row, job.z)
    if not isfinite(job.z[0]):
        job.tally.finite = False
        return False
    job.tally.weight += weight
    counters.mistaken = choose_class(job.z, job.outputs.count) != job.labels[i]

    cdef double mean = counters.mean_norm
    norm[0] = quick_dot(row.values, row.values, row.size, row.ahead) + job.settings.fit_intercept
    counters.n_norms = min(counters.n_norms + 1.0, <double>NORM_MEMORY)
    if mean:
        mean += (min(norm[0], 2.0 * mean) - mean) / counters.n_norms
    else:
        mean = norm[0] if job.scaling.factor == NULL else min(norm[0], counters.n_varied + 1.0)
    counters.mean_norm = mean
    cdef double nearness = FAR * mean / norm[0] if norm[0] > FAR * mean else 1.0
    cdef double counted = weight * nearness * nearness
    cdef bint due = find_bounded_errors(&job.outputs, label, counted, job.z, job.errors, job.costs)
    if job.weights.sum_offset != NULL and counters.average_total:
        # A far row, such as a sentinel's, must not ring the alarm.
        weight = min(weight / full, 1.0) * (4.0 * mean / norm[0] if norm[0] > 4.0 * mean else 1.0)
        watch_for_drift(job, row, label, weight)
    return due


cdef inline int track(Job* job) except -1 nogil:
    """The scaling meets all the rows of a batch before their gradient is taken."""
    cdef Py_ssize_t position, i
    cdef double eta, full = 1.0, norm = 0.0
    cdef bint due = False, by_row = job.batch_size == 1
    cdef Batch batch
    cdef Row row
    batch.stop = 0
    while batch.stop < job.length and job.tally.finite:
        batch.start, batch.stop = batch.stop, min(batch.stop + job.batch_size, job.length)
        batch.rows = batch.weight = 0.0
        for position in range(batch.start, batch.stop):
            i = visit(job, position)
            if weight_of(job, i) != 0.0 and job.tally.finite:
                full = admit_weight(job, weight_of(job, i))
                due = meet_row(job, i, full, &row, &norm)
                batch.rows, batch.weight = 1.0, weight_of(job, i)
        if not by_row:
            gather_uncounted(job, &batch)
        if not (job.tally.finite and batch.rows):
            continue
        norm = full * norm if by_row else norm_along_gradient(job, &batch)
        eta = automatic_eta(job, norm, full, batch.rows)
        if not pay_penalties(job, eta, batch.rows):
            break
        if not by_row:
            spend_gradient(job, eta)
        elif due:
            step_along_row(job, &row, eta * min(batch.weight, full))
        job.tally.finite = end_step(job, batch.rows, min(batch.weight / full, 1.0))
    return 0


cdef inline int gather_uncounted(Job* job, Batch* batch) except -1 nogil:
    """`gather_gradient`, for rows whose costs are in the tally already."""
    cdef Job second = job[0]
    second.costs, second.outputs.unlogged = job.spare, job.spare + job.outputs.count
    fill(second.outputs.unlogged, job.outputs.count, 1.0)
    gather_gradient(&second, batch, True)
    job.gradient, job.tally.finite = second.gradient, second.tally.finite
    return 0
