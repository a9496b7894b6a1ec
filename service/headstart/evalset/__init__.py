"""The clean eval set."""
