"""What any job runs on: compiled kernels, threads, child processes, progress and atomic output."""
