"""Everything around the kernels: epochs, streams, shuffling, stopping and divergence."""
