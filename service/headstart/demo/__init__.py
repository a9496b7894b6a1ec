"""A simulated training session that goes through the real service."""
