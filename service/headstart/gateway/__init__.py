"""Stands between Label Studio and a project's ML backend: blind sample, challenger, cut-offs."""
