"""Arithmetic on contiguous doubles. Sums have a fixed order, so every CPU gets the same bits."""

from kernels.lookahead cimport Lookahead, fetch_some
from kernels.shims cimport Quad, hold, lane, load, plus, product, quad, store

cdef enum:
    # The values that a loop takes per turn. Shorter rows are summed left to right, as by hand:
    # one rounding can flip a perceptron's path.
    BLOCK = 16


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
    cdef Py_ssize_t q, j = BLOCK
    if n < BLOCK:
        return add_in_order(-0.0, w, x, n, BLOCK - 1)
    for q in range(4):
        sums[q] = products(w + 4 * q, x + 4 * q)
    fetch_some(ahead)
    while j + BLOCK <= n:
        for q in range(4):
            sums[q] = plus(sums[q], products(w + j + 4 * q, x + j + 4 * q))
        fetch_some(ahead)
        j += BLOCK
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
    if not 4 <= n < BLOCK:
        return dot(w, x, n, ahead)
    sums = products(w, x)
    if n >= 8:
        sums = plus(sums, products(w + 4, x + 4))
    if n >= 12:
        sums = plus(sums, products(w + 8, x + 8))
    return sum_lanes(&sums) + add_in_order(-0.0, w + j, x + j, n - j, 3)


cdef inline void dot_four(
    const double** w, int n_lines, const double** x, int n_rows, Py_ssize_t n, double** out,
    Lookahead* ahead,
) noexcept nogil:
    """out[r][k] = w[k] · x[r], for one or two rows and four lines, of which `n_lines` matter."""
    cdef Quad[2][4] sums
    cdef Quad[2] totals
    cdef Quad weights, across
    cdef Quad* s
    cdef Py_ssize_t r, k, j = 0
    for r in range(n_rows):
        totals[r] = quad(0.0, 0.0, 0.0, 0.0)
    if n >= BLOCK:
        for r in range(n_rows):
            for k in range(4):
                sums[r][k] = products(w[k], x[r])
        j = 4
        while j + 4 <= n:
            for k in range(n_lines):
                weights = load(w[k] + j)
                if n_rows > 1:
                    hold(weights)
                for r in range(n_rows):
                    sums[r][k] = plus(sums[r][k], product(weights, load(x[r] + j)))
            fetch_some(ahead)
            j += 4
        for r in range(n_rows):
            s = sums[r]
            for k in range(4):
                across = quad(lane(s[0], k), lane(s[1], k), lane(s[2], k), lane(s[3], k))
                totals[r] = plus(totals[r], across)
    while j < n:
        across = quad(w[0][j], w[1][j], w[2][j], w[3][j])
        for r in range(n_rows):
            totals[r] = plus(totals[r], scaled(across, x[r][j]))
        j += 1
    for r in range(n_rows):
        store(out[r], totals[r])


cdef inline void add_quad(double* w, const double* x, double step) noexcept nogil:
    store(w, plus(load(w), scaled(load(x), step)))


cdef inline void axpy(
    double* w, const double* x, Py_ssize_t n, double step, Lookahead* ahead
) noexcept nogil:
    """w += step * x"""
    cdef Py_ssize_t q, j = 0
    while j + BLOCK <= n:
        for q in range(4):
            add_quad(w + j + 4 * q, x + j + 4 * q, step)
        fetch_some(ahead)
        j += BLOCK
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


cdef inline Py_ssize_t argmax(const double* values, Py_ssize_t n) noexcept nogil:
    """The first of equal values wins."""
    cdef Py_ssize_t k, best = 0
    cdef double top = values[0]
    for k in range(1, n):
        best = k if values[k] > top else best
        top = max(top, values[k])
    return best
