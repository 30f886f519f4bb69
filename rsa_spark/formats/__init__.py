"""Text -> sequences and tracks, with one module for each file format."""
