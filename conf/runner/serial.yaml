# One session at a time, for a tight rate limit or a subject that is not thread-safe.
concurrency: 1
