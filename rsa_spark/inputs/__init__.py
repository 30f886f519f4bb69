"""From a job's INPUT arguments to records and evidence."""
