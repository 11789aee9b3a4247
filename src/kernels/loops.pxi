# From a job to the loop that runs it.
#
# The kernels are written once, for every case. Cython makes a copy of `run_loop` for each
# combination of the types below, in which the C compiler drops the branches of all other cases.

cdef enum Dense:
    DENSE
cdef enum Sparse:
    SPARSE
ctypedef fused Storage:
    Dense
    Sparse

cdef enum OneOutput:
    ONE_OUTPUT
cdef enum ManyOutputs:
    MANY_OUTPUTS
ctypedef fused Width:
    OneOutput
    ManyOutputs

cdef enum LearnRows:
    LEARN_ROWS
cdef enum LearnBatches:
    LEARN_BATCHES
cdef enum SumGradient:
    SUM_GRADIENT
# LearnRows, with the options as a numeric or an automatic eta leaves them. A short row is so
# little work that even branches not taken show.
cdef enum TextbookRows:
    TEXTBOOK_ROWS
cdef enum AutomaticRows:
    AUTOMATIC_ROWS
ctypedef fused Task:
    LearnRows
    LearnBatches
    SumGradient
    TextbookRows
    AutomaticRows

cdef enum AnyRule:
    ANY_RULE
cdef enum OnlyPerceptron:
    ONLY_PERCEPTRON
cdef enum OnlyAdaline:
    ONLY_ADALINE
ctypedef fused Rules:
    AnyRule
    OnlyPerceptron
    OnlyAdaline


cdef bint is_plain(const Job* job) noexcept nogil:
    return (
        job.settings.l1 == job.settings.l2 == job.settings.power == job.progress.threshold == 0.0
        and job.progress.scale == job.progress.slowdown == 1.0
        and job.row_weights == NULL and job.X.reach == 0.0
    )


cdef int run_loop(
    Job* shared, Task task, Rules rules, Storage storage, Width width
) except -1 nogil:
    # The job is copied, and a lone output moved into locals, so that they can live in registers.
    cdef Job job = shared[0]
    cdef double z = 0.0, error = 0.0, loss = 0.0, unlogged = 1.0, bias = job.weights.bias[0]
    cdef Lookahead ahead
    cdef Batch everything
    cdef Py_ssize_t k

    # These assignments change nothing, except what the compiler knows.
    job.X.sparse = job.weights.by_column = Storage is Sparse
    if Task is TextbookRows or Task is AutomaticRows:
        job.settings.l1 = job.settings.l2 = job.settings.power = job.progress.threshold = 0.0
        job.progress.scale = job.progress.slowdown = 1.0
        job.row_weights, job.X.reach, job.settings.automatic = NULL, 0.0, Task is AutomaticRows
    if Task is TextbookRows:
        job.weights.lag, job.X.factor, job.X.n_centred = NULL, NULL, 0
    if Rules is not AnyRule:
        job.settings.rule = PERCEPTRON if Rules is OnlyPerceptron else ADALINE
    job.weights.ignores_ties = job.settings.rule >= ADALINE
    if Width is OneOutput:
        job.outputs.count = job.weights.n_outputs = 1
        job.weights.stride = 1
        job.outputs.z, job.outputs.errors, job.weights.bias = &z, &error, &bias
        job.outputs.losses, job.outputs.unlogged, job.mistaken = &loss, &unlogged, NULL

    plan_lookahead(&job.X, &ahead, job.outputs.count, job.settings.rule >= ADALINE)
    if Task is LearnBatches:
        learn_batches(&job)
    elif Task is SumGradient:
        everything.start, everything.stop = 0, job.length
        gather_gradient(&job, &everything, False)
    else:
        learn_rows(&job)

    for k in range(job.outputs.count):
        settle_log_loss(&job.outputs.losses[k], &job.outputs.unlogged[k])
    if Width is OneOutput:
        shared.outputs.losses[0], shared.weights.bias[0] = loss, bias
    shared.progress, shared.tally = job.progress, job.tally
    return 0


cdef int run_task(Job* job, Task task, Rules rules) except -1 nogil:
    if job.X.sparse:
        if job.outputs.count == 1:
            return run_loop(job, task, rules, SPARSE, ONE_OUTPUT)
        return run_loop(job, task, rules, SPARSE, MANY_OUTPUTS)
    if job.outputs.count == 1:
        return run_loop(job, task, rules, DENSE, ONE_OUTPUT)
    return run_loop(job, task, rules, DENSE, MANY_OUTPUTS)


cdef int run_by_rule(Job* job, Task task) except -1 nogil:
    if job.settings.rule == PERCEPTRON:
        return run_task(job, task, ONLY_PERCEPTRON)
    if job.settings.rule == ADALINE:
        return run_task(job, task, ONLY_ADALINE)
    return run_task(job, task, ANY_RULE)


cdef int learn(Job* job) except -1 nogil:
    if job.batch_size > 1:
        return run_task(job, LEARN_BATCHES, ANY_RULE)
    if is_plain(job) and job.settings.automatic:
        return run_by_rule(job, AUTOMATIC_ROWS)
    if is_plain(job) and job.weights.lag == NULL and job.X.factor == NULL:
        return run_by_rule(job, TEXTBOOK_ROWS)
    return run_task(job, LEARN_ROWS, ANY_RULE)


cdef bint score_loop(
    Reader X, Weights w, double* room, double* scores, int16_t* labels, Storage storage, Width width
) noexcept nogil:
    X.sparse = w.by_column = Storage is Sparse
    X.factor, X.reach, X.n_centred, w.ignores_ties = NULL, 0.0, 0, False
    if Width is OneOutput:
        w.n_outputs = w.stride = 1
    if Storage is Dense and X.column_stride:
        return score_columns(&X, &w, room, scores, labels)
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
