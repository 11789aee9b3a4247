"""The losses. Each turns scores into errors, target - activation(z), and adds up its cost.

Every learner steps by eta·error·x. A loss is written once, for one row and for a vector of rows.
"""

from libc.math cimport INFINITY, log, log1p

from kernels.lanes cimport (
    Lanes, any_lane, exponential, if_equal, if_less, larger, logarithm, smaller, splat,
)

cdef enum Loss:
    SIGN
    ARGMAX
    IDENTITY
    SPARSEMAX
    SIGMOID
    SOFTMAX
    N_LOSSES

cdef struct Traits:
    const char* name
    bint joint  # Each class's error depends on the scores of all.
    bint smooth  # It descends a cost. Otherwise it counts mistakes, and ties matter.
    bint bounded  # Its errors are, so it cannot diverge.
    bint sparse  # Most errors are exactly zero.
    double curvature  # The most that an error changes per unit of its score.
    # For an automatic stream: its first eta times ‖x‖², and the gap in loss that shows drift.
    double stream_rate, drift_limit

cdef struct Outputs:
    Loss loss
    # Output k stands for class first_class + k. Two classes have one output, for class 1.
    Py_ssize_t count, first_class
    Py_ssize_t stride  # From one output's score, error or cost to the next.
    double margin
    bint tapered  # Within the margin, errors fade to zero and are not counted as mistakes.
    # For single rows, log loss that is not yet in the costs: one log serves a long product.
    double* unlogged
    double floor  # Vectors take no exponential of less.


cdef inline Traits traits_of(Loss loss) noexcept nogil:
    """The name, then joint, smooth, bounded and sparse, then the curvature."""
    if loss == SIGN:
        return Traits(
            b"sign", False, False, True, True, 1.0,
            stream_rate=2.0, drift_limit=2.5,
        )
    if loss == ARGMAX:
        return Traits(
            b"argmax", True, False, True, True, 1.0,
            stream_rate=2.5, drift_limit=2.5,
        )
    if loss == IDENTITY:
        return Traits(
            b"identity", False, True, False, False, 1.0,
            stream_rate=0.5, drift_limit=0.6,
        )
    if loss == SPARSEMAX:
        return Traits(
            b"sparsemax", True, True, True, True, 1.0,
            stream_rate=1.0, drift_limit=1.0,
        )
    if loss == SIGMOID:
        return Traits(
            b"sigmoid", False, True, True, False, 0.25,
            stream_rate=4.0, drift_limit=1.2,
        )
    return Traits(
        b"softmax", True, True, True, False, 0.5,
        stream_rate=4.0, drift_limit=2.5,
    )


cdef inline Lanes find_errors(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    """Returns 1 where a step is due, and 0 elsewhere."""
    if out.loss == SIGN:
        return sign(out, label, weight, z, errors, costs)
    if out.loss == ARGMAX:
        return argmax(out, label, weight, z, errors, costs)
    if out.loss == IDENTITY:
        identity(out, label, weight, z, errors, costs)
    elif out.loss == SPARSEMAX:
        sparsemax(out, label, weight, z, errors, costs)
    elif out.loss == SIGMOID:
        sigmoid(out, label, weight, z, errors, costs)
    else:
        softmax(out, label, weight, z, errors, costs)
    return splat(label, 1.0)


cdef inline Lanes find_slopes(
    const Outputs* out, Lanes label, const Lanes* errors, Lanes* slopes
) noexcept nogil:
    """Each activation's derivative. A joint one's is diag(s) - ssᵀ / Σs, so this returns Σs."""
    cdef Lanes zero = splat(label, 0.0), one = splat(label, 1.0), total = zero, error, slope
    cdef int k
    for k in range(<int>out.count):
        error = larger(errors[k * out.stride], -errors[k * out.stride])
        slope = if_class(out, label, k, one - error, error)
        if out.loss == IDENTITY:
            slope = one
        elif out.loss == SPARSEMAX:
            slope = if_less(zero, slope, one, zero)
        elif out.loss == SIGMOID:
            slope = error * (one - error)
        slopes[k * out.stride] = larger(slope, zero)
        total += slopes[k * out.stride]
    return total


cdef inline Lanes sign(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    """Zero when right, ±2 when wrong or within the margin. A tie counts as the positive class."""
    cdef Lanes zero = splat(label, 0.0), one = splat(label, 1.0), margin = splat(label, out.margin)
    cdef Lanes due = zero, wrong = zero, target, score, error
    cdef int k
    for k in range(<int>out.count):
        target, score = if_class(out, label, k, one, -one), z[k * out.stride]
        error = target - if_less(score, zero, -one, one)
        wrong += error * error
        if out.tapered:
            error = (target + target) * taper(out, target * score)
        else:
            error = if_less(target * score, margin, target + target, error)
        errors[k * out.stride] = error
        due += error * error
    return count_mistake(out, due, wrong, weight, costs)


cdef inline Lanes argmax(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    """A mistake adds x to the true class and takes it from its strongest rival."""
    cdef Lanes zero = splat(label, 0.0), one = splat(label, 1.0), lowest = splat(label, -INFINITY)
    cdef Lanes top = lowest, rival = zero, own = zero, margin = splat(label, out.margin)
    cdef Lanes score, wrong, due
    cdef int k
    for k in range(<int>out.count):
        own = if_class(out, label, k, z[k * out.stride], own)
        score = if_class(out, label, k, lowest, z[k * out.stride])
        rival, top = if_less(top, score, splat(label, k), rival), larger(top, score)
    # The first of equal scores wins.
    wrong = if_equal(own, top, if_less(rival, label, one, zero), if_less(own, top, one, zero))
    due = taper(out, own - top) if out.tapered else if_less(own - top, margin, one, wrong)
    for k in range(<int>out.count):
        errors[k * out.stride] = if_class(out, label, k, due, if_class(out, rival, k, -due, zero))
    return count_mistake(out, due, wrong, weight, costs)


cdef inline void identity(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    """Least squares, on targets of -1 and +1."""
    cdef Lanes one = splat(label, 1.0), error
    cdef int k
    for k in range(<int>out.count):
        error = if_class(out, label, k, one, -one) - z[k * out.stride]
        errors[k * out.stride] = error
        costs[k * out.stride] += splat(label, 0.5) * weight * error * error


cdef inline void sparsemax(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    """The nearest point of the simplex is max(z - level, 0). Michelot's method finds the level."""
    cdef Lanes zero = splat(label, 0.0), one = splat(label, 1.0), top = highest(out, z)
    cdef Lanes level = -one, before = -(one + one), total, count, score, error
    cdef Lanes own = zero, squares = zero
    cdef int k
    while any_lane(if_less(before, level, one, zero)):
        total = count = zero
        for k in range(<int>out.count):
            score = z[k * out.stride] - top
            total += if_less(level, score, score, zero)
            count += if_less(level, score, one, zero)
        before, level = level, larger(level, (total - one) / count)
    for k in range(<int>out.count):
        score = z[k * out.stride] - top - level
        error = if_class(out, label, k, one, zero) - larger(score, zero)
        errors[k * out.stride] = error
        own, squares = if_class(out, label, k, score, own), squares + error * error
    costs[0] += weight * (splat(label, 0.5) * squares + larger(-own, zero))


cdef inline void sigmoid(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    """(1 or 0) - sigmoid(z), written so that nothing overflows."""
    cdef Lanes zero = splat(label, 0.0), one = splat(label, 1.0), target, lead, tail
    cdef int k
    for k in range(<int>out.count):
        target = if_class(out, label, k, one, -one)
        lead = target * z[k * out.stride]
        tail = exponential(-larger(lead, -lead), out.floor)
        errors[k * out.stride] = target * larger(
            tail, if_less(lead, zero, one, zero)
        ) / (one + tail)
        costs[k * out.stride] += weight * larger(-lead, zero)
        add_log1p(out, k, tail, weight, costs)


cdef inline void softmax(
    const Outputs* out, Lanes label, Lanes weight, const Lanes* z, Lanes* errors, Lanes* costs
) noexcept nogil:
    cdef Lanes zero = splat(label, 0.0), one = splat(label, 1.0), top = highest(out, z)
    cdef Lanes total = zero, own = top, share
    cdef int k
    for k in range(<int>out.count):
        errors[k * out.stride] = exponential(z[k * out.stride] - top, out.floor)
        total += errors[k * out.stride]
        own = if_class(out, label, k, z[k * out.stride], own)
    share = one / total
    for k in range(<int>out.count):
        errors[k * out.stride] = if_class(out, label, k, one, zero) - share * errors[k * out.stride]
    costs[0] += weight * (top - own)
    add_log1p(out, 0, total - one, weight, costs)


cdef inline Lanes if_class(
    const Outputs* out, Lanes label, int k, Lanes yes, Lanes no
) noexcept nogil:
    return if_equal(label, splat(label, <int>out.first_class + k), yes, no)


cdef inline Lanes taper(const Outputs* out, Lanes lead) noexcept nogil:
    """From 1 on the boundary to 0 on the margin. A hard margin lets noise shrink w to nothing."""
    cdef Lanes one = splat(lead, 1.0)
    return smaller(larger(one - lead * splat(lead, 1.0 / out.margin), splat(lead, 0.0)), one)


cdef inline Lanes count_mistake(
    const Outputs* out, Lanes due, Lanes wrong, Lanes weight, Lanes* costs
) noexcept nogil:
    cdef Lanes zero = splat(due, 0.0), one = splat(due, 1.0)
    wrong = if_equal(wrong if out.tapered else due, zero, zero, one)
    costs[0] += wrong if Lanes is double else if_equal(weight, zero, zero, wrong)
    return if_equal(due, zero, zero, one)


cdef inline Lanes highest(const Outputs* out, const Lanes* z) noexcept nogil:
    cdef Lanes top = z[0]
    cdef int k
    for k in range(1, <int>out.count):
        top = larger(top, z[k * out.stride])
    return top


cdef inline void add_log1p(
    const Outputs* out, int k, Lanes x, Lanes weight, Lanes* costs
) noexcept nogil:
    if Lanes is not double:
        costs[k * out.stride] += weight * logarithm(splat(x, 1.0) + x)
    elif weight != 1.0:
        costs[k] += weight * log1p(x)
    else:
        out.unlogged[k] *= 1.0 + x
        if out.unlogged[k] > 1e300:
            settle_log(&costs[k], &out.unlogged[k])


cdef inline void settle_log(double* cost, double* unlogged) noexcept nogil:
    if unlogged[0] != 1.0:
        cost[0] += log(unlogged[0])
        unlogged[0] = 1.0
