"""What a person reads: the files of a run, and plots."""
