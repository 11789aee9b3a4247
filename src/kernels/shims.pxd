cdef extern from "shims.h" nogil:
    void prefetch(const void* address)
    bint has_avx2()
    void check_index(Py_ssize_t index, Py_ssize_t size)
