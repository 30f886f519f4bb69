"""The jobs, one module each, and what they share. Only this package imports pyspark."""
