# The Hessian of the loss: a sum of terms c·xxᵀ, one per row and output, or pair of joint outputs.
#
# A term is drawn with a chance in proportion to its leverage, c·‖x‖² over its output's total c, so
# that rare classes, rare columns and far rows are not missed.

cdef enum:
    GROUP = 8  # The terms that are added to a matrix at once.

cdef struct Sketch:
    # Lower triangles of side `padded`: one per pair of outputs, one per output, or one for all.
    double* matrices
    Py_ssize_t n_matrices, n_columns, padded
    bint paired
    # For each matrix, up to GROUP rows that wait to be added.
    double* waiting
    Py_ssize_t* n_waiting
    # For each output, its total curvature so far, and the chance that a unit of it has.
    double* totals
    double* rates
    double depth
    double credit  # Chances add up here, and a term is drawn whenever they pass 1.


cdef void add_waiting(Sketch* sketch, Py_ssize_t matrix) noexcept nogil:
    """Two lines of the triangle at a time, so that each value that is loaded serves twice."""
    cdef double* x = sketch.waiting + matrix * GROUP * sketch.padded
    cdef Doubles* line = <Doubles*>(sketch.matrices + matrix * sketch.padded * sketch.padded)
    cdef Py_ssize_t i, v, g, n = sketch.padded, n_vectors = n // width(line)
    cdef Doubles[GROUP] upper, lower
    cdef Doubles first, second, values
    fill(x + sketch.n_waiting[matrix] * n, (GROUP - sketch.n_waiting[matrix]) * n, 0.0)
    for i in range(0, sketch.n_columns + 1, 2):
        for g in range(GROUP):
            upper[g], lower[g] = splat(line[0], x[g * n + i]), splat(line[0], x[g * n + i + 1])
        for v in range((i + 1) // width(line) + 1):
            first, second = line[v], line[n_vectors + v]
            for g in range(GROUP):
                values = (<Doubles*>x)[g * n_vectors + v]
                first += upper[g] * values
                second += lower[g] * values
            line[v], line[n_vectors + v] = first, second
        line += 2 * n_vectors
    sketch.n_waiting[matrix] = 0


cdef inline void add_term(
    const Job* job, const Block* block, Sketch* sketch, Py_ssize_t r, Py_ssize_t matrix, double c
) noexcept nogil:
    cdef double* x = sketch.waiting + (matrix * GROUP + sketch.n_waiting[matrix]) * sketch.padded
    cdef const double* row = <const double*>block.by_row + r * block.padded
    cdef double root = sqrt(c)
    cdef Py_ssize_t j
    if job.X.sparse:
        fill(x, sketch.n_columns, 0.0)
        for j in range(block.ends[r], block.ends[r + 1]):
            x[block.entries[j].column] += root * block.entries[j].value
    else:
        for j in range(sketch.n_columns):
            x[j] = root * row[j]
    x[sketch.n_columns] = root * job.settings.fit_intercept
    sketch.n_waiting[matrix] += 1
    if sketch.n_waiting[matrix] == GROUP:
        add_waiting(sketch, matrix)


cdef inline bint is_drawn(Sketch* sketch, double chance) noexcept nogil:
    if chance >= 1.0:
        return True
    sketch.credit += chance
    if sketch.credit < 1.0:
        return False
    sketch.credit -= 1.0
    return True


cdef inline void draw_pairs(const Job* job, const Block* block, Sketch* sketch, Py_ssize_t r
                            ) noexcept nogil:
    """Outputs k and l have the term slope[k]·slope[l] / Σ slope."""
    cdef const double* slopes = <const double*>block.scores + r
    cdef double norm = get(<Doubles*>block.norms, r) + 1.0, share = get(<Doubles*>block.weights, r)
    cdef double slope, chance, c, earlier = 0.0, rated = 0.0
    cdef Py_ssize_t k, other
    for k in range(job.outputs.count):
        slope = slopes[k * BLOCK]
        chance = norm * share * slope * (sketch.rates[k] * earlier + rated)
        if sketch.credit + chance < 1.0:  # None of its pairs with earlier outputs is due.
            sketch.credit += chance
        else:
            for other in range(k):
                c = share * slope * slopes[other * BLOCK]
                chance = norm * c * (sketch.rates[k] + sketch.rates[other])
                if is_drawn(sketch, chance):
                    add_term(job, block, sketch, r, k * (k - 1) // 2 + other, c / min(chance, 1.0))
        earlier, rated = earlier + slope, rated + slope * sketch.rates[k]


cdef inline void draw_outputs(const Job* job, const Block* block, Sketch* sketch) noexcept nogil:
    cdef bint shared = sketch.n_matrices == 1
    cdef double c, chance, part = <double>sketch.n_matrices / job.outputs.count
    cdef Py_ssize_t k, r
    for k in range(job.outputs.count):
        for r in range(block.size):
            c = get(<Doubles*>block.errors, k * BLOCK + r)
            chance = c * (get(<Doubles*>block.norms, r) + 1.0) * sketch.rates[k] * part
            if is_drawn(sketch, chance):
                add_term(job, block, sketch, r, 0 if shared else k, c / min(chance, 1.0))


cdef Py_ssize_t bend_block(
    Job* job, Block* block, const Table* table, Py_ssize_t position
) except -1 nogil:
    """Take the next rows. Their scores become slopes, and their errors each output's curvature.

    For a joint loss, a row's weight is divided by the sum of its slopes.
    """
    cdef Doubles* weights = <Doubles*>block.weights
    cdef Doubles* slopes = <Doubles*>block.scores
    cdef Doubles* bends = <Doubles*>block.errors
    cdef Doubles total
    cdef Outputs out = job.outputs
    cdef Py_ssize_t i, k, v
    position = take_rows(job, block, weights, position, BLOCK)
    if block.size == 0:
        return position
    score_block(job, block, table, slopes)
    find_block_errors(job, block, bends)
    out.stride = BLOCK // width(bends)
    for v in range(out.stride):
        total = find_slopes(&out, (<Doubles*>block.labels)[v], bends + v, slopes + v)
        if traits_of(out.loss).joint:
            weights[v] /= total
        for k in range(out.count):
            i = k * out.stride + v
            bends[i] = weights[v] * slopes[i]
            if traits_of(out.loss).joint:
                bends[i] *= total - slopes[i]
    return position


cdef inline int sum_products(Job* job, Block* block, const Table* table, Sketch* sketch
                             ) except -1 nogil:
    """Draw about `depth` terms for each weight."""
    cdef Py_ssize_t k, position = 0
    cdef double due
    while position < job.length:
        position = bend_block(job, block, table, position)
        if block.size == 0:
            break
        due = sketch.depth * position / job.length
        for k in range(job.outputs.count):
            sketch.totals[k] += sum_over_rows(<Doubles*>(<double*>block.errors + k * BLOCK))
            sketch.rates[k] = due / (sketch.totals[k] + 1e-200)
        if sketch.paired:
            for k in range(block.size):
                draw_pairs(job, block, sketch, k)
        else:
            draw_outputs(job, block, sketch)
    for k in range(sketch.n_matrices):
        add_waiting(sketch, k)
    return 0


cdef inline int sum_diagonal(Job* job, Block* block, const Table* table, const Table* diagonal
                             ) except -1 nogil:
    """Add Σ c·x² over all rows."""
    cdef double* values = <double*>block.by_row
    cdef Py_ssize_t p, position = 0
    while position < job.length:
        position = bend_block(job, block, table, position)
        if block.size == 0:
            break
        if job.X.sparse:
            for p in range(block.ends[BLOCK]):
                block.entries[p].value *= block.entries[p].value
        else:
            for p in range(BLOCK * block.padded):
                values[p] *= values[p]
        add_block(job, block, diagonal, <Doubles*>block.errors)
    return 0
