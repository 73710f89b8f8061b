"""Distances between the leaf distributions of two models: exact, or else by Monte Carlo."""
