"""The steps of a job, which every interface shares: prepare, solve, audit and release."""
