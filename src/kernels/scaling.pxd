"""Column statistics, and the passage between standardized weights and the caller's units."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.stdint cimport int32_t

from kernels.lookahead cimport Lookahead, fetch_some
from kernels.rows cimport Reader, Row, plan_lookahead, read_in_turn
from kernels.shims cimport Unshared, check_index
from kernels.vectors cimport BLOCK, clamp, soft
from kernels.weights cimport Progress, Weights, line_count, line_length, line_start, place

# In the order of linclass._state.Keep.
cdef enum Keep:
    KEEP_STANDARDIZED
    KEEP_ON_SWITCH
    KEEP_FUNCTION

# Line for line, linclass._state.Scaling.table. The sums cover the non-zeros alone, as offsets
# from the first of them, so a zero costs nothing and a large mean cancels nothing.
cdef struct Columns:
    double* count
    double* pivot
    double* total
    double* squares
    double* center
    double* factor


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


cdef inline void tally(
    const Columns* c, Py_ssize_t j, const double* x, Py_ssize_t n, double weight
) noexcept nogil:
    """Add n values to the statistics of the columns from j on."""
    add_values(x, n, weight, c.count + j, c.pivot + j, c.total + j, c.squares + j)


cdef inline double tamed(const Columns* c, Py_ssize_t j, double x, double reach) noexcept nogil:
    """x, at most `reach` deviations from the centre. NaN and infinity come out as NaN."""
    cdef double limit = reach / c.factor[j]
    limit = limit if c.count[j] > 0.0 else INFINITY
    return clamp(x, c.center[j] - limit, c.center[j] + limit) + (x - x)


cdef inline void observe_rows(
    Reader* X, const double* row_weights, const Columns* c, Progress* progress, double reach
) noexcept nogil:
    """Add the rows to the statistics. `X` must give raw values."""
    cdef Py_ssize_t i, p, j
    cdef double weight
    cdef Row row
    cdef Lookahead ahead
    plan_lookahead(X, &ahead, 1, False)
    for i in range(X.n_rows):
        weight = 1.0 if row_weights == NULL else row_weights[i]
        if weight == 0.0:
            continue
        row = read_in_turn(X, i)
        progress.observed += weight
        if row.sparse:
            for p in range(row.size):
                j = row.columns[p]
                check_index(j, X.n_columns)
                X.values[p] = tamed(c, j, row.values[p], reach) if reach else row.values[p]
                tally(c, j, X.values + p, 1, weight)
            continue
        if reach:
            for j in range(row.size):
                X.values[j] = tamed(c, j, row.values[j], reach)
            row.values = X.values
        j = 0
        while j + BLOCK <= row.size:
            tally(c, j, row.values + j, BLOCK, weight)
            fetch_some(row.ahead)
            j += BLOCK
        tally(c, j, row.values + j, row.size - j, weight)


cdef inline void reexpress(
    const Weights* w, const Progress* progress, Py_ssize_t j, double ratio, double shift
) noexcept nogil:
    """Multiply column j's weights by `ratio`, then add `shift` times them to the biases."""
    cdef Py_ssize_t k, at
    cdef double active
    for k in range(w.n_outputs):
        at = place(w, k, j)
        active = soft(w.stored[at], progress.threshold)
        w.stored[at] = (w.stored[at] - active) + ratio * active
        w.bias[k] += shift * progress.scale * ratio * active
        if w.lag != NULL:
            w.lag[at] *= ratio
            w.bias_sum[k] += shift * (progress.lead * w.stored[at] - w.lag[at])


cdef inline bint rescale_column(
    const Columns* c, const Weights* w, const Progress* progress, Py_ssize_t j,
    bint may_center, Keep keep,
) noexcept nogil:
    """Set the column's centre and factor from its statistics. False if they are not finite."""
    check_index(j, w.n_columns)
    if c.count[j] == 0.0:
        return True
    cdef double per_value = 1.0 / c.count[j]
    cdef double offset = c.total[j] * per_value
    cdef double mean = c.pivot[j] + offset
    cdef double variance = max(c.squares[j] * per_value - offset * offset, 0.0)
    cdef double share = c.count[j] / progress.observed
    # Rounding in sums of weights must not invent a zero, nor decide an even split below.
    share = 1.0 if share > 1.0 - 1e-12 else share
    cdef double spread, center = 0.0, factor, ratio
    if may_center and share > 0.5 + 1e-12:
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
        reexpress(w, progress, j, ratio, factor * (center - c.center[j]))
    c.center[j], c.factor[j] = center, factor
    return True


cdef inline double per_step(const Weights* w, const Progress* progress) noexcept nogil:
    """What turns the sums into averages; 0 if there is nothing to average."""
    cdef double steps = progress.averaged_steps
    return 2.0 / (steps * (steps + 1.0)) if w.lag != NULL and steps > 0.0 else 0.0


cdef inline double predicting_weight(
    const Weights* w, const Progress* progress, double averaging, Py_ssize_t at
) noexcept nogil:
    if averaging:
        return (progress.lead * w.stored[at] - w.lag[at]) * averaging
    return progress.scale * soft(w.stored[at], progress.threshold)


cdef inline void publish_weights(
    const Weights* w, const Progress* progress, const double* factor,
    const int32_t* columns, const Weights* out,
) noexcept nogil:
    """Write the weights that predict, in the caller's units, for `columns` or else for all."""
    cdef double averaging = per_step(w, progress)
    cdef Py_ssize_t line, i, source, start
    cdef double* target
    for line in range(line_count(out)):
        source = line if columns == NULL else columns[line]
        start, target = line_start(w, source), out.stored + line_start(out, line)
        for i in range(line_length(w)):
            target[i] = predicting_weight(w, progress, averaging, start + i)
        if factor != NULL:
            for i in range(line_length(w)):
                target[i] *= factor[source if w.by_column else i]


cdef inline void publish_bias(
    const Weights* w, const Progress* progress, const Reader* scaled, double* out
) noexcept nogil:
    """Write the biases that go with those weights. With no list, any column may be centred."""
    cdef double bias, averaging = per_step(w, progress)
    cdef Py_ssize_t k, c, j
    cdef Py_ssize_t n_centred = scaled.n_centred if scaled.centred != NULL else w.n_columns
    for k in range(w.n_outputs):
        bias = w.bias_sum[k] * averaging if averaging else w.bias[k]
        for c in range(n_centred if scaled.factor != NULL else 0):
            j = scaled.centred[c] if scaled.centred != NULL else c
            bias -= (
                predicting_weight(w, progress, averaging, place(w, k, j))
                * scaled.factor[j] * scaled.center[j]
            )
        out[k] = bias
