# From Python objects to the kernels' structs. Shapes are checked here, before any loop runs.
#
# The structs borrow: the caller keeps the arrays alive. Scratch space is added to `owned`.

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


cdef double* room_for_two_rows(list owned, Py_ssize_t capacity) except NULL:
    return <double*>scratch(owned, 2 * (capacity * sizeof(double) + CACHE_LINE))


cdef size_t table_size(const Weights* w) noexcept:
    return ((line_count(w) - 1) * w.stride + line_length(w)) * sizeof(double)


cdef bint bind_values(Reader* X, cnp.ndarray values) noexcept:
    """False if the kernels cannot read this dtype in place."""
    cdef int dtype = cnp.PyArray_TYPE(values)
    X.data, X.itemsize = <const char*>cnp.PyArray_DATA(values), cnp.PyArray_ITEMSIZE(values)
    if dtype == cnp.NPY_FLOAT64:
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


cdef const void* bind_indices(cnp.ndarray array, Py_ssize_t itemsize) except? NULL:
    require(
        cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_ISSIGNED(array)
        and cnp.PyArray_ITEMSIZE(array) == itemsize, "index types",
    )
    return cnp.PyArray_DATA(array)


cdef int bind_scaling(Reader* X, scaling) except -1:
    cdef Columns columns = bind_columns(scaling, X.n_columns)
    cdef const int32_t[::1] centred
    X.center, X.factor = columns.center, columns.factor
    if X.sparse:
        centred = scaling.centred
        X.centred, X.n_centred = first_int(centred), centred.shape[0]
    return 0


cdef Reader bind_rows(rows, scaling, list owned, bint any_order=False) except *:
    cdef Reader X
    memset(&X, 0, sizeof(X))
    X.n_rows, X.n_columns = rows.shape
    X.sparse = rows.sparse
    cdef cnp.ndarray values = rows.values
    require(bind_values(&X, values), "values")
    if not cnp.PyArray_IS_C_CONTIGUOUS(values):
        require(any_order and not X.sparse and values.strides[0] == X.itemsize, "strides")
        X.column_stride = values.strides[1] // X.itemsize
    if scaling is not None:
        bind_scaling(&X, scaling)
    if X.sparse:
        X.long_indices = rows.indptr.itemsize == 8
        X.indptr = bind_indices(rows.indptr, 8 if X.long_indices else 4)
        X.indices = bind_indices(rows.indices, 8 if X.long_indices else 4)
        X.capacity = rows.longest + X.n_centred
        X.columns = <int32_t*>scratch(owned, X.capacity * sizeof(int32_t))
    else:
        X.capacity = X.n_columns
    X.values = room_for_two_rows(owned, X.capacity)
    return X


cdef Columns bind_columns(scaling, Py_ssize_t n_columns) except *:
    cdef double[:, ::1] table = scaling.table
    require(table.shape[0] == 6 and table.shape[1] == n_columns, "column statistics")
    return Columns(
        &table[0, 0], &table[1, 0], &table[2, 0], &table[3, 0], &table[4, 0], &table[5, 0]
    )


cdef Weights bind_table(double[:, :] table, double[::1] bias, bint by_column) except *:
    cdef Weights w
    w.by_column, w.n_outputs, w.n_columns = by_column, table.shape[0], table.shape[1]
    require(bias.shape[0] == w.n_outputs > 0, "biases")
    require(line_length(&w) < 2 or table.strides[not by_column] == sizeof(double), "layouts")
    w.stride = table.strides[by_column] // sizeof(double) if line_count(&w) > 1 else 0
    w.stored, w.bias = &table[0, 0] if w.n_columns else NULL, &bias[0]
    w.lag = w.bias_sum = w.softened = NULL
    w.ignores_ties = False
    return w


cdef Weights bind_twin(const Weights* w, table, bias) except *:
    cdef Weights twin = bind_table(table, bias, w.by_column)
    require(
        twin.n_outputs == w.n_outputs and twin.n_columns == w.n_columns
        and twin.stride == w.stride, "tables",
    )
    return twin


cdef Weights bind_weights(state) except *:
    cdef Weights sums, w = bind_table(state.stored, state.bias, state.by_column)
    if state.lag is not None:
        sums = bind_twin(&w, state.lag, state.bias_sum)
        w.lag, w.bias_sum = sums.stored, sums.bias
    return w


cdef Progress* bind_progress(state) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(state.progress, &view, PyBUF_WRITABLE)
    cdef Progress* progress = <Progress*>view.buf
    cdef Py_ssize_t size = view.len
    PyBuffer_Release(&view)
    require(size == sizeof(Progress), "counters")
    return progress


cdef Settings bind_settings(settings) except *:
    return Settings(
        settings.rule, settings.automatic, settings.fit_intercept,
        settings.eta, settings.power, settings.margin, settings.l1, settings.l2,
    )


cdef const int32_t* first_int(const int32_t[::1] array) noexcept:
    """Not NULL even for an empty array, where it is never read."""
    return &array[0] if array.shape[0] else <const int32_t*>&NOTHING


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


cdef int call_watch(PyObject* watch, const char* method) except -1 nogil:
    with gil:
        getattr(<object>watch, method.decode())()
    return 0


cdef int start_job(Job* job, settings, state, list owned) except -1:
    """Bind the learner's half of a job, whose reader is already set."""
    job.settings, job.weights = bind_settings(settings), bind_weights(state)
    job.progress = bind_progress(state)[0]
    if job.settings.rule == JOINT_PERCEPTRON and job.weights.n_outputs == 1:
        job.settings.rule = PERCEPTRON  # Two classes need no joint rule.
    require(job.weights.n_columns == job.X.n_columns, "widths")
    require(job.weights.by_column == job.X.sparse, "layouts")
    cdef Py_ssize_t count = job.weights.n_outputs, room = (count + 7) // 8 * 8
    cdef double* numbers = <double*>scratch(owned, 6 * room * sizeof(double))
    job.outputs = Outputs(
        count, state.first_class, numbers, numbers + room, numbers + 2 * room, numbers + 3 * room
    )
    fill(job.outputs.unlogged, count, 1.0)
    job.gradient.losses_before, job.gradient.losses_after = numbers + 4 * room, numbers + 5 * room
    job.tally.finite = True
    if not job.X.sparse and (job.settings.l1 or job.progress.threshold):
        job.weights.softened = <double*>scratch(owned, table_size(&job.weights))
    return 0


cdef int bind_gradient(Job* job, gradient) except -1:
    cdef Weights twin = bind_twin(&job.weights, gradient.table, gradient.bias)
    cdef int32_t[::1] touched
    cdef uint8_t[::1] marks
    job.gradient.table, job.gradient.bias = twin.stored, twin.bias
    if job.X.sparse:
        touched, marks = gradient.touched, gradient.marks
        require(touched.shape[0] > marks.shape[0] == twin.n_columns, "gradients")
        job.gradient.touched, job.gradient.marks = &touched[0], &marks[0]
    return 0


cdef Job bind_job(examples, settings, state, watch, list owned) except *:
    cdef Job job
    memset(&job, 0, sizeof(job))
    job.X = bind_rows(examples.rows, state.scaling, owned)
    job.length = job.X.n_rows
    job.labels = bind_labels(examples.labels, job.length)
    job.row_weights = bind_row_weights(examples.weights, job.length)
    start_job(&job, settings, state, owned)
    job.watch, job.call, job.last_pulse = <PyObject*>watch, call_watch, monotonic()
    job.rows_per_check = (1 << 19) // ((job.X.capacity + 8) * job.outputs.count)
    return job
