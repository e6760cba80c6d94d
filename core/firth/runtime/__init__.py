"""What all long or configurable work shares: settings, progress, threads and the work budget."""
