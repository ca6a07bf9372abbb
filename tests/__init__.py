"""End-to-end tests, the test cluster and the benchmarks."""
