"""Centres and factors that follow a stream, renewed from a window of each column's values.

A window sums standardized non-zeros, clipped so that no sentinel can set the scale. Closing it
changes no score. After a jump in level or unit, it is the standardized weights that are kept.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from kernels.counters cimport Counters
from kernels.rows cimport Row, column_of
from kernels.scaling cimport Scaling, reexpress, set_center
from kernels.shims cimport Unshared, check_index
from kernels.vectors cimport clamp
from kernels.weights cimport Weights

# The `size` of a window is how many values it holds. It doubles from FIRST to LONGEST.
cdef enum:
    JUMPED = -1  # One value since a jump, so no spread yet.
    UNSEEN = 0  # One value at most.
    FIRST = 2
    FIRST_AFTER_JUMP = 3  # Its multiples tell a jump's windows from others, up to SETTLED.
    SETTLED = 48
    AFTER_DRIFT = 16
    LONGEST = 256

cdef enum:
    CLIP = 3  # Spreads from the centre.
    STRAYS = 6  # A run of clipped values is a jump after this many mistakes, or 64 rows.
    CLOCK = 8  # A centre that has gone this many deviations one way is that of a clock.
    GROUP = 32  # Dense columns that are checked at once.


cdef inline void add_to_windows(
    const double* x, const double* center, const double* factor, Py_ssize_t n, double mistaken,
    Unshared count, Unshared total, Unshared squares, Unshared strays,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double share, value, clipped, run
    for j in range(n):
        share, value = 1.0 if x[j] != 0.0 else 0.0, (x[j] - center[j]) * factor[j]
        clipped, run = clamp(value, -<double>CLIP, <double>CLIP), strays[j]
        count[j] += share
        total[j] += share * clipped
        squares[j] += share * clipped * clipped
        strays[j] = run + share * (
            max(mistaken, <double>STRAYS / 64.0) if clipped != value else -run
        )


cdef inline void add_columns(
    const Scaling* c, Py_ssize_t j, const double* x, Py_ssize_t n, double mistaken
) noexcept nogil:
    """Add a value to each of the n columns from j on."""
    add_to_windows(
        x, c.center + j, c.factor + j, n, mistaken,
        c.count + j, c.total + j, c.squares + j, c.strays + j,
    )


cdef inline bint is_due(const Scaling* c, double now, Py_ssize_t j, double x) noexcept nogil:
    """Without a branch, so that a loop over it is vectorized."""
    cdef double size = c.size[j], center = c.center[j]
    return ((size <= <double>UNSEEN) & (x != center)) | (size > <double>UNSEEN) & (
        (c.count[j] >= size) | (c.strays[j] >= <double>STRAYS)
        | ((center != 0.0) & (now - c.opened[j] >= size + size))
        | ((size <= <double>FIRST_AFTER_JUMP) & (fabs(x - center) * c.factor[j] > 1.0))
    )


cdef inline void open_window(const Scaling* c, Py_ssize_t j, double size, double now
                             ) noexcept nogil:
    c.size[j], c.opened[j] = size, now
    c.count[j] = c.total[j] = c.squares[j] = 0.0


cdef inline void widen(
    const Scaling* c, const Weights* w, Counters* counters, Py_ssize_t j, double x
) noexcept nogil:
    """Until a column's first window closes, its spread is the furthest that it has been."""
    cdef double distance = fabs(x - c.center[j]), ratio = distance * c.factor[j], size
    cdef bint inherited = counters.settles_at != 0.0
    if c.size[j] == UNSEEN and c.may_center and counters.observed == 1.0:
        reexpress(w, counters, j, 1.0, inherited * (x - c.center[j]) * c.factor[j])
        set_center(c, j, x)
    elif distance > max(64.0 * DBL_EPSILON * fabs(x), 1e-300):  # Rounding is no spread.
        if c.size[j] == UNSEEN or ratio > 1.0:
            c.factor[j], c.total[j] = 1.0 / distance, c.total[j] / ratio
            c.squares[j] /= ratio * ratio
            if inherited and (c.size[j] == UNSEEN or c.size[j] == FIRST):
                reexpress(w, counters, j, ratio, 0.0)
        if c.size[j] <= UNSEEN:
            counters.n_varied += c.size[j] == UNSEEN
            size = FIRST if c.size[j] == UNSEEN else FIRST_AFTER_JUMP
            open_window(c, j, size, counters.observed - 1.0)
            c.strays[j] = 0.0
            add_columns(c, j, &x, 1, 0.0)


cdef inline void jump(const Scaling* c, Py_ssize_t j, double x, double now) noexcept nogil:
    """Start the column afresh at its new level, with the standardized weights that it had."""
    c.strays[j] = c.travel[j] = 0.0
    if c.center[j] != 0.0 or (c.may_center and now - c.opened[j] < 2 * STRAYS):
        set_center(c, j, x)
        open_window(c, j, JUMPED, now)
    else:
        c.factor[j] = 1.0 / fabs(x)
        open_window(c, j, FIRST_AFTER_JUMP, now)


cdef inline void close_window(
    const Scaling* c, const Weights* w, Counters* counters, Py_ssize_t j
) noexcept nogil:
    """`move`, `deviation` and `travel` are in the column's old spreads."""
    cdef double count = c.count[j], rows = counters.observed - c.opened[j]
    cdef double zero = -c.center[j] * c.factor[j], move = zero, center = 0.0, travel = 0.0
    cdef double variance = zero * zero
    if c.may_center and 2.0 * count > rows:
        move = (c.total[j] + (rows - count) * zero) / rows
        variance = (c.squares[j] + (rows - count) * zero * zero) / rows - move * move
        center = c.center[j] + move / c.factor[j]
    elif count:
        variance += (c.squares[j] - 2.0 * zero * c.total[j]) / count
    cdef double deviation = sqrt(max(variance, 0.0))
    cdef bint onward = c.travel[j] * move > 0.0 and 4.0 * fabs(move) > deviation
    if deviation <= 1e-6 * fabs(move) or deviation < 1e-290 * c.factor[j]:
        deviation, onward = 1.0, True  # A constant window says nothing of the spread.
    if center != 0.0 and c.center[j] != 0.0:
        travel = move + onward * c.travel[j]
    # A column that wanders is wider than any one window shows.
    cdef double spread = max(deviation, fabs(travel))
    if c.size[j] >= SETTLED or <int>c.size[j] % <int>FIRST_AFTER_JUMP:
        reexpress(w, counters, j, spread, move / spread)
    if fabs(travel) > CLOCK * deviation:
        reexpress(w, counters, j, 0.0, 0.0)  # Its weight has only stood in for the bias.
    set_center(c, j, center)
    c.factor[j], c.travel[j] = c.factor[j] / spread, travel / spread
    open_window(c, j, min(2.0 * c.size[j], <double>LONGEST), counters.observed)


cdef inline void renew(
    const Scaling* c, const Weights* w, Counters* counters, Py_ssize_t j, double x
) noexcept nogil:
    cdef double now = counters.observed
    cdef bint outside = fabs(x - c.center[j]) * c.factor[j] > 1.0
    if c.size[j] <= UNSEEN or (c.size[j] <= FIRST_AFTER_JUMP and outside):
        widen(c, w, counters, j, x)
    if c.size[j] <= UNSEEN:
        return
    if c.strays[j] >= STRAYS:
        jump(c, j, x, now)
    elif c.count[j] >= c.size[j] or (c.center[j] != 0.0 and now - c.opened[j] >= 2.0 * c.size[j]):
        close_window(c, w, counters, j)


cdef inline void shorten_windows(const Scaling* c) noexcept nogil:
    """Of the centred columns, whose levels may be what has changed."""
    cdef Py_ssize_t i
    for i in range(1, 1 + c.listed[0]):
        c.size[c.listed[i]] = min(c.size[c.listed[i]], <double>AFTER_DRIFT)


cdef inline void follow_dense(
    const Scaling* c, const Weights* w, Counters* counters, const Row* row
) noexcept nogil:
    cdef Py_ssize_t j, stop, start = 0
    cdef int64_t due
    add_columns(c, 0, row.values, row.size, counters.mistaken)
    while start < row.size:
        stop, due = min(start + <Py_ssize_t>GROUP, row.size), 0
        for j in range(start, stop):
            due |= is_due(c, counters.observed, j, row.values[j])
        for j in range(start, stop if due else start):
            if is_due(c, counters.observed, j, row.values[j]):
                renew(c, w, counters, j, row.values[j])
        start = stop


cdef inline void follow_sparse(
    const Scaling* c, const Weights* w, Counters* counters, const Row* row
) noexcept nogil:
    """The stored columns and the centred ones. Backwards, as the list of those changes behind."""
    cdef Py_ssize_t j, stored, centred, p = row.size - 1, i = c.listed[0]
    cdef double x
    while p >= 0 or i > 0:
        stored, centred = column_of(row, p) if p >= 0 else -1, c.listed[i] if i > 0 else -1
        j = max(stored, centred)
        check_index(j, w.n_columns)
        x = row.values[p] if j == stored else 0.0
        p, i = p - (j == stored), i - (j == centred)
        add_columns(c, j, &x, 1, counters.mistaken)
        if is_due(c, counters.observed, j, x):
            renew(c, w, counters, j, x)


cdef inline void follow_row(
    const Scaling* c, const Weights* w, Counters* counters, const Row* row
) noexcept nogil:
    """`row` is in the units of X."""
    counters.observed += 1.0
    if row.sparse:
        follow_sparse(c, w, counters, row)
    else:
        follow_dense(c, w, counters, row)
