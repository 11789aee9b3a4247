"""Arithmetic on contiguous doubles. Sums have a fixed order, so every CPU gets the same bits."""

cdef enum:
    LANES = 16


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double soft(double value, double threshold) noexcept nogil:
    """Move `value` towards zero by `threshold`, and stop at zero."""
    return value - clamp(value, -threshold, threshold)


cdef inline double term(double w, double x, bint softened, double threshold) noexcept nogil:
    return (soft(w, threshold) if softened else w) * x


cdef inline double sum_terms(
    const double* w, const double* x, Py_ssize_t n, bint softened, double threshold
) noexcept nogil:
    cdef double[LANES] lanes
    cdef double total
    cdef Py_ssize_t lane, j

    if n < LANES:
        # Left to right, as by hand: one rounding can flip a perceptron's path.
        total, j = term(w[0], x[0], softened, threshold), 1
    else:
        for lane in range(LANES):
            lanes[lane] = term(w[lane], x[lane], softened, threshold)
        j = LANES
        while j + LANES <= n:
            for lane in range(LANES):
                lanes[lane] += term(w[j + lane], x[j + lane], softened, threshold)
            j += LANES
        for lane in range(4):
            lanes[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12])
        while j + 4 <= n:
            for lane in range(4):
                lanes[lane] += term(w[j + lane], x[j + lane], softened, threshold)
            j += 4
        total = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
    while j < n:
        total += term(w[j], x[j], softened, threshold)
        j += 1
    return total


cdef inline double dot(const double* w, const double* x, Py_ssize_t n) noexcept nogil:
    return sum_terms(w, x, n, False, 0.0) if n > 0 else 0.0


cdef inline double soft_dot(
    const double* w, const double* x, Py_ssize_t n, double threshold
) noexcept nogil:
    return sum_terms(w, x, n, True, threshold) if threshold != 0.0 else dot(w, x, n)


cdef inline void axpy(double* w, const double* x, Py_ssize_t n, double step) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        w[j] += step * x[j]


cdef inline void fill(double* values, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        values[j] = value


cdef inline Py_ssize_t argmax(const double* values, Py_ssize_t n) noexcept nogil:
    """The first of equal values wins."""
    cdef Py_ssize_t k, best = 0
    cdef double top = values[0]
    for k in range(1, n):
        best = k if values[k] > top else best
        top = max(top, values[k])
    return best
