"""Keeps the scores in step with Label Studio, and starts every background loop."""
