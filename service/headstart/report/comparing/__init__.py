"""Says which of two models is better, from fair evidence only."""
