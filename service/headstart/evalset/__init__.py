"""The clean eval set: drawn at random, labeled from scratch, frozen, and never trained on."""
