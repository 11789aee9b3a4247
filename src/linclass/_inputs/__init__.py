"""From the caller's data to what the kernels take."""
