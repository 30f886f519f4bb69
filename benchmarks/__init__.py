"""Measurements of speed, memory and precision. None of them is a test."""
