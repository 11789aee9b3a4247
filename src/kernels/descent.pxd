"""An epoch of an automatic fit: a step per block, and a sweep over all weights now and then."""

from libc.math cimport pow, sqrt
from libc.string cimport memcpy

from kernels.blocks cimport (
    add_block, find_block_errors, row_at, score_block, settle_costs, sum_over_rows, take_rows,
)
from kernels.job cimport Job
from kernels.lanes cimport clip, larger, smaller, splat, width
from kernels.losses cimport traits_of
from kernels.products cimport Table
from kernels.rows cimport locate_row, stored_column
from kernels.shims cimport Floats
from kernels.staging cimport BLOCK, Block, all_finite
from kernels.team cimport Team, meet, turn

cdef struct Descent:
    # Rows are scored with `table`, and their steps go to `stepped`. These differ only in a batch.
    Table table, stepped
    float* average
    float* average_bias
    float* paid  # What l1 has taken off the weights, or NULL.
    bint by_column
    Py_ssize_t n_lines
    const float* l2  # For each column.
    const float* l1
    # As in linclass._model.iterate.
    double mean_weight, top_rate, far_norm, largest_gain, blocks_per_sweep
    double squared_gradients, steps, blocks, threshold, average_threshold, slowdown
    double rate
    Team team
    Py_ssize_t first_output, n_own  # Those that this thread scores and steps.


cdef inline Floats per_column(
    const Descent* d, const float* values, Py_ssize_t line, Py_ssize_t v, Floats like
) noexcept nogil:
    return splat(like, values[line]) if d.by_column else (<const Floats*>values)[v]


cdef inline Table own_part(const Descent* d, Table table) noexcept nogil:
    table.weights = <float*>table.weights + d.first_output * table.stride
    table.bias, table.n_outputs = <float*>table.bias + d.first_output, d.n_own
    return table


cdef inline void set_rate(const Job* job, Descent* d, double squared_weights) noexcept nogil:
    """Distance over gradients (Ivgi, Hinder and Carmon, 2023), below a stable limit."""
    cdef double distance = 1.0 + sqrt(squared_weights / d.table.n_outputs)
    if job.settings.power != 0.0:
        d.rate = d.top_rate / pow(d.steps + 1.0, job.settings.power)
    else:
        d.rate = min(d.top_rate, 1.5 * distance / sqrt(d.squared_gradients))
    d.rate = min(d.rate, d.top_rate * BLOCK / job.batch_size) * d.slowdown


cdef inline void measure(Job* job, Descent* d, Floats* w) noexcept nogil:
    """Set the rate, and the penalty for the history."""
    cdef Floats[BLOCK] squares, penalties
    cdef Floats zero = splat(w[0], 0.0), size
    cdef Py_ssize_t line, v, per_block = BLOCK // width(w), n_vectors = d.table.stride // width(w)
    for v in range(per_block):
        squares[v] = penalties[v] = zero
    for line in range(d.n_lines):
        for v in range(n_vectors):
            size = larger(w[v], -w[v])
            squares[v % per_block] += size * size
            penalties[v % per_block] += size * (
                splat(zero, 0.5) * size * per_column(d, d.l2, line, v, zero)
                + (zero if d.paid == NULL else per_column(d, d.l1, line, v, zero))
            )
        w += n_vectors
    job.tally.penalty = sum_over_rows(penalties)
    set_rate(job, d, sum_over_rows(squares))


cdef inline void sweep(Job* job, Descent* d, double n_rows, double n_blocks) noexcept nogil:
    """Pay the penalties for these rows, update the average, and set the rate."""
    cdef double length = d.rate * n_rows * d.mean_weight, kept = d.blocks / (d.blocks + n_blocks)
    cdef double newest = 1.0 - kept * kept * kept
    cdef Floats* w = <Floats*>d.table.weights
    cdef Floats* average = <Floats*>d.average
    cdef Floats* paid = <Floats*>d.paid
    cdef Floats[BLOCK] squares
    cdef Floats one = splat(w[0], 1.0), total, weight
    cdef Py_ssize_t line, v, per_block = BLOCK // width(w), n_vectors = d.table.stride // width(w)
    cdef Py_ssize_t at = d.first_output * n_vectors, n_lines = d.n_lines if d.by_column else d.n_own
    cdef float* bias = <float*>d.table.bias
    cdef double* per_output = d.team.squares + turn(&d.team) * d.table.n_outputs
    cdef double squared_weights = 0.0
    d.blocks += n_blocks
    d.threshold += length
    d.average_threshold += newest * (d.threshold - d.average_threshold)
    for v in range(per_block):
        squares[v] = splat(one, 0.0)
    for line in range(d.first_output, d.first_output + n_lines):
        for v in range(n_vectors):
            # An implicit step, which no penalty can make overshoot.
            total = weight = w[at] / (one + splat(one, length) * per_column(d, d.l2, line, v, one))
            if paid != NULL:
                # Dual averaging: zeros stay exact, in the average too.
                total += paid[at]
                paid[at] = clip(total, splat(one, d.threshold) * per_column(d, d.l1, line, v, one))
                weight = total - paid[at]
            w[at] = weight
            average[at] += splat(one, newest) * (total - average[at])
            squares[v % per_block] += weight * weight
            at += 1
        if not d.by_column:
            per_output[line] = sum_over_rows(squares)
            for v in range(per_block):
                squares[v] = splat(one, 0.0)
    for v in range(d.first_output, d.first_output + d.n_own):
        d.average_bias[v] += <float>newest * (bias[v] - d.average_bias[v])
    if d.stepped.weights != d.table.weights:
        memcpy(d.stepped.weights, w, at * sizeof(Floats))
    meet(&d.team)
    for line in range(0 if d.by_column else d.n_lines):
        squared_weights += per_output[line]
    set_rate(job, d, squared_weights + sum_over_rows(squares))


cdef inline void discount_far_rows(
    const Job* job, const Descent* d, Floats* norms, Floats* weights
) noexcept nogil:
    """An outlier counts for less, in the steps and in the cost. The norms gain the bias input."""
    cdef Floats one = splat(norms[0], 1.0), nearness
    cdef Py_ssize_t v
    for v in range(BLOCK // width(norms)):
        norms[v] += splat(one, job.settings.fit_intercept)
        nearness = smaller(one, splat(one, d.far_norm) / norms[v])
        weights[v] *= nearness * nearness


cdef inline void scale_errors(Job* job, Block* block, Descent* d, Floats* errors) noexcept nogil:
    """Turn the errors into steps. No row may overshoot, however heavy."""
    cdef Floats[BLOCK] gradients
    cdef Floats one = splat(errors[0], 1.0), norm, weight, step, error, squares
    cdef Py_ssize_t k, v, per_block = BLOCK // width(errors)
    for v in range(per_block):
        norm, weight = (<Floats*>block.norms)[v], (<Floats*>block.weights)[v]
        step = smaller(splat(one, d.rate) * weight, splat(one, d.largest_gain) / norm)
        squares = splat(one, 0.0)
        for k in range(d.table.n_outputs):
            error = errors[k * per_block + v]
            if not traits_of(job.outputs.loss).bounded:
                error = clip(error, splat(one, 3.0))
            squares += error * error
            errors[k * per_block + v] = step * error
        gradients[v] = squares * weight * norm * weight
    d.squared_gradients += min(
        sum_over_rows(gradients) / d.table.n_outputs, 0.5 * d.squared_gradients
    )


cdef inline void end_batch(Job* job, Descent* d, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Let the scores see the steps that the rows at these positions took."""
    cdef Py_ssize_t position, p, at, start = 0, size = d.table.stride if d.by_column else 1
    cdef float* w = <float*>d.table.weights
    cdef const float* stepped = <float*>d.stepped.weights
    memcpy(d.table.bias, d.stepped.bias, d.table.n_outputs * sizeof(float))
    if not job.X.sparse or (stop - first) * job.X.longest > d.table.n_columns:
        memcpy(w, stepped, d.n_lines * d.table.stride * sizeof(float))
        return
    for position in range(first, stop):
        for p in range(locate_row(&job.X, row_at(job, position), &start)):
            at = stored_column(&job.X, start + p) * size
            memcpy(w + at, stepped + at, size * sizeof(float))
    for p in range(job.X.n_centred):
        memcpy(w + job.X.centred[p] * size, stepped + job.X.centred[p] * size, size * sizeof(float))


cdef inline int descend(Job* job, Block* block, Descent* d) except -1 nogil:
    cdef Floats* errors = <Floats*>block.errors
    cdef Floats* weights = <Floats*>block.weights
    cdef Py_ssize_t position = 0, first = 0, in_batch = 0, most = <Py_ssize_t>BLOCK
    cdef double n_rows = 0.0, n_blocks = 0.0
    cdef Table own = own_part(d, d.table), stepped = own_part(d, d.stepped)
    cdef Py_ssize_t own_start = d.first_output * (BLOCK // width(errors))
    measure(job, d, <Floats*>d.table.weights)
    while position < job.length:
        position = take_rows(job, block, weights, position, min(most, job.batch_size - in_batch))
        if block.size:
            block.scores = d.team.scores + turn(&d.team) * d.table.n_outputs * BLOCK
            score_block(job, block, &own, <Floats*>block.scores + own_start)
            if not (meet(&d.team) and all_finite(<Floats*>block.scores)):
                job.tally.finite = False
                break
            discount_far_rows(job, d, <Floats*>block.norms, weights)
            find_block_errors(job, block, errors)
            scale_errors(job, block, d, errors)
            add_block(job, block, &stepped, errors + own_start)
            job.tally.weight += sum_over_rows(weights)
            n_rows, n_blocks, in_batch = n_rows + block.size, n_blocks + 1, in_batch + block.size
        if in_batch < job.batch_size and position < job.length:
            continue
        if d.stepped.weights != d.table.weights:
            end_batch(job, d, first, position)
        d.steps += in_batch > 0
        first, in_batch = position, 0
        # Early sweeps come sooner, while the rate is finding its level.
        if n_blocks and (
            n_blocks >= min(d.blocks_per_sweep, 1.0 + 0.25 * d.blocks) or position == job.length
        ):
            sweep(job, d, n_rows, n_blocks)
            settle_costs(job, block, <Floats*>block.costs)
            n_rows = n_blocks = 0.0
    return 0
