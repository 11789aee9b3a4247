# Binding for the passes that measure the Hessian, at weights whose last column is the bias.

cdef Table blank_table(const Job* job, Py_ssize_t n_columns, list owned) except *:
    cdef Py_ssize_t n_outputs = job.outputs.count, n_lines = n_outputs
    cdef Py_ssize_t stride = whole_blocks(n_columns)
    if job.X.sparse:
        n_lines, stride = n_columns, 1 if n_outputs == 1 else whole_blocks(n_outputs)
    return Table(
        numbers(owned, n_lines * stride), numbers(owned, n_outputs), n_outputs, n_columns, stride
    )


cdef inline double* cell(const Job* job, const Table* table, Py_ssize_t k, Py_ssize_t j) noexcept:
    if j == table.n_columns:
        return <double*>table.bias + k
    return <double*>table.weights + (j * table.stride + k if job.X.sparse else k * table.stride + j)


cdef Table bind_hessian(
    Job* job, Block* block, state, examples, settings, const double[:, :] weights, list owned
) except *:
    cdef Py_ssize_t k, j, n_columns = weights.shape[1] - 1
    bind_rule(job, settings, weights.shape[0], owned)
    job.scaling = bind_scaling(state.scaling, n_columns)
    bind_examples(job, examples, n_columns, 0, owned)
    require(job.labels != NULL, "examples")
    cdef Table table = blank_table(job, n_columns, owned)
    make_block(block, &job.X, &table, sizeof(double), True, owned)
    for j in range(n_columns + 1):
        for k in range(table.n_outputs):
            cell(job, &table, k, j)[0] = weights[k, j]
    return table


def hessian_blocks(
    state, examples, settings, weights, Py_ssize_t count, bint paired, double depth
):
    cdef list owned = []
    cdef Job job
    cdef Block block
    cdef Table table = bind_hessian(&job, &block, state, examples, settings, weights, owned)
    cdef Py_ssize_t n = table.n_outputs, padded = (table.n_columns + 8) // 8 * 8
    require(count == n * (n - 1) // 2 if paired else count in (1, n), "blocks")
    cdef cnp.ndarray blocks = aligned_zeros(count * padded, padded).reshape(count, padded, padded)
    cdef Sketch sketch = Sketch(
        <double*>cnp.PyArray_DATA(blocks), count, table.n_columns, padded, paired,
        numbers(owned, count * GROUP * padded),
        <Py_ssize_t*>scratch(owned, count * sizeof(Py_ssize_t)),
        numbers(owned, n), numbers(owned, n), depth, 0.5,
    )
    with nogil:
        sum_products(&job, &block, &table, &sketch)
    return blocks[:, : table.n_columns + 1, : table.n_columns + 1]


def hessian_diagonal(state, examples, settings, weights):
    cdef list owned = []
    cdef Job job
    cdef Block block
    cdef Table table = bind_hessian(&job, &block, state, examples, settings, weights, owned)
    cdef Table sums = blank_table(&job, table.n_columns, owned)
    cdef Py_ssize_t k, j
    with nogil:
        sum_diagonal(&job, &block, &table, &sums)
    result = np.empty(weights.shape, order="F")
    cdef double[:, :] diagonal = result
    for j in range(table.n_columns + 1):
        for k in range(table.n_outputs):
            diagonal[k, j] = cell(&job, &sums, k, j)[0]
    return result
