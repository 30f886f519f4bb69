"""Recipes, the one engine that trains and runs them, and saved models."""
