"""From scored annotations to a report. Pure functions."""
