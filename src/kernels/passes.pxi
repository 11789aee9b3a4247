# Binding for the passes that work on weights of their own: automatic fits, gradients and scores.

cdef float* as_floats(const double[::1] values, list owned) except NULL:
    cdef float* floats = <float*>scratch(owned, whole_blocks(values.shape[0]) * sizeof(float))
    cdef Py_ssize_t j
    for j in range(values.shape[0]):
        floats[j] = <float>min(values[j], 1e30)
    return floats


cdef double* boosted(const double* factor, const double[::1] boost, list owned) except NULL:
    cdef double* products = numbers(owned, boost.shape[0])
    cdef Py_ssize_t j
    for j in range(boost.shape[0]):
        products[j] = factor[j] * boost[j]
    return products


cdef Descent bind_descent(iterate, plan, Py_ssize_t batch_size, list owned) except *:
    cdef float[:, :, ::1] tables = iterate.tables
    cdef float[:, ::1] biases = iterate.biases
    cdef Descent d
    memset(&d, 0, sizeof(d))
    d.by_column, d.n_lines = iterate.by_column, tables.shape[1]
    d.table = Table(
        &tables[0, 0, 0], &biases[0, 0], biases.shape[1], iterate.n_columns, tables.shape[2]
    )
    require(len(plan.l2) == len(plan.boost) == d.table.n_columns, "plans")
    require(tables.shape[0] == 2 + (plan.l1 is not None), "plans")
    d.stepped, d.average, d.average_bias = d.table, &tables[1, 0, 0], &biases[1, 0]
    cdef size_t size = d.n_lines * d.table.stride * sizeof(float)
    if batch_size > BLOCK:
        d.stepped.weights = memcpy(scratch(owned, size), d.table.weights, size)
        size = d.table.n_outputs * sizeof(float)
        d.stepped.bias = memcpy(scratch(owned, size), d.table.bias, size)
    d.l2 = as_floats(plan.l2, owned)
    if plan.l1 is not None:
        d.l1, d.paid = as_floats(plan.l1, owned), &tables[2, 0, 0]
    d.mean_weight, d.top_rate, d.far_norm = plan.mean_weight, plan.top_rate, plan.far_norm
    d.largest_gain, d.blocks_per_sweep = plan.largest_gain, plan.blocks_per_sweep
    d.steps, d.blocks = iterate.steps, iterate.blocks
    d.squared_gradients = iterate.squared_gradients
    d.threshold, d.average_threshold = iterate.threshold, iterate.average_threshold
    d.slowdown = iterate.slowdown
    return d


@cython.final
cdef class Shared:
    """What the threads of an automatic fit have in common."""

    cdef list owned
    cdef Team team
    cdef int32_t* order

    def __init__(self, Py_ssize_t n_threads, Py_ssize_t n_outputs, Py_ssize_t n_rows):
        self.owned = owned = []
        self.team.size = n_threads
        self.team.meetings = <Py_ssize_t*>scratch(owned, n_threads * SPACING * sizeof(Py_ssize_t))
        self.team.scores = <float*>scratch(owned, 2 * n_outputs * BLOCK * sizeof(float))
        self.team.squares = numbers(owned, 2 * n_outputs)
        self.order = <int32_t*>scratch(
            owned, (n_rows + 1 + runs_per_stratum(n_rows)) * sizeof(int32_t)
        )


cdef list run_descent(
    iterate, plan, examples, settings, generator, Py_ssize_t batch_size, Py_ssize_t n_epochs,
    Shared shared, Team team,
):
    cdef list owned = [], tallies = []
    cdef Descent d = bind_descent(iterate, plan, batch_size, owned)
    cdef Py_ssize_t n_outputs = d.table.n_outputs
    cdef Job job
    cdef Block block
    d.team, d.first_output = team, n_outputs * team.rank // team.size
    d.n_own = n_outputs * (team.rank + 1) // team.size - d.first_output
    cdef Table own = own_part(&d, d.table)
    bind_rule(&job, settings, n_outputs, owned)
    job.scaling = bind_scaling(plan.scaling, d.table.n_columns)
    job.scaling.factor = boosted(job.scaling.factor, plan.boost, owned)
    bind_examples(&job, examples, d.table.n_columns, 0, owned)
    require(job.labels != NULL and d.by_column == (job.X.sparse and n_outputs > 1), "examples")
    require(team.size == 1 or not (job.X.sparse or batch_size > BLOCK), "threads")
    job.batch_size, job.weight_unit = max(batch_size, <Py_ssize_t>BLOCK), plan.weight_unit
    make_block(&block, &job.X, &d.table, sizeof(float), True, owned)
    block.pace = block.pace * count_fetches(&d.table, True) // count_fetches(&own, True)
    block.whitening = bind_whitening(plan, owned)
    cdef bitgen_t* bits = NULL if generator is None else bind_generator(generator)
    if bits != NULL:
        job.order = shared.order
    for _ in range(n_epochs):
        job.tally.weight = 0.0
        fill(job.costs, n_outputs, 0.0)
        with nogil:
            meet(&team)
            if bits != NULL and team.rank == 0:
                stratify(shared.order, job.length, shared.order + job.length + 1, bits)
            meet(&team)
            descend_all(&job, &block, &d)
        tallies.append(tally_of(&job))
        PyErr_CheckSignals()
    if team.rank == 0:
        unbind_descent(iterate, &d)
    return tallies


cdef int unbind_descent(iterate, const Descent* d) except -1:
    iterate.steps, iterate.blocks = d.steps, d.blocks
    iterate.squared_gradients = d.squared_gradients
    iterate.threshold, iterate.average_threshold = d.threshold, d.average_threshold
    return 0


cdef Whitening bind_whitening(plan, list owned) except *:
    cdef Py_ssize_t size = len(plan.whitened)
    if size == 0:
        return Whitening(NULL, NULL, NULL, 0)
    cdef const int32_t[::1] columns = plan.whitened
    cdef const double[:, ::1] matrix = plan.whitening
    require(matrix.shape[0] == matrix.shape[1] == size, "whitening")
    return Whitening(&columns[0], &matrix[0, 0], numbers(owned, 2 * size), size)


cdef int find_slope(
    Job* job, const double[:, :] weights, double[:, :] downhill, list owned
) except -1:
    """In blocks, unless the textbook's order of sums must be kept."""
    cdef Weights* w = &job.weights
    cdef Py_ssize_t k, j, n_outputs = weights.shape[0], d = weights.shape[1] - 1
    cdef bint in_blocks = job.settings.automatic and job.labels != NULL
    w.by_column, w.n_outputs, w.n_columns = job.X.sparse, n_outputs, d
    w.stride = line_length(w)
    if not w.by_column or (in_blocks and n_outputs > 1):
        w.stride = whole_blocks(w.stride)
    w.stored, w.bias = numbers(owned, line_count(w) * w.stride), numbers(owned, n_outputs)
    job.gradient.table = numbers(owned, line_count(w) * w.stride)
    job.gradient.bias, job.counters.scale = numbers(owned, n_outputs), 1.0
    cdef Table table = Table(w.stored, w.bias, n_outputs, d, w.stride)
    cdef Table gradient = Table(job.gradient.table, job.gradient.bias, n_outputs, d, w.stride)
    cdef Block block
    if in_blocks:
        make_block(&block, &job.X, &table, sizeof(double), True, owned)
    with nogil:
        for j in range(d):
            for k in range(n_outputs):
                w.stored[place(w, k, j)] = weights[k, j]
        for k in range(n_outputs):
            w.bias[k] = weights[k, d]
        if not in_blocks:
            run_task(job, SUM_GRADIENT)
        elif n_outputs == 1:
            job.tally.finite = gradient_loop(job[0], &block, table, gradient, ONE_OUTPUT)
        else:
            job.tally.finite = gradient_loop(job[0], &block, table, gradient, MANY_OUTPUTS)
        for j in range(d):
            for k in range(n_outputs):
                downhill[k, j] = job.gradient.table[place(w, k, j)]
        for k in range(n_outputs):
            downhill[k, d] = job.gradient.bias[k]
    return 0


cdef bint score_in_blocks(
    Reader* X, const Weights* w, double* room, double* scores, int16_t* labels, list owned
) except -1:
    """Classes are first chosen in single precision, where that repays converting the weights."""
    cdef Py_ssize_t k, j, n_outputs = w.n_outputs, d = w.n_columns
    cdef bint screens = scores == NULL and n_outputs > 1 and X.n_rows >= 64 and 32 <= d <= 1 << 16
    cdef Table table = Table(w.stored, w.bias, n_outputs, d, w.stride)
    cdef float* floats = <float*>scratch(owned, screens * n_outputs * (d + 1) * sizeof(float))
    cdef Table rough = Table(floats, floats + screens * n_outputs * d, n_outputs, d, d)
    cdef const double* line
    cdef double size = 0.0, bias_size = 0.0
    cdef Block block
    make_block(&block, X, &table, sizeof(double), False, owned)
    with nogil:
        if screens:
            for k in range(n_outputs):
                line, floats[n_outputs * d + k] = w.stored + k * w.stride, <float>w.bias[k]
                for j in range(d):
                    floats[k * d + j] = <float>line[j]
                size = max(size, sqrt(quick_dot(line, line, d, NULL)))
                bias_size = max(bias_size, fabs(w.bias[k]))
            size = size if size < 1e30 else NAN  # Beyond single precision, all is in doubt.
            screen_blocks(X, &block, &rough, <Floats*>room, size, bias_size, labels)
            block.pace = 0
        return score_blocks(X, &block, &table, room, scores, labels, screens)
