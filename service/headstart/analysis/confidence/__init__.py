"""How well confidence tells the predictions that labelers keep from those that they delete."""
