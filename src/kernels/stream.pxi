# The step of a stream: all that one `partial_fit` does to a state.

cdef enum:
    FREE_WORK = 16384  # The weights that any call may read without being noticeably slower.

cdef struct Stream:
    Py_ssize_t n_classes, n_values
    bint balanced
    double* class_totals
    double* class_weights  # NULL without any.
    double* row_weights  # Room for a weight per row.
    # For a confined job: the columns that its rows can change, in order.
    int32_t* columns
    Py_ssize_t n_columns


cdef void balance(Job* job, Stream* stream) noexcept nogil:
    """Give each class seen so far the same total weight."""
    cdef double* weights = stream.class_weights
    cdef double* totals = stream.class_totals
    cdef Py_ssize_t i, n_present = 0
    cdef double total = 0.0
    fill(weights, stream.n_classes, 0.0)
    for i in range(job.length):
        weights[job.labels[i]] += weight_of(job, i)
    for i in range(stream.n_classes):
        totals[i] += weights[i]
        total, n_present = total + totals[i], n_present + (totals[i] > 0.0)
    for i in range(stream.n_classes):
        weights[i] = total / n_present / totals[i] if totals[i] > 0.0 else 0.0


cdef bint weigh(Job* job, Stream* stream) noexcept nogil:
    """Apply the class weights. False if a row that no loop will read is not finite."""
    cdef Py_ssize_t i
    cdef Reader X = job.X
    cdef Row row
    if stream.balanced:
        balance(job, stream)
    if stream.class_weights != NULL:
        for i in range(job.length):
            stream.row_weights[i] = stream.class_weights[job.labels[i]] * weight_of(job, i)
        job.row_weights = stream.row_weights
    X.factor, X.n_centred, X.ahead = NULL, 0, NULL
    for i in range(job.length if job.row_weights != NULL else 0):
        if job.row_weights[i] == 0.0:
            row = read_row(&X, i)
            if not are_finite(row.values, row.size):
                return False
    return True


cdef bint are_finite(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if not isfinite(values[i]):
            return False
    return True


cdef bint standardize_batch(Job* job, const Stream* stream) noexcept nogil:
    """Add the rows to the statistics. Assigned weights keep their scores until those settle."""
    cdef Scaling* c = &job.scaling
    cdef Counters* counters = &job.counters
    cdef Py_ssize_t i, j
    cdef Keep keep
    observe_all(job.X, 0, job.row_weights, c, &counters.observed)
    for i in range(stream.n_columns if job.confined else job.X.n_columns):
        j = stream.columns[i] if job.confined else i
        keep = KEEP_ON_SWITCH if counters.rows else KEEP_STANDARDIZED
        if counters.settles_at and (
            counters.rows < counters.settles_at or (c.center[j] == 0.0 and c.factor[j] == 1.0)
        ):
            keep = KEEP_FUNCTION
        if not rescale_column(c, &job.weights, counters, j, keep):
            return False
    job.X.n_centred = c.listed[0] if job.X.sparse else 0
    return True


cdef double recent_penalty(Job* job, const Stream* stream) noexcept nogil:
    """Measuring reads every weight, so a wide sparse model waits until calls have paid for it."""
    cdef Counters* counters = &job.counters
    counters.penalty_age += stream.n_values * job.outputs.count + FREE_WORK
    if (
        counters.penalty_age >= job.weights.n_columns * job.outputs.count
        or not (job.settings.l1 or job.settings.l2)
    ):
        counters.penalty, counters.penalty_age = current_penalty(job), 0.0
    return counters.penalty


cdef bint ends_finite(const Job* job, const Stream* stream) noexcept nogil:
    """The last step has no later score to show that it overflowed."""
    cdef const Weights* w = &job.weights
    cdef double size = job.counters.mean_norm
    cdef const double* line
    cdef Py_ssize_t i, k
    for k in range(w.n_outputs):
        size += w.bias[k] + job.costs[k]
    if not job.confined:
        return isfinite(size + sum_penalty(w, &job.counters, 0.0, 1.0))
    for i in range(stream.n_columns):
        line = w.stored + line_start(w, stream.columns[i])
        for k in range(w.n_outputs):
            size += 0.5 * (job.counters.scale * line[k]) * (job.counters.scale * line[k])
    return isfinite(size)


cdef int take_step(Job* job, Stream* stream) except -1 nogil:
    """If `job.tally.finite` ends up false, the state is spoiled."""
    job.tally.finite = weigh(job, stream) and (
        job.scaling.factor == NULL or job.settings.automatic or standardize_batch(job, stream)
    )
    if job.tally.finite:
        job.tally.penalty = recent_penalty(job, stream)
        fill(job.costs, job.outputs.count, 0.0)
        learn(job)
        job.tally.finite = job.tally.finite and ends_finite(job, stream)
    return 0
