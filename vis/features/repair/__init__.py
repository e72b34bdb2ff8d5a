"""Repairs damaged journals."""
