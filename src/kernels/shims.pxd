cdef extern from "shims.h" nogil:
    # Four doubles, with arithmetic lane by lane.
    ctypedef struct Quad:
        pass
    Quad plus(Quad a, Quad b)
    Quad minus(Quad a, Quad b)
    Quad product(Quad a, Quad b)
    Quad quad(double a, double b, double c, double d)
    Quad load(const double* source)
    void store(double* target, Quad value)
    Quad widen_bytes(const unsigned char* source)
    double lane(Quad value, int index)
    void hold(Quad value)

    # A pointer to memory that no other argument reaches, so that loops over it vectorise.
    ctypedef double* Unshared "double* __restrict"

    void prefetch(const void* address)
    bint has_avx2()
    void check_index(Py_ssize_t index, Py_ssize_t size)
