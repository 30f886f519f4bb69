"""An RSA table for people: as text, as a picture, and on a structure. None of it needs Spark."""
