"""Fetching a later row from memory while the arithmetic on this one goes on.

Asked for all at once, a wide row would stall the CPU until most of it had arrived. So each loop
over the present row asks for a little more of it.
"""

from kernels.shims cimport prefetch

cdef enum:
    CACHE_LINE = 64

cdef struct Lookahead:
    const char* next
    const char* last
    Py_ssize_t pace  # Bytes per call of `fetch_some`: at most a cache line.


cdef inline void fetch_some(Lookahead* ahead) noexcept nogil:
    if ahead != NULL:
        prefetch(ahead.next)
        ahead.next += ahead.pace


cdef inline void fetch_between(const char* start, const char* last) noexcept nogil:
    while start < last:
        prefetch(start)
        start += CACHE_LINE
    prefetch(last)


cdef inline void fetch_uneven(const char* start, const char* last) noexcept nogil:
    """`fetch_between`, for spans of changing length: a loop would mostly end in a misprediction."""
    cdef Py_ssize_t line
    for line in range(3):
        prefetch(start + min(line * CACHE_LINE, last - start))
    fetch_between(start + 3 * CACHE_LINE, last)


cdef inline void aim_at(Lookahead* ahead, const char* start, Py_ssize_t size) noexcept nogil:
    """Fetch what is left of the last target, and turn to these bytes."""
    fetch_between(ahead.next, ahead.last)
    ahead.next, ahead.last = start, start + size - 1
