"""Mending damaged journals."""
