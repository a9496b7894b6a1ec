"""What the features share: the service's wiring, and a project's settings and scores."""
