"""Stands between Label Studio and a project's ML backend, to keep a random sample blind."""
