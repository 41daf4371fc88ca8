"""Measuring classifiers and choosing their settings."""
