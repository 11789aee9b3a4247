"""The learning rules: from a row's scores to its errors and losses. The step is eta·error·x."""

from libc.math cimport INFINITY, exp, fabs, log, log1p

from kernels.vectors cimport fill

# In the order of linclass._settings.Rule.
cdef enum Rule:
    PERCEPTRON
    JOINT_PERCEPTRON
    ADALINE
    LOGISTIC

cdef struct Outputs:
    # Output k stands for class first_class + k. Two classes have one output, for class 1.
    Py_ssize_t count, first_class
    double* z
    double* errors
    double* losses
    # Log loss not yet in `losses`, as a product: one log then serves hundreds of rows.
    double* unlogged


cdef inline double perceptron_error(double target, double z, double margin) noexcept nogil:
    """Zero when right, ±2 when wrong. A tie counts as the positive class."""
    cdef double prediction = 1.0 if z >= 0.0 else -1.0
    return 2.0 * target if target * z < margin else target - prediction


cdef inline bint joint_perceptron_errors(Outputs* out, int label, double margin) noexcept nogil:
    """A mistake adds x to the true class and takes it from its strongest rival."""
    cdef Py_ssize_t k, rival = 1 if label == 0 else 0
    cdef double lead, top = -INFINITY
    for k in range(out.count):
        if k != label and out.z[k] > top:
            rival, top = k, out.z[k]
    lead = out.z[label] - top
    if lead > margin or (lead == margin and (margin > 0.0 or label < rival)):
        return False
    fill(out.errors, out.count, 0.0)
    out.errors[label], out.errors[rival] = 1.0, -1.0
    return True


cdef inline double adaline_error(double target, double z, double weight, double* loss
                                 ) noexcept nogil:
    cdef double error = target - z
    loss[0] += 0.5 * weight * error * error
    return error


cdef inline double logistic_error(
    double target, double z, double weight, double* loss, double* unlogged
) noexcept nogil:
    """(1 or 0) - sigmoid(z), written so that nothing overflows."""
    cdef double tail = exp(-fabs(z))
    loss[0] += weight * max(-target * z, 0.0)
    if weight != 1.0:
        loss[0] += weight * log1p(tail)
    else:
        unlogged[0] *= 1.0 + tail
        if unlogged[0] > 1e300:
            settle_log_loss(loss, unlogged)
    return target * max(tail, <double>(target * z < 0.0)) / (1.0 + tail)


cdef inline void settle_log_loss(double* loss, double* unlogged) noexcept nogil:
    if unlogged[0] != 1.0:
        loss[0] += log(unlogged[0])
        unlogged[0] = 1.0


cdef inline double target_of(const Outputs* out, int k, int label) noexcept nogil:
    return 2 * (label - <int>out.first_class == k) - 1


cdef inline bint find_errors(
    Rule rule, Outputs* out, int label, double weight, double margin
) noexcept nogil:
    """Fill `errors` from `z` and add up the losses. False means that no step is due."""
    cdef int k, count = <int>out.count, wrong = 0
    if rule == ADALINE:
        for k in range(count):
            out.errors[k] = adaline_error(
                target_of(out, k, label), out.z[k], weight, &out.losses[k]
            )
    elif rule == PERCEPTRON:
        for k in range(count):
            out.errors[k] = perceptron_error(target_of(out, k, label), out.z[k], margin)
            wrong |= out.errors[k] != 0.0
        return wrong
    elif rule == LOGISTIC:
        for k in range(count):
            out.errors[k] = logistic_error(
                target_of(out, k, label), out.z[k], weight, &out.losses[k], &out.unlogged[k]
            )
    else:
        return count > 1 and joint_perceptron_errors(out, label, margin)
    return True


cdef inline double curvature(Rule rule) noexcept nogil:
    """The most that a rule's error can change per unit of z."""
    return 0.25 if rule == LOGISTIC else 1.0
