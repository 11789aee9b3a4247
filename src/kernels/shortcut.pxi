# A few dense rows, in and out of a model in one compiled call.
#
# The general path spends tens of microseconds in Python, far more than the arithmetic on a few
# rows. A shortcut binds the model once and runs the same kernels. It only knows success: at
# anything unusual it puts the model back and declines, and the general path takes the call.
# It keeps the GIL from start to end, so no thread and no interrupt can split a call.

cdef enum:
    MOST_ROWS = 256

SHORTCUT_ROWS = MOST_ROWS


@cython.final
cdef class Shortcut:
    cdef Job job
    cdef Progress* progress
    cdef Columns columns
    cdef Weights published
    cdef double* room
    cdef bint is_open, learns, is_published
    cdef Py_ssize_t most_rows, history_limit, tamed_after
    cdef double reach
    cdef object locked, classes
    cdef dict codes, cache
    cdef list owned, class_list, class_scalars, history, samples_seen
    # The model's memory, and room for a copy of it.
    cdef int n_regions
    cdef (void*)[6] regions
    cdef (void*)[6] copies
    cdef size_t[6] sizes

    def __init__(self, model, settings, lock, Py_ssize_t most_rows):
        """With `settings` of None, the shortcut only predicts."""
        state = model.state
        self.owned = [state.stored, state.lag, state.bias, state.bias_sum, state.progress]
        self.locked, self.cache = lock.locked, state.published
        self.most_rows = min(most_rows, <Py_ssize_t>MOST_ROWS)
        self.classes, self.class_scalars = model.classes.values, list(model.classes.values)
        self.progress = bind_progress(state)
        self.job.weights = bind_weights(state)
        require(not self.job.weights.by_column, "layouts")

        cdef Py_ssize_t count = self.job.weights.n_outputs, width = self.job.weights.n_columns
        self.job.X.n_columns = self.job.X.capacity = width
        self.job.X.values = room_for_two_rows(self.owned, width)
        if state.scaling is not None:
            self.owned.append(state.scaling.table)
            self.columns = bind_columns(state.scaling, width)
            bind_scaling(&self.job.X, state.scaling)
        self.published = self.job.weights
        self.published.stored = <double*>scratch(self.owned, table_size(&self.published))
        self.published.bias = <double*>scratch(self.owned, count * sizeof(double))
        self.room = <double*>scratch(self.owned, room_to_score(&self.published))
        if settings is not None:
            self.prepare_to_learn(model, settings)
        self.is_open = True

    cdef int prepare_to_learn(self, model, settings) except -1:
        cdef Weights* w = &self.job.weights
        start_job(&self.job, settings, model.state, self.owned)
        self.job.batch_size = settings.batch_size_at(model.epochs, MOST_ROWS)
        if self.job.batch_size > 1:
            self.owned.append(model.state.gradient())
            bind_gradient(&self.job, model.state.gradient())
        self.codes, self.class_list = model.classes.codes(), model.classes.values.tolist()
        self.history, self.samples_seen = model.history.values, model.history.samples_seen
        self.history_limit = model.history.LIMIT
        if model.state.scaling is not None and settings.automatic:
            self.reach = model.state.scaling.REACH
            self.tamed_after = model.state.scaling.TAMED_AFTER
        self.protect(w.stored, table_size(w))
        self.protect(w.bias, w.n_outputs * sizeof(double))
        if w.lag != NULL:
            self.protect(w.lag, table_size(w))
            self.protect(w.bias_sum, w.n_outputs * sizeof(double))
        if self.columns.count != NULL:
            self.protect(self.columns.count, 6 * w.n_columns * sizeof(double))
        self.learns = True
        return 0

    cdef int protect(self, void* region, size_t size) except -1:
        self.regions[self.n_regions], self.sizes[self.n_regions] = region, size
        self.copies[self.n_regions] = scratch(self.owned, size)
        self.n_regions += 1
        return 0

    def close(self):
        self.is_open = False

    cdef cnp.ndarray take_rows(self, X, Reader* reader):
        """X as an array that `reader` now reads, or None."""
        if type(X) is list and 0 < len(X) <= self.most_rows * self.job.X.n_columns:
            for item in <list>X:
                if cnp.PyArray_Check(item) and not cnp.PyArray_CheckExact(item):
                    return None  # It may have a mask, which the conversion would drop.
            try:
                X = cnp.PyArray_FROM_O(X)
            except (TypeError, ValueError):
                return None
        if not cnp.PyArray_CheckExact(X):
            return None
        cdef cnp.ndarray array = <cnp.ndarray>X
        cdef int ndim = cnp.PyArray_NDIM(array)
        if not 1 <= ndim <= 2 or cnp.PyArray_DIM(array, ndim - 1) != self.job.X.n_columns:
            return None
        reader[0] = self.job.X
        reader.n_rows = cnp.PyArray_DIM(array, 0) if ndim == 2 else 1
        if not 0 < reader.n_rows <= self.most_rows:
            return None
        array = cnp.PyArray_GETCONTIGUOUS(array)
        return array if bind_values(reader, array) else None

    cdef bint take_labels(self, y, int16_t* labels, Py_ssize_t n) except -1:
        cdef Py_ssize_t i
        if cnp.PyArray_CheckExact(y) and cnp.PyArray_SIZE(y) == n:
            if cnp.PyArray_ISCOMPLEX(y) or cnp.PyArray_TYPE(y) == cnp.NPY_TIMEDELTA:
                return False
            y = y.tolist()
        if (len(<list>y) if type(y) is list else 1) != n:
            return False
        try:
            for i in range(n):
                labels[i] = self.codes[(<list>y)[i] if type(y) is list else y]
        except (KeyError, TypeError):
            return False
        return True

    cdef bint is_free(self) except -1:
        return self.is_open and not self.locked()

    def learn(self, X, y, classes):
        """`partial_fit`. False if declined."""
        cdef int16_t[MOST_ROWS] labels
        cdef Reader reader
        if not self.learns or len(self.history) >= self.history_limit:
            return False
        if classes is not None:
            classes = classes.tolist() if cnp.PyArray_CheckExact(classes) else classes
            if type(classes) is not list or not len(classes) == len(self.codes):
                return False
            if classes != self.class_list:
                return False
        array = self.take_rows(X, &reader)
        if array is None or not self.take_labels(y, labels, reader.n_rows) or not self.is_free():
            return False

        cdef Job job = self.job
        cdef int r
        job.X, job.labels, job.length = reader, labels, reader.n_rows
        job.progress = self.progress[0]
        for r in range(self.n_regions):
            memcpy(self.copies[r], self.regions[r], self.sizes[r])
        cdef double cost = self.train(&job)
        if not isfinite(cost):
            for r in range(self.n_regions):
                memcpy(self.regions[r], self.copies[r], self.sizes[r])
            self.is_open = False  # Its gradient may be left over.
            return False
        self.progress[0] = job.progress
        self.is_published = False
        self.cache.clear()
        self.history.append(cost if job.settings.rule >= ADALINE else <object>job.tally.mistakes)
        self.samples_seen.append(<long long>job.progress.rows)
        return True

    cdef double train(self, Job* job) except? -1.0:
        """The cost of the rows, or NaN if the model must not keep what they did to it."""
        cdef Py_ssize_t j, k
        cdef double loss = 0.0
        cdef Reader raw
        if self.columns.count != NULL:
            raw = job.X
            raw.factor = NULL
            if job.progress.rows >= max(job.length, self.tamed_after):
                job.X.reach = self.reach
            observe_all(raw, NULL, &self.columns, &job.progress, job.X.reach)
            for j in range(raw.n_columns):
                if not rescale_column(
                    &self.columns, &job.weights, &job.progress, j,
                    job.settings.fit_intercept, KEEP_ON_SWITCH,
                ):
                    return NAN
        if job.settings.rule >= ADALINE and (job.settings.l1 or job.settings.l2):
            job.progress.penalty = sum_penalty(
                &job.weights, &job.progress, job.settings.l1, job.settings.l2
            )
        else:
            job.progress.penalty = 0.0
        fill(job.outputs.losses, job.outputs.count, 0.0)
        learn(job)
        if job.tally.diverged or not job.tally.finite:
            return NAN
        for k in range(job.outputs.count):
            loss += job.outputs.losses[k] + 0.0 * job.weights.bias[k]
        loss += 0.0 * sum_penalty(&job.weights, &job.progress, 0.0, 1.0)
        return loss / job.tally.weight + job.progress.penalty

    cdef bint ready_to_predict(self) except -1:
        if not self.is_free():
            return False
        if not self.is_published:
            publish_all(&self.job.weights, self.progress, &self.job.X, NULL, &self.published)
            self.is_published = True
        return True

    def predict(self, X):
        """`predict`, or None if declined."""
        cdef int16_t[MOST_ROWS] labels
        cdef Reader reader
        cdef cnp.ndarray array = self.take_rows(X, &reader)
        if array is None or not self.ready_to_predict():
            return None
        if not score_all(&reader, &self.published, self.room, NULL, labels):
            return None
        if cnp.PyArray_NDIM(array) == 1:
            return self.class_scalars[labels[0]]
        cdef cnp.npy_intp i, n = reader.n_rows
        cdef cnp.ndarray codes = cnp.PyArray_EMPTY(1, &n, cnp.NPY_INTP, 0)
        for i in range(n):
            (<cnp.npy_intp*>cnp.PyArray_DATA(codes))[i] = labels[i]
        return self.classes[codes]

    def net_input(self, X):
        """`net_input`, or None if declined."""
        cdef Reader reader
        cdef cnp.ndarray array = self.take_rows(X, &reader)
        if array is None or not self.ready_to_predict():
            return None
        cdef cnp.npy_intp[2] shape = [reader.n_rows, self.published.n_outputs]
        cdef int one_row = cnp.PyArray_NDIM(array) == 1
        cdef int ndim = 1 - one_row + (self.published.n_outputs > 1)
        cdef cnp.ndarray z = cnp.PyArray_EMPTY(ndim, &shape[one_row], cnp.NPY_FLOAT64, 0)
        if not score_all(&reader, &self.published, self.room, <double*>cnp.PyArray_DATA(z), NULL):
            return None
        return z if ndim else z[()]
