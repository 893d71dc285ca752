"""Real servers, workers, databases and buckets on loopback, for the benchmarks and the tests."""
