"""The worker's speed and memory on Apache Kafka: `python -m benchmarks.stream --help`."""
