"""Headstart measures what a model's prelabels save your labelers in Label Studio."""
