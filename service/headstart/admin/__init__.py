"""Running an installation: connect, forget, doctor, backup, rotation and monitoring."""
