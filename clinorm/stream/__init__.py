"""What processes share through Kafka, Redis and the model folder."""
