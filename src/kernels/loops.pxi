# From a job to the loop that runs it.
#
# The kernels are written once, for every case. Cython makes a copy of `run_loop` for each
# combination of the types below, in which the C compiler drops the branches of all other cases.

cdef enum Dense:
    DENSE
cdef enum Sparse:
    SPARSE
cdef enum AnyStorage:
    ANY_STORAGE
ctypedef fused Storage:
    Dense
    Sparse
    AnyStorage

cdef enum OneOutput:
    ONE_OUTPUT
cdef enum ManyOutputs:  # Or any number.
    MANY_OUTPUTS
ctypedef fused Width:
    OneOutput
    ManyOutputs

cdef enum LearnRows:
    LEARN_ROWS
cdef enum LearnBatches:
    LEARN_BATCHES
cdef enum Track:
    TRACK
cdef enum SumGradient:
    SUM_GRADIENT
# LearnRows with no options, for any loss and for the textbook's own two. A short row is so little
# work that even branches not taken show.
cdef enum PlainRows:
    PLAIN_ROWS
cdef enum PlainPerceptron:
    PLAIN_PERCEPTRON
cdef enum PlainAdaline:
    PLAIN_ADALINE
ctypedef fused Task:
    LearnRows
    LearnBatches
    Track
    SumGradient
    PlainRows
    PlainPerceptron
    PlainAdaline


cdef bint is_plain(const Job* job) noexcept nogil:
    return (
        job.settings.l1 == job.settings.l2 == job.settings.power == job.counters.threshold == 0.0
        and job.counters.scale == job.counters.slowdown == 1.0
        and job.row_weights == NULL and job.weights.sum_offset == NULL and job.X.factor == NULL
    )


cdef int run_loop(Job* shared, Task task, Storage storage, Width width) except -1 nogil:
    # The job is copied, and a lone output moved into locals, so that they can live in registers.
    cdef Job job = shared[0]
    cdef double z = 0.0, error = 0.0, cost = 0.0, unlogged = 1.0, bias = job.weights.bias[0]
    cdef double[16] spare  # As `job.spare`, for one output.
    cdef Lookahead ahead
    cdef Batch everything
    cdef Py_ssize_t k

    # These assignments change nothing, except what the compiler knows.
    if Storage is not AnyStorage:
        job.X.sparse = job.weights.by_column = Storage is Sparse
    job.outputs.stride = 1
    if Task is PlainRows or Task is PlainPerceptron or Task is PlainAdaline:
        job.settings.l1 = job.settings.l2 = job.settings.power = job.counters.threshold = 0.0
        job.counters.scale = job.counters.slowdown = 1.0
        job.row_weights, job.outputs.tapered = NULL, False
        job.weights.sum_offset, job.X.factor, job.X.n_centred = NULL, NULL, 0
    if Task is PlainPerceptron or Task is PlainAdaline:
        job.outputs.loss = SIGN if Task is PlainPerceptron else IDENTITY
    job.weights.ignores_ties = Task is Track or traits_of(job.outputs.loss).smooth
    if Width is OneOutput:
        if traits_of(job.outputs.loss).joint:
            return 0  # Joint losses have many outputs, and would keep these out of the registers.
        job.outputs.count = job.weights.n_outputs = job.weights.stride = 1
        job.z, job.errors, job.weights.bias = &z, &error, &bias
        job.costs, job.outputs.unlogged, job.mistaken = &cost, &unlogged, NULL
        job.spare = spare

    plan_lookahead(&job.X, &ahead, job.outputs.count, job.weights.ignores_ties)
    if Task is LearnBatches:
        learn_batches(&job)
    elif Task is Track:
        if Width is OneOutput:
            job.batch_size = 1
        track(&job)
    elif Task is SumGradient:
        everything.start, everything.stop = 0, job.length
        gather_gradient(&job, &everything, False)
    else:
        learn_each_row(&job)

    for k in range(job.outputs.count):
        settle_log(&job.costs[k], &job.outputs.unlogged[k])
    if Width is OneOutput:
        shared.costs[0], shared.weights.bias[0] = cost, bias
    shared.counters, shared.tally = job.counters, job.tally
    return 0


cdef int run_task(Job* job, Task task) except -1 nogil:
    if job.X.sparse:
        if job.outputs.count == 1:
            return run_loop(job, task, SPARSE, ONE_OUTPUT)
        return run_loop(job, task, SPARSE, MANY_OUTPUTS)
    if job.outputs.count == 1:
        return run_loop(job, task, DENSE, ONE_OUTPUT)
    return run_loop(job, task, DENSE, MANY_OUTPUTS)


cdef int learn(Job* job) except -1 nogil:
    if job.settings.automatic:
        # Each copy takes seconds to compile, so only the quickest case gets its own.
        if job.batch_size == 1 and job.outputs.count == 1 and not job.X.sparse:
            return run_loop(job, TRACK, DENSE, ONE_OUTPUT)
        return run_loop(job, TRACK, ANY_STORAGE, MANY_OUTPUTS)
    if job.batch_size > 1:
        return run_task(job, LEARN_BATCHES)
    if not is_plain(job):
        return run_task(job, LEARN_ROWS)
    if job.outputs.loss == SIGN:
        return run_task(job, PLAIN_PERCEPTRON)
    if job.outputs.loss == IDENTITY:
        return run_task(job, PLAIN_ADALINE)
    return run_task(job, PLAIN_ROWS)


cdef int descend_loop(
    Job* shared, Block* block, Descent* descent, Storage storage, Width width
) except -1 nogil:
    cdef Job job = shared[0]
    cdef Descent d = descent[0]
    job.X.sparse = Storage is Sparse
    d.by_column = Storage is Sparse and Width is ManyOutputs
    if Width is OneOutput:
        job.outputs.count = d.table.n_outputs = d.stepped.n_outputs = d.n_lines = d.n_own = 1
    if Width is OneOutput or Storage is Sparse:
        d.team.size, d.team.rank, d.first_output = 1, 0, 0
    descend(&job, block, &d)
    shared[0], descent[0] = job, d
    return 0


cdef int descend_all(Job* job, Block* block, Descent* descent) except -1 nogil:
    if job.X.sparse:
        if job.outputs.count == 1:
            return descend_loop(job, block, descent, SPARSE, ONE_OUTPUT)
        return descend_loop(job, block, descent, SPARSE, MANY_OUTPUTS)
    if job.outputs.count == 1:
        return descend_loop(job, block, descent, DENSE, ONE_OUTPUT)
    return descend_loop(job, block, descent, DENSE, MANY_OUTPUTS)


cdef int gradient_loop(Job job, Block* block, Table table, Table gradient, Width width
                       ) except -1 nogil:
    """Whether the scores were finite."""
    if Width is OneOutput:
        job.outputs.count = table.n_outputs = gradient.n_outputs = 1
    sum_gradient(&job, block, &table, &gradient, <Doubles*>block.errors)
    return job.tally.finite


cdef bint score_loop(
    Reader X, Weights w, double* room, double* scores, int16_t* labels, Storage storage, Width width
) noexcept nogil:
    X.sparse = w.by_column = Storage is Sparse
    X.factor, X.n_centred, w.ignores_ties = NULL, 0, False
    if Width is OneOutput:
        w.n_outputs = w.stride = 1
    return score_rows(&X, &w, room, scores, labels)


cdef bint score_all(
    const Reader* X, const Weights* w, double* room, double* scores, int16_t* labels
) noexcept nogil:
    if X.sparse:
        if w.n_outputs == 1:
            return score_loop(X[0], w[0], room, scores, labels, SPARSE, ONE_OUTPUT)
        return score_loop(X[0], w[0], room, scores, labels, SPARSE, MANY_OUTPUTS)
    if w.n_outputs == 1:
        return score_loop(X[0], w[0], room, scores, labels, DENSE, ONE_OUTPUT)
    return score_loop(X[0], w[0], room, scores, labels, DENSE, MANY_OUTPUTS)


# The other kernels are inline all the way down too. Each is compiled once, here.

cdef void observe_all(
    Reader X, Py_ssize_t start, const double* row_weights, const Scaling* scaling, double* observed
) noexcept nogil:
    observe_rows(&X, start, row_weights, scaling, observed)


cdef double sum_penalty(
    const Weights* w, const Counters* counters, double l1, double l2
) noexcept nogil:
    return penalty_of(w, counters, l1, l2)


cdef double current_penalty(const Job* job) noexcept nogil:
    if not (traits_of(job.outputs.loss).smooth and (job.settings.l1 or job.settings.l2)):
        return 0.0
    return sum_penalty(&job.weights, &job.counters, job.settings.l1, job.settings.l2)


cdef void all_probabilities(
    Loss loss, Py_ssize_t n_rows, Py_ssize_t n_outputs, const double* z, double* room, double* p
) noexcept nogil:
    find_probabilities(loss, n_rows, n_outputs, z, <Doubles*>room, p)
