"""Column statistics, and the centres and factors that follow from them."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, isfinite, sqrt
from libc.stdint cimport int32_t

from kernels.counters cimport Counters
from kernels.lookahead cimport Lookahead, fetch_some
from kernels.rows cimport (
    Reader, Row, as_doubles, at_most, index_at, locate_row, plan_lookahead, read_in_turn,
    stored_column,
)
from kernels.shims cimport Unshared, check_index
from kernels.vectors cimport STRIDE, soft
from kernels.weights cimport Weights, place, summed

cdef enum:
    RUN = 256  # Sparse values that are converted at once.

# What stays the same when a column's centre and factor change.
cdef enum Keep:
    KEEP_STANDARDIZED  # The standardized weights.
    KEEP_ON_SWITCH  # Those too, but the function when centring starts or stops.
    KEEP_FUNCTION  # The weights in the units of X.

cdef struct Scaling:
    # The sums cover the non-zeros alone, as offsets from the first of them, the pivot. So a zero
    # costs nothing, and a large mean cancels nothing.
    double* count
    double* pivot
    double* total
    double* squares
    double* center
    double* factor
    int32_t* listed  # How many columns have a centre, and then those columns in order.
    bint may_center
    # An automatic stream keeps windows instead, in the sums above and these: see `windows`.
    double* travel  # How far the centre has gone in one direction, in spreads.
    double* size
    double* opened  # The count of rows at the time.
    double* strays
    Py_ssize_t n_lines  # Of the one table that holds all these, from `count` on.


cdef inline void read_through(Reader* X, const Scaling* scaling) noexcept nogil:
    X.center, X.factor = scaling.center, scaling.factor
    if X.sparse and scaling.factor != NULL:
        X.centred, X.n_centred = scaling.listed + 1, scaling.listed[0]


cdef inline void add_values(
    const double* x, Py_ssize_t n, double weight,
    Unshared count, Unshared pivot, Unshared total, Unshared squares,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double share, offset, first
    for j in range(n):
        share = weight if x[j] != 0.0 else 0.0
        first = pivot[j]
        first = x[j] if first == 0.0 else first
        offset = x[j] - first
        pivot[j] = first
        count[j] += share
        total[j] += share * offset
        squares[j] += share * offset * offset


cdef inline void add_to_sums(
    const Scaling* c, Py_ssize_t j, const double* x, Py_ssize_t n, double weight
) noexcept nogil:
    """Add n values to the statistics of the columns from j on."""
    add_values(x, n, weight, c.count + j, c.pivot + j, c.total + j, c.squares + j)


cdef inline void observe_stored(
    const Reader* X, Py_ssize_t start, Py_ssize_t stop, double weight, const Scaling* c
) noexcept nogil:
    """Add the values at these positions of a sparse X."""
    cdef double[RUN] room
    cdef Py_ssize_t[RUN] columns
    cdef const double* x
    cdef Py_ssize_t p, n
    while start < stop:
        n = min(stop - start, <Py_ssize_t>RUN)
        x = as_doubles(X, start, n, NULL, room, NULL)
        for p in range(n):  # Apart, so that many look-ups are under way at once.
            columns[p] = stored_column(X, start + p)
        for p in range(n):
            add_to_sums(c, columns[p], x + p, 1, weight)
        start += n


cdef inline void observe_rows(
    Reader* X, Py_ssize_t first, const double* row_weights, const Scaling* c, double* observed
) noexcept nogil:
    """Add the rows from `first` on to the statistics."""
    cdef Py_ssize_t i, j, start = 0, stop
    cdef double weight
    cdef Row row
    cdef Lookahead ahead
    X.factor, X.n_centred = NULL, 0
    plan_lookahead(X, &ahead, 1, False)
    if X.sparse:
        locate_row(X, first, &start)
    for i in range(first, X.n_rows):
        weight = 1.0 if row_weights == NULL else row_weights[i]
        observed[0] += weight
        if X.sparse:
            # Rows of one weight make one loop, as each loop ends in a misprediction.
            if i + 1 == X.n_rows or (row_weights != NULL and row_weights[i + 1] != weight):
                stop = at_most(index_at(X, X.indptr, i + 1), X.n_stored)
                observe_stored(X, start, stop if weight else start, weight, c)
                start = stop
        if X.sparse or weight == 0.0:
            continue
        row = read_in_turn(X, i)
        j = 0
        while j + STRIDE <= row.size:
            add_to_sums(c, j, row.values + j, STRIDE, weight)
            fetch_some(row.ahead)
            j += STRIDE
        add_to_sums(c, j, row.values + j, row.size - j, weight)


cdef inline void set_center(const Scaling* c, Py_ssize_t j, double center) noexcept nogil:
    """And keep the list of centred columns in step."""
    cdef int32_t* listed = c.listed
    cdef Py_ssize_t i = listed[0]
    if center != 0.0 and c.center[j] == 0.0:
        while i > 0 and listed[i] > j:
            listed[i + 1], i = listed[i], i - 1
        listed[i + 1], listed[0] = <int32_t>j, listed[0] + 1
    elif center == 0.0 and c.center[j] != 0.0:
        for i in range(1, listed[0]):
            listed[i] = listed[i + (listed[i] >= j)]
        listed[0] -= 1
    c.center[j] = center


cdef inline void reexpress(
    const Weights* w, const Counters* counters, Py_ssize_t j, double ratio, double shift
) noexcept nogil:
    """Multiply column j's weights by `ratio`, then add `shift` times them to the biases."""
    cdef Py_ssize_t k, at
    cdef double active, owed, total
    for k in range(w.n_outputs):
        at = place(w, k, j)
        active = soft(w.stored[at], counters.threshold)
        owed = w.stored[at] - active
        if w.sum_offset != NULL:
            total = summed(w, counters, at)
            total = counters.sum_scale * owed - (total - soft(total, counters.threshold_sum))
            w.sum_offset[at] = ratio * w.sum_offset[at] + (1.0 - ratio) * total
        w.stored[at] = owed + ratio * active
        w.bias[k] += shift * counters.scale * ratio * active
        if w.sum_offset != NULL:
            w.bias_sum[k] += shift * soft(summed(w, counters, at), counters.threshold_sum)


cdef inline bint rescale_column(
    const Scaling* c, const Weights* w, const Counters* counters, Py_ssize_t j,
    Keep keep,
) noexcept nogil:
    """Set the column's centre and factor from its statistics. False if they are not finite."""
    check_index(j, w.n_columns)
    if c.count[j] == 0.0:
        return True
    cdef double per_value = 1.0 / c.count[j]
    cdef double offset = c.total[j] * per_value
    cdef double mean = c.pivot[j] + offset
    cdef double variance = max(c.squares[j] * per_value - offset * offset, 0.0)
    cdef double share = c.count[j] / counters.observed
    # Rounding in sums of weights must not invent a zero, nor decide an even split below.
    share = 1.0 if share > 1.0 - 1e-12 else share
    cdef double spread, center = 0.0, factor, ratio
    if c.may_center and share > 0.5 + 1e-12:
        center = share * mean
        spread = sqrt(share * (variance + (1.0 - share) * mean * mean))
    else:
        spread = sqrt(variance + mean * mean)
    if not isfinite(mean):
        return False
    if not (isfinite(spread + c.squares[j]) and spread > 1e-150):
        # The squares have overflowed or underflowed. A typical size has to do.
        spread = max(fabs(mean), fabs(c.pivot[j]))
    if spread <= 64.0 * DBL_EPSILON * fabs(center):
        # Constant up to rounding, which must not be blown up into a feature.
        spread = fabs(center)
    factor = 1.0 / spread if spread > 1e-300 else 1.0

    if keep == KEEP_FUNCTION or (keep == KEEP_ON_SWITCH and (center == 0) != (c.center[j] == 0)):
        # A switch alone changes the spread about twofold. The rest is growth, not to be kept.
        ratio = c.factor[j] / factor
        ratio = ratio if keep == KEEP_FUNCTION else min(ratio, 4.0)
        reexpress(w, counters, j, ratio, factor * (center - c.center[j]))
    set_center(c, j, center)
    c.factor[j] = factor
    return True
