"""Graphlift's engine: plans a study, runs it and records it."""

__version__ = "0.2.0"
