"""What a worker runs on: its threads, its cache folder, its log and its metrics."""
