"""Blinded review: patches go out without their arms, and ratings come back to them."""
