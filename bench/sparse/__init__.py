"""The sparse benchmark: its matrices, its versions of each kernel and its tables."""
