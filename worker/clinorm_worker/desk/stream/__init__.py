"""The desk's side of Kafka."""
