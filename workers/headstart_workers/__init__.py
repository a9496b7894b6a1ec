"""The RQ jobs and the worker process."""
