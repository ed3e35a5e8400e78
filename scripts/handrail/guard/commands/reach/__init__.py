"""Harm that is out of reach: to databases, volumes, clouds and devices. `rows` lists it, and `matching` reads that."""
