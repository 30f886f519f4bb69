"""Joins what many files say into proteins: by name, then residue by residue."""
