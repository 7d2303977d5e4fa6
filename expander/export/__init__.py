"""Exports for clusters that run without the proxy."""
