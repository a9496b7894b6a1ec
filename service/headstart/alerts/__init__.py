"""Alerts: their types, how one is raised, and its delivery."""
