"""Benchmarks of linclass beside its peers. Run `python -m bench --help` from the repository."""
