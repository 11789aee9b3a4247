# Small calls, in and out of a model in one compiled step.
#
# Python spends tens of microseconds on reading arguments, far more than the arithmetic on a few
# rows. A session binds the model once, and reads the commonest arguments itself. It keeps the GIL
# from start to end, so no thread, fork or interrupt can split a call. It only knows success: at
# anything unusual it puts the model back and declines, and Python takes the call.

cdef enum Answer:
    SCORES
    LABELS
    PROBABILITIES


@cython.final
cdef class Room:
    """Scratch space that grows. numpy's would not do, as allocating it releases the GIL."""

    cdef void* memory
    cdef Py_ssize_t size

    cdef inline void* at_least(self, Py_ssize_t size) except NULL:
        cdef void* memory = self.memory
        if size >= self.size:
            memory = PyMem_Realloc(memory, size + 1)
            if memory == NULL:
                raise MemoryError
            self.memory, self.size = memory, size + 1
        return memory

    def __dealloc__(self):
        PyMem_Free(self.memory)


@cython.final
cdef class Session:
    cdef readonly object model
    cdef list idle, owned
    cdef Job job
    cdef Counters* counters
    cdef Py_ssize_t n_features
    cdef object sparse_type
    cdef bint takes_arrays
    cdef RecordReader records
    cdef Room row_room, label_room, journal_room, weight_room
    # To predict.
    cdef Weights published
    cdef bint has_weights, has_bias
    cdef const int32_t* slots
    cdef double* room
    cdef Loss loss
    cdef object classes
    cdef list class_scalars
    # To learn.
    cdef bint learns, has_times
    cdef Stream stream
    cdef Py_ssize_t batch_size, history_limit, n_entries
    cdef object history
    cdef dict codes, stale
    cdef list class_list, entries, samples_seen

    def __init__(self, model=None, list idle=None, settings=None, class_weights=None):
        """`idle` holds the model whenever its lock is free. Without settings, it only predicts."""
        cdef const int32_t[::1] slots
        self.model, self.idle = model, idle
        if model is None:
            return
        state, columns = model.state, model.columns
        self.takes_arrays = columns.plain and len(columns) == state.n_features
        self.records = RecordReader(columns) if columns.takes_records else None
        self.owned, self.counters = [class_weights], bind_counters(state)
        self.row_room, self.label_room = Room(), Room()
        self.journal_room, self.weight_room = Room(), Room()
        self.job.weights, self.n_features = bind_weights(state), state.n_features
        self.job.scaling = bind_scaling(state.scaling, self.job.weights.n_columns)
        self.published, self.loss = self.job.weights, model.loss.code
        self.published.bias = numbers(self.owned, self.published.n_outputs)
        self.room = <double*>scratch(self.owned, (3 * len(state.bias) + 3) * sizeof(Doubles))
        self.classes, self.class_scalars = model.classes.values, list(model.classes.values)
        if state.columns is not None:
            self.owned.append(state.slots(state.n_columns))
            slots = self.owned[len(self.owned) - 1]
            self.slots = &slots[0]
        if settings is None:
            return
        bind_state(&self.job, state, settings, self.owned)
        self.stream = bind_stream(state, settings, class_weights, self.owned)
        self.batch_size = settings.batch_size_at(model.epochs, 2**31 - 1)
        if self.batch_size > 1:
            make_gradient(&self.job, self.owned)
        self.codes, self.class_list = model.classes.codes(), self.classes.tolist()
        self.history, self.history_limit = model.history, model.history.LIMIT
        self.n_entries = self.history.length
        self.entries, self.samples_seen = self.history.values, self.history.samples_seen
        self.stale, self.learns = model.published, True
        self.has_times = self.classes.dtype.kind in "mM"  # As plain numbers, their units are lost.

    cdef inline bint is_free(self):
        return self.idle[0] is self.model

    cdef object take_rows(self, X, Reader* reader, Record* record, bint training):
        """Whatever `reader` now borrows from, or None."""
        if self.model is None:
            return None
        memset(reader, 0, sizeof(Reader))
        reader.n_columns, reader.n_slots = self.job.weights.n_columns, self.n_features
        if type(X) is dict:
            # Under the lock, the columns may hold the keys of a call that is yet to fail.
            if self.records is None or not self.is_free():
                return None
            return X if self.records.read(X, record, reader, training) else None
        if not self.takes_arrays:
            return None
        if type(X) is self.sparse_type:
            return take_sparse(X, reader, self.published.n_outputs)
        return None if self.published.by_column else take_dense(X, reader, self.published.n_outputs)

    # Learning.

    def learn(self, X, y, classes, sample_weight):
        """`partial_fit`. False if declined."""
        cdef Reader reader
        cdef Record record
        cdef int16_t[FEW_ROWS] labels
        cdef double[FEW_ROWS] weights
        if not self.learns or self.has_times:
            return False
        if classes is not None:
            classes = classes.tolist() if cnp.PyArray_CheckExact(classes) else classes
            if type(classes) is not list or not len(classes) == len(self.codes):
                return False
            if classes != self.class_list:
                return False
        held = self.take_rows(X, &reader, &record, True)
        return (
            held is not None and reader.n_rows <= FEW_ROWS
            and take_labels(y, self.codes, labels, reader.n_rows)
            and (sample_weight is None or take_weights(sample_weight, weights, reader.n_rows))
            and self.is_free()
            and self.step(&reader, labels, NULL if sample_weight is None else &weights[0])
        )

    def learn_examples(self, examples, kind):
        """`learn`, for a caller that has read the arguments and holds the lock."""
        if not self.learns:
            return False
        cdef Reader reader = self.notice(examples.rows, kind)
        cdef const int16_t* labels = bind_labels(examples.labels, reader.n_rows)
        cdef const double* weights = bind_row_weights(examples.weights, reader.n_rows)
        return is_small(&reader, self.published.n_outputs) and self.step(&reader, labels, weights)

    cdef Reader notice(self, rows, kind) except *:
        if rows.sparse and getattr(kind, "_format", None) == "csr":
            self.sparse_type = kind
        return bind_matrix(rows, self.n_features)

    cdef bint step(self, const Reader* X, const int16_t* labels, const double* weights) except -1:
        cdef Job* job = &self.job
        cdef Stream* stream = &self.stream
        cdef Py_ssize_t k, length = len(self.entries)
        job.batch_size = min(self.batch_size, X.n_rows)
        if (
            not self.learns or X.sparse != job.weights.by_column
            or length >= self.history_limit or length != self.n_entries
            or job.settings.eta * job.settings.l2 * job.batch_size >= 1.0
        ):
            return False
        job.X, job.labels, job.row_weights, job.length = X[0], labels, weights, X.n_rows
        job.counters, stream.n_values = self.counters[0], count_values(X)
        job.tally.weight = 0.0
        read_through(&job.X, &job.scaling)
        cdef Py_ssize_t most = stream.n_values + job.X.n_centred if X.sparse else 0
        self.give_room(&job.X, X.longest + most)
        stream.row_weights = <double*>self.label_room.at_least(8 * (X.n_rows + most))
        job.confined = X.sparse and 2 * most < X.n_columns
        if job.confined:
            stream.columns = <int32_t*>(stream.row_weights + X.n_rows)
            list_columns(job, stream)

        cdef char* journal = <char*>self.journal_room.at_least(journal_size(job, stream))
        keep_journal(job, stream, journal, False)
        take_step(job, stream)
        if job.tally.diverged or not (job.tally.finite and job.tally.weight):
            keep_journal(job, stream, journal, True)
            self.learns = False  # Its scratch space may be spoiled.
            return False

        cdef double cost = job.costs[0]
        for k in range(1, job.outputs.count):
            cost += job.costs[k]
        self.counters[0], self.has_weights, self.has_bias = job.counters, False, False
        self.stale.clear()
        if traits_of(job.outputs.loss).smooth:
            self.entries.append(cost / job.tally.weight + job.tally.penalty)
        else:
            self.entries.append(<Py_ssize_t>cost)
        self.samples_seen.append(<long long>job.counters.rows)
        self.history.length = self.n_entries = length + 1
        return True

    cdef inline int give_room(self, Reader* X, Py_ssize_t count) except -1:
        X.values = <double*>self.row_room.at_least(12 * count + 8)
        X.columns = <int32_t*>(X.values + count)
        return 0

    # Predicting.

    def net_input(self, X):
        """None if declined, as for the next three."""
        return self.answer(X, SCORES)

    def predict(self, X):
        return self.answer(X, LABELS)

    def predict_proba(self, X):
        return self.answer(X, PROBABILITIES)

    def scores(self, rows, kind):
        """A column per output, for a caller that has read the rows."""
        cdef Reader reader = self.notice(rows, kind)
        cdef cnp.npy_intp[2] shape = [reader.n_rows, self.published.n_outputs]
        if (
            reader.column_stride or (self.published.by_column and not reader.sparse)
            or not is_small(&reader, shape[1])
        ):
            return None
        cdef cnp.ndarray z = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        return z if self.score(&reader, <double*>cnp.PyArray_DATA(z)) else None

    cdef object answer(self, X, Answer wanted):
        cdef Reader reader
        cdef Record record
        held = self.take_rows(X, &reader, &record, False)
        if held is None:
            return None
        cdef Py_ssize_t i, n_outputs = self.published.n_outputs, n = reader.n_rows
        cdef int one_row = type(X) is dict or (not reader.sparse and cnp.PyArray_NDIM(held) == 1)
        cdef cnp.npy_intp[2] shape = [
            n, max(n_outputs, 2) if wanted == PROBABILITIES else n_outputs
        ]
        cdef int ndim = 1 - one_row + (wanted != LABELS and shape[1] > 1)
        cdef int dtype = cnp.NPY_INTP if wanted == LABELS else cnp.NPY_FLOAT64
        cdef cnp.ndarray result = None
        if not (one_row and wanted == LABELS):
            result = cnp.PyArray_EMPTY(ndim, &shape[one_row], dtype, 0)
        cdef double* z = <double*>self.label_room.at_least(n * n_outputs * sizeof(double))
        if not self.score(&reader, z):
            return None
        if result is None:
            return self.class_scalars[choose_class(z, n_outputs)]
        cdef double* out = <double*>cnp.PyArray_DATA(result)
        if wanted == SCORES:
            memcpy(out, z, n * n_outputs * sizeof(double))
            return result if ndim else result[()]
        if wanted == PROBABILITIES:
            all_probabilities(self.loss, n, n_outputs, z, self.room, out)
            return result
        for i in range(n):
            (<cnp.npy_intp*>out)[i] = choose_class(z + i * n_outputs, n_outputs)
        return self.classes[result]

    cdef bint score(self, Reader* X, double* z) except -1:
        cdef Weights* w = &self.job.weights
        self.give_room(X, X.longest)
        # Past this, it is quicker to publish every weight than one for each value.
        if not self.is_free() or (X.sparse and count_values(X) > 1024 + w.n_columns // 2):
            return False
        if not self.has_bias:
            publish_bias(w, self.counters, &self.job.scaling, self.published.bias)
            self.has_bias = True
        if X.sparse:
            return self.score_sparse(X, z)
        if not self.has_weights:
            self.published.stored = <double*>self.weight_room.at_least(table_size(w))
            publish_weights(w, self.counters, &self.job.scaling, &self.published)
            self.has_weights = True
        return score_all(X, &self.published, self.room, z, NULL)

    cdef bint score_sparse(self, Reader* X, double* z) except -1:
        """Give each stored value a column of its own, so that the other weights are never read."""
        cdef Weights own = self.published
        cdef Py_ssize_t i, p, j, k, count = own.n_outputs
        own.by_column, own.stride, own.n_columns = True, count, X.longest
        own.stored = <double*>self.journal_room.at_least(8 * X.longest * (count + 1))
        cdef int32_t* places = <int32_t*>(own.stored + X.longest * count)
        cdef Row row
        X.n_columns = self.n_features
        for i in range(X.n_rows):
            row = read_row(X, i)
            for p in range(row.size):
                j, places[p] = column_of(&row, p), <int32_t>p
                j = j if self.slots == NULL else self.slots[j]
                if j < self.job.weights.n_columns:
                    publish_column(
                        &self.job.weights, self.counters, &self.job.scaling, j,
                        own.stored + p * count,
                    )
                else:
                    fill(own.stored + p * count, count, 0.0)
            row.sparse, row.columns, row.last_column = True, places, <uint32_t>row.size
            multiply(&own, own.stored, 0.0, &row, z)
            for k in range(count):
                z[k] += own.bias[k]
            if not isfinite(z[0]):
                return False
            z += count
        return True
