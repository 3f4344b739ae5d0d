"""What a worker tells its operators: logs, counts and metrics."""
