# From Python objects to the kernels' structs. Shapes are checked here, before any loop runs.
#
# The structs borrow: the caller keeps the arrays alive. Scratch space is added to `owned`.

cdef Counters NO_COUNTERS
COUNTERS = tuple(<object>NO_COUNTERS)
SCALING_LINES = ("count", "pivot", "total", "squares", "center", "factor")
WINDOW_LINES = ("travel", "size", "opened", "strays")
BLOCK_ROWS = BLOCK


cdef int require(bint condition, str what) except -1:
    if not condition:
        raise ValueError(f"The kernel got mismatched {what}.")
    return 0


cdef void* scratch(list owned, Py_ssize_t size) except NULL:
    """Zeroed bytes on cache lines of their own, so that threads never share one."""
    cdef cnp.npy_intp padded = size + 2 * CACHE_LINE
    cdef cnp.ndarray array = cnp.PyArray_ZEROS(1, &padded, cnp.NPY_UINT8, 0)
    owned.append(array)
    return <void*>((<size_t>cnp.PyArray_DATA(array) + CACHE_LINE) & ~(<size_t>CACHE_LINE - 1))


cdef double* numbers(list owned, Py_ssize_t count) except NULL:
    return <double*>scratch(owned, count * sizeof(double))


cdef Py_ssize_t whole_blocks(Py_ssize_t count) noexcept nogil:
    return (count + BLOCK - 1) // BLOCK * BLOCK


cdef size_t table_size(const Weights* w) noexcept:
    return ((line_count(w) - 1) * w.stride + line_length(w)) * sizeof(double)


cdef bint bind_values(Reader* X, cnp.ndarray values) noexcept:
    """False if the kernels cannot read this dtype in place."""
    cdef int dtype = cnp.PyArray_TYPE(values)
    X.data, X.itemsize = <const char*>cnp.PyArray_DATA(values), cnp.PyArray_ITEMSIZE(values)
    if cnp.PyArray_ISFLOAT(values) and X.itemsize == 8:  # On some systems, a long double too.
        X.kind = FLOAT64
    elif dtype == cnp.NPY_FLOAT32:
        X.kind = FLOAT32
    elif dtype == cnp.NPY_UINT8:
        X.kind = UINT8
    elif cnp.PyArray_ISSIGNED(values) and X.itemsize == 8:
        X.kind = INT64
    else:
        return False
    return cnp.PyArray_ISBEHAVED_RO(values)


cdef bint is_vector_of_indices(cnp.ndarray array, Py_ssize_t itemsize) noexcept:
    return (
        cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_NDIM(array) == 1
        and cnp.PyArray_ISSIGNED(array) and cnp.PyArray_ITEMSIZE(array) == itemsize
    )


cdef bint bind_compressed(Reader* X, cnp.ndarray values, cnp.ndarray indices, cnp.ndarray indptr
                          ) noexcept:
    X.sparse, X.long_indices = True, cnp.PyArray_ITEMSIZE(indptr) == 8
    X.indices, X.indptr = cnp.PyArray_DATA(indices), cnp.PyArray_DATA(indptr)
    X.n_stored = min(cnp.PyArray_SIZE(values), cnp.PyArray_SIZE(indices))
    return (
        bind_values(X, values) and cnp.PyArray_IS_C_CONTIGUOUS(values)
        and is_vector_of_indices(indices, 8 if X.long_indices else 4)
        and is_vector_of_indices(indptr, 8 if X.long_indices else 4)
        and cnp.PyArray_SIZE(indptr) == X.n_rows + 1
    )


cdef Reader bind_matrix(rows, Py_ssize_t n_columns) except *:
    """For weights over this many columns. It has no room for a row yet."""
    cdef Reader X
    cdef const int32_t[::1] slots
    cdef cnp.ndarray values = rows.values
    memset(&X, 0, sizeof(X))
    X.n_rows, X.n_slots = rows.shape
    X.n_columns, X.longest = n_columns, rows.longest
    if rows.sparse:
        require(bind_compressed(&X, values, rows.indices, rows.indptr), "sparse arrays")
    else:
        require(bind_values(&X, values), "values")
        if not cnp.PyArray_IS_C_CONTIGUOUS(values):
            require(values.strides[0] == X.itemsize, "strides")
            X.column_stride = values.strides[1] // X.itemsize
    if rows.slots is None:
        require(X.n_slots == n_columns, "widths")
    else:
        slots = rows.slots
        require(X.sparse and slots.shape[0] == X.n_slots, "slots")
        X.slots = &slots[0]
    return X


cdef Py_ssize_t count_values(const Reader* X) noexcept:
    if not X.sparse:
        return X.n_rows * X.n_columns
    return at_most(index_at(X, X.indptr, X.n_rows) - index_at(X, X.indptr, 0), X.n_stored)


cdef int make_room(Reader* X, Py_ssize_t count, list owned) except -1:
    """For a converted row of this many values."""
    X.values = numbers(owned, count + BLOCK)
    if X.sparse:
        X.columns = <int32_t*>scratch(owned, count * sizeof(int32_t))
    return 0


cdef Scaling bind_scaling(scaling, Py_ssize_t n_columns) except *:
    cdef Scaling c
    memset(&c, 0, sizeof(c))
    if scaling is None:
        return c
    cdef double[:, ::1] table = scaling.table
    cdef int32_t[::1] listed = scaling.listed
    require(table.shape[0] - len(SCALING_LINES) in (0, len(WINDOW_LINES)), "column statistics")
    require(table.shape[1] == n_columns == listed.shape[0] - 1, "column statistics")
    c = Scaling(
        &table[0, 0], &table[1, 0], &table[2, 0], &table[3, 0], &table[4, 0], &table[5, 0],
        &listed[0], scaling.may_center, NULL, NULL, NULL, NULL, table.shape[0],
    )
    if table.shape[0] > len(SCALING_LINES):
        c.travel, c.size = &table[6, 0], &table[7, 0]
        c.opened, c.strays = &table[8, 0], &table[9, 0]
    return c


cdef Weights bind_table(double[:, :] table, double[::1] bias, bint by_column) except *:
    cdef Weights w
    memset(&w, 0, sizeof(w))
    w.by_column, w.n_outputs, w.n_columns = by_column, table.shape[0], table.shape[1]
    require(bias.shape[0] == w.n_outputs > 0 and w.n_columns > 0, "biases")
    require(line_length(&w) < 2 or table.strides[not by_column] == sizeof(double), "layouts")
    w.stride = table.strides[by_column] // sizeof(double) if line_count(&w) > 1 else 0
    w.stored, w.bias = &table[0, 0], &bias[0]
    return w


cdef Weights bind_weights(state) except *:
    cdef Weights sums, w = bind_table(state.stored, state.bias, state.by_column)
    if state.sum_offset is not None:
        sums = bind_table(state.sum_offset, state.bias_sum, w.by_column)
        require(table_size(&sums) == table_size(&w) and sums.stride == w.stride, "tables")
        w.sum_offset, w.bias_sum = sums.stored, sums.bias
    return w


cdef Counters* bind_counters(state) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(state.counters, &view, PyBUF_WRITABLE)
    cdef Counters* counters = <Counters*>view.buf
    cdef Py_ssize_t size = view.len
    PyBuffer_Release(&view)
    require(size == sizeof(Counters), "counters")
    return counters


cdef const double* bind_row_weights(const double[::1] row_weights, Py_ssize_t n) except? NULL:
    if row_weights is None or n == 0:
        return NULL
    require(row_weights.shape[0] == n, "row weights")
    return &row_weights[0]


cdef const int16_t* bind_labels(const int16_t[::1] labels, Py_ssize_t n) except? NULL:
    if labels is None or n == 0:
        return NULL
    require(labels.shape[0] == n, "labels")
    return &labels[0]


cdef bitgen_t* bind_generator(generator) except NULL:
    return <bitgen_t*>PyCapsule_GetPointer(generator._bit_generator.capsule, "BitGenerator")


cdef int call_pulse() except -1 nogil:
    with gil:
        pulse()
    return 0


cdef int bind_rule(Job* job, settings, Py_ssize_t n_outputs, list owned) except -1:
    """Start a job with these settings."""
    cdef Py_ssize_t room = whole_blocks(n_outputs + 3)
    memset(job, 0, sizeof(Job))
    job.settings = Settings(
        settings.automatic, settings.fit_intercept,
        settings.eta, settings.power, settings.l1, settings.l2 or 0.0,
    )
    job.z = numbers(owned, 10 * room)
    job.errors, job.costs, job.spare = job.z + room, job.z + 2 * room, job.z + 6 * room
    job.gradient.costs_before, job.gradient.costs_after = job.z + 3 * room, job.z + 4 * room
    cdef double margin = settings.margin
    job.outputs = Outputs(
        settings.loss.code, n_outputs, n_outputs == 1, 1,
        margin, job.settings.automatic and margin > 0.0, job.z + 5 * room, -300.0,
    )
    fill(job.outputs.unlogged, n_outputs, 1.0)
    require(n_outputs > 1 or not traits_of(job.outputs.loss).joint, "loss and outputs")
    job.tally.finite, job.weight_unit = True, 1.0
    return 0


cdef int bind_state(Job* job, state, settings, list owned) except -1:
    """Start a job on this state's weights."""
    cdef Weights w = bind_weights(state)
    bind_rule(job, settings, w.n_outputs, owned)
    job.weights, job.counters = w, bind_counters(state)[0]
    job.outputs.first_class = state.first_class
    job.scaling = bind_scaling(state.scaling, w.n_columns)
    if not w.by_column and (job.settings.l1 or job.counters.threshold):
        job.weights.softened = <double*>scratch(owned, table_size(&w))
    return 0


cdef int bind_examples(
    Job* job, examples, Py_ssize_t n_columns, Py_ssize_t spare, list owned
) except -1:
    """With room for `spare` more centred columns than there are now."""
    job.X = bind_matrix(examples.rows, n_columns)
    require(not job.X.column_stride, "layouts")
    read_through(&job.X, &job.scaling)
    make_room(&job.X, job.X.longest + min(job.X.n_centred + spare, n_columns), owned)
    job.length = job.X.n_rows
    job.labels = bind_labels(examples.labels, job.length)
    job.row_weights = bind_row_weights(examples.weights, job.length)
    job.pulse, job.last_pulse = call_pulse, monotonic()
    job.rows_per_check = (1 << 19) // ((job.X.longest + 8) * job.outputs.count)
    return 0


cdef int make_gradient(Job* job, list owned) except -1:
    cdef Weights* w = &job.weights
    job.gradient.table = <double*>scratch(owned, table_size(w))
    job.gradient.bias = numbers(owned, w.n_outputs)
    if w.by_column:
        job.gradient.touched = <int32_t*>scratch(owned, (w.n_columns + 1) * sizeof(int32_t))
        job.gradient.marks = <uint8_t*>scratch(owned, w.n_columns)
    return 0


cdef Stream bind_stream(state, settings, double[::1] class_weights, list owned) except *:
    cdef double[::1] totals = state.class_totals
    cdef Stream stream
    if state.scaling is not None:
        require(state.scaling.windowed == settings.automatic, "column statistics")
    memset(&stream, 0, sizeof(stream))
    stream.n_classes, stream.class_totals = totals.shape[0], &totals[0]
    stream.balanced = settings.class_weight == "balanced"
    if stream.balanced:
        stream.class_weights = numbers(owned, stream.n_classes)
    elif class_weights is not None:
        require(class_weights.shape[0] == stream.n_classes, "class weights")
        stream.class_weights = &class_weights[0]
    return stream


cdef int make_block(
    Block* block, const Reader* X, const Table* table, Py_ssize_t itemsize, bint learns, list owned
) except -1:
    """Room for a block of these rows, in numbers of this size."""
    cdef Py_ssize_t j, line = BLOCK * itemsize, n_lines = max(table.n_outputs, <Py_ssize_t>BLOCK)
    cdef Py_ssize_t row_bytes = X.n_columns * X.itemsize
    memset(block, 0, sizeof(Block))
    block.padded = whole_blocks(table.n_outputs if X.sparse else X.n_columns)
    cdef char* room = <char*>scratch(owned, line * (4 + 3 * n_lines + 2 * block.padded))
    block.labels, block.weights, block.norms = room, room + line, room + 2 * line
    block.due, block.scores = room + 3 * line, room + 4 * line
    block.errors, block.costs = room + (4 + n_lines) * line, room + (4 + 2 * n_lines) * line
    block.by_row = room + (4 + 3 * n_lines) * line
    block.by_column = <char*>block.by_row + block.padded * line

    cdef double* center = numbers(owned, 2 * whole_blocks(X.n_columns))
    cdef double* factor = center + whole_blocks(X.n_columns)
    for j in range(X.n_columns):
        center[j] = 0.0 if X.factor == NULL else X.center[j]
        factor[j] = 1.0 if X.factor == NULL else X.factor[j]
    block.center, block.factor = center, factor
    if X.sparse:
        block.entries = <Entry*>scratch(owned, BLOCK * (X.longest + X.n_centred) * sizeof(Entry))
        block.held = numbers(owned, 1 + X.n_centred)
        for j in range(X.n_centred):
            factor[X.centred[j]] = -1.0 - j
    elif not X.column_stride:
        block.distance = BLOCK * min(1024 // row_bytes, 3)
        if row_bytes > 2 * CACHE_LINE or (table.n_outputs == 1 and X.n_columns > BLOCK):
            row_bytes = (row_bytes + CACHE_LINE - 2) // PIECE * PIECE + PIECE
            block.pace = BLOCK * row_bytes // count_fetches(table, learns) + 1
    return 0


cdef object tally_of(const Job* job):
    cdef Py_ssize_t k
    costs = [job.costs[k] for k in range(job.outputs.count)]
    if not (job.tally.finite and are_finite(job.costs, job.outputs.count)):
        raise OverflowError
    return Tally(costs, job.tally.weight, job.tally.diverged, job.tally.penalty)
