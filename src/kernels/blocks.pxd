"""A pass over the rows in blocks, whose rows all take their errors from the same weights."""

from libc.stdint cimport int32_t

from kernels.entries cimport add_entries, score_entries
from kernels.job cimport Job, stay_responsive, weight_of
from kernels.lanes cimport Vector, get, put, splat, width
from kernels.lone cimport score_lone_output
from kernels.losses cimport Outputs, find_errors, traits_of
from kernels.products cimport Span, Table, add_rows, add_scores
from kernels.rows cimport Reader, prefetch_row_bounds
from kernels.shims cimport prefetch
from kernels.staging cimport (
    BLOCK, STRIP, Block, all_finite, expect_rows, fetch_rest, has_padding, stage_rows,
)


cdef inline Py_ssize_t row_at(const Job* job, Py_ssize_t position) noexcept nogil:
    position = min(position, job.length - 1)
    return position if job.order == NULL else job.order[position]


cdef inline void list_rows(const Job* job, Py_ssize_t position, Py_ssize_t* rows) noexcept nogil:
    """A block's worth from this position on, or from an earlier one where the rows run out."""
    cdef const int32_t* order = job.order
    cdef Py_ssize_t r
    if job.length < BLOCK:
        return
    position = min(position, job.length - BLOCK)
    for r in range(BLOCK):
        rows[r] = position + r if order == NULL else order[position + r]


cdef inline Py_ssize_t take_rows(
    Job* job, Block* block, Vector* weights, Py_ssize_t position, Py_ssize_t most
) except -1 nogil:
    """Choose up to `most` rows that have weight, and return the position after them."""
    cdef Py_ssize_t r, i, size = 0
    cdef int[BLOCK] labels
    job.rows_to_check -= BLOCK
    if job.rows_to_check < 0:
        stay_responsive(job)
    if job.row_weights == NULL and most == BLOCK and position + BLOCK <= job.length:
        list_rows(job, position, block.rows)  # As below, but in vectors.
        for r in range(BLOCK):
            labels[r] = job.labels[block.rows[r]]
        for r in range(BLOCK):
            put(<Vector*>block.labels, r, labels[r])
            put(weights, r, job.weight_unit)
        size, position = BLOCK, position + BLOCK
    while size < most and position < job.length:
        block.rows[size] = i = row_at(job, position)
        put(<Vector*>block.labels, size, job.labels[i])
        put(weights, size, weight_of(job, i) * job.weight_unit)
        size, position = size + (weight_of(job, i) != 0.0), position + 1
    for r in range(size, BLOCK):
        block.rows[r] = block.rows[0]
        put(weights, r, 0.0)
    list_rows(job, position + block.distance, block.coming)
    for r in range(BLOCK):
        prefetch(job.labels + block.coming[r])
    for r in range(BLOCK if job.row_weights != NULL else 0):
        prefetch(job.row_weights + block.coming[r])
    for r in range(BLOCK if job.X.sparse else 0):
        prefetch_row_bounds(&job.X, row_at(job, position + block.distance + BLOCK + r))
    block.size = size
    expect_rows(&job.X, block)
    return position


cdef inline void score_dense(
    Reader* X, Block* block, const Table* table, bint quick, Vector* z
) noexcept nogil:
    cdef Py_ssize_t size, first = 0, d = table.n_columns
    cdef Table strip = table[0]
    cdef bint plain = quick and not block.whitening.size
    if plain and table.n_outputs == 1 and d > BLOCK:
        score_lone_output(X, block, table, z)
        return
    while first < d:
        size = min(d - first, <Py_ssize_t>STRIP) if plain else d
        stage_rows(X, block, first, size, quick, <Vector*>block.norms)
        strip.weights = <Vector*>table.weights + first // width(z)
        add_scores(X, block, &strip, Span(0, size, 1), z)
        first += size


cdef inline void score_block(Job* job, Block* block, const Table* table, Vector* z) noexcept nogil:
    """Stage the rows, and find their norms and scores. NaN or infinity shows in each score."""
    cdef Vector* norms = <Vector*>block.norms
    cdef Py_ssize_t k, v, per_block = BLOCK // width(z)
    cdef bint quick = not job.X.sparse and has_padding(&job.X, block)
    while True:
        for v in range(per_block):
            norms[v] = splat(z[0], 0.0)
            for k in range(table.n_outputs):
                z[k * per_block + v] = splat(z[0], get(<Vector*>table.bias, k))
        if job.X.sparse:
            score_entries(&job.X, block, table, z)
        else:
            score_dense(&job.X, block, table, quick, z)
        if not quick or all_finite(norms):
            return
        quick = False


cdef inline void find_block_errors(const Job* job, Block* block, Vector* errors) noexcept nogil:
    cdef Outputs out = job.outputs
    cdef Py_ssize_t v
    out.stride = BLOCK // width(errors)
    for v in range(out.stride):
        (<Vector*>block.due)[v] = find_errors(
            &out, (<Vector*>block.labels)[v], (<Vector*>block.weights)[v],
            <Vector*>block.scores + v, errors + v, <Vector*>block.costs + v,
        )


cdef inline double sum_over_rows(const Vector* values) noexcept nogil:
    cdef double[4] sums
    cdef Py_ssize_t r
    for r in range(4):
        sums[r] = (
            (get(values, r) + get(values, r + 4)) + (get(values, r + 8) + get(values, r + 12))
        )
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline void add_block(Job* job, Block* block, const Table* table, const Vector* errors
                           ) noexcept nogil:
    """weights += errors @ rows, and likewise for the biases."""
    cdef Vector* bias = <Vector*>table.bias
    cdef Py_ssize_t k
    if job.X.sparse:
        add_entries(block, table, errors, traits_of(job.outputs.loss).sparse)
    else:
        add_rows(&job.X, block, table, errors, traits_of(job.outputs.loss).sparse)
        fetch_rest(&job.X, block)
    for k in range(table.n_outputs * job.settings.fit_intercept):
        put(bias, k, get(bias, k) + sum_over_rows(errors + k * (BLOCK // width(errors))))


cdef inline void settle_costs(Job* job, Block* block, Vector* costs) noexcept nogil:
    """Move the lanes' costs into the job's, before rounding builds up in them."""
    cdef Py_ssize_t k, v, per_block = BLOCK // width(costs)
    for k in range(job.outputs.count):
        job.costs[k] += sum_over_rows(costs + k * per_block)
        for v in range(per_block):
            costs[k * per_block + v] = splat(costs[0], 0.0)


cdef inline int sum_gradient(
    Job* job, Block* block, const Table* table, const Table* gradient, Vector* errors
) except -1 nogil:
    """Add Σ weight·error·x over all rows to the gradient."""
    cdef Vector* weights = <Vector*>block.weights
    cdef Py_ssize_t v, position = 0, per_block = BLOCK // width(errors)
    while position < job.length:
        position = take_rows(job, block, weights, position, BLOCK)
        if block.size == 0:
            break
        score_block(job, block, table, <Vector*>block.scores)
        if not all_finite(<Vector*>block.scores):
            job.tally.finite = False
            break
        find_block_errors(job, block, errors)
        for v in range(table.n_outputs * per_block):
            errors[v] *= weights[v % per_block]
        add_block(job, block, gradient, errors)
    settle_costs(job, block, <Vector*>block.costs)
    return 0
