"""Arithmetic on contiguous doubles. Sums have a fixed order, so every CPU gets the same bits."""

from kernels.lookahead cimport Lookahead, fetch_some
from kernels.shims cimport Quad, lane, load, plus, product, quad, store

cdef enum:
    # The values that a loop takes per turn. Shorter rows are summed left to right, as by hand:
    # one rounding can flip a perceptron's path.
    STRIDE = 16


cdef inline double clamp(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double soft(double value, double threshold) noexcept nogil:
    """Move `value` towards zero by `threshold`, and stop at zero."""
    return value - clamp(value, -threshold, threshold)


cdef inline Quad products(const double* w, const double* x) noexcept nogil:
    return product(load(w), load(x))


cdef inline Quad scaled(Quad values, double factor) noexcept nogil:
    return product(values, quad(factor, factor, factor, factor))


cdef inline double sum_lanes(const Quad* sums) noexcept nogil:
    return (lane(sums[0], 0) + lane(sums[0], 2)) + (lane(sums[0], 1) + lane(sums[0], 3))


cdef inline double add_in_order(
    double total, const double* w, const double* x, Py_ssize_t n, Py_ssize_t most
) noexcept nogil:
    """A known bound on n lets the compiler unroll this, which beats any vector loop here."""
    cdef Py_ssize_t j
    for j in range(most):
        if j == n:
            break
        total += w[j] * x[j]
    return total


cdef inline double dot(
    const double* w, const double* x, Py_ssize_t n, Lookahead* ahead
) noexcept nogil:
    cdef Quad[4] sums
    cdef Py_ssize_t q, j = STRIDE
    if n < STRIDE:
        return add_in_order(-0.0, w, x, n, STRIDE - 1)
    for q in range(4):
        sums[q] = products(w + 4 * q, x + 4 * q)
    fetch_some(ahead)
    while j + STRIDE <= n:
        for q in range(4):
            sums[q] = plus(sums[q], products(w + j + 4 * q, x + j + 4 * q))
        fetch_some(ahead)
        j += STRIDE
    for q in range(3):
        if j + 4 <= n:
            sums[q] = plus(sums[q], products(w + j, x + j))
            j += 4
    sums[0] = plus(plus(sums[0], sums[1]), plus(sums[2], sums[3]))
    return add_in_order(sum_lanes(sums), w + j, x + j, n - j, 3)


cdef inline double quick_dot(
    const double* w, const double* x, Py_ssize_t n, Lookahead* ahead
) noexcept nogil:
    """`dot`, with a shorter chain of additions for a short row, where no tie depends on it."""
    cdef Quad sums
    cdef Py_ssize_t j = n // 4 * 4
    if not 4 <= n < STRIDE:
        return dot(w, x, n, ahead)
    sums = products(w, x)
    if n >= 8:
        sums = plus(sums, products(w + 4, x + 4))
    if n >= 12:
        sums = plus(sums, products(w + 8, x + 8))
    return sum_lanes(&sums) + add_in_order(-0.0, w + j, x + j, n - j, 3)


cdef inline void dot_four(
    const double** w, int n_lines, const double* x, Py_ssize_t n, double* out, Lookahead* ahead
) noexcept nogil:
    """out[k] = w[k] · x, for four lines, of which `n_lines` matter."""
    cdef Quad[4] sums
    cdef Quad total = quad(0.0, 0.0, 0.0, 0.0)
    cdef Py_ssize_t k, j = 0
    if n >= STRIDE:
        for k in range(4):
            sums[k] = products(w[k], x)
        j = 4
        while j + 4 <= n:
            for k in range(n_lines):
                sums[k] = plus(sums[k], products(w[k] + j, x + j))
            fetch_some(ahead)
            j += 4
        for k in range(4):
            total = plus(
                total, quad(lane(sums[0], k), lane(sums[1], k), lane(sums[2], k), lane(sums[3], k))
            )
    while j < n:
        total = plus(total, scaled(quad(w[0][j], w[1][j], w[2][j], w[3][j]), x[j]))
        j += 1
    store(out, total)


cdef inline void add_quad(double* w, const double* x, double step) noexcept nogil:
    store(w, plus(load(w), scaled(load(x), step)))


cdef inline void axpy(
    double* w, const double* x, Py_ssize_t n, double step, Lookahead* ahead
) noexcept nogil:
    """w += step * x"""
    cdef Py_ssize_t q, j = 0
    while j + STRIDE <= n:
        for q in range(4):
            add_quad(w + j + 4 * q, x + j + 4 * q, step)
        fetch_some(ahead)
        j += STRIDE
    for _ in range(3):
        if j + 4 > n:
            break
        add_quad(w + j, x + j, step)
        j += 4
    for q in range(3):
        if j + q == n:
            break
        w[j + q] += step * x[j + q]


cdef inline void fill(double* values, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        values[j] = value


cdef inline Py_ssize_t first_highest(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, best = 0
    cdef double top = values[0]
    for k in range(1, n):
        best = k if values[k] > top else best
        top = max(top, values[k])
    return best
