"""Known structures as evidence: a library of them, its search, and the track that results."""
