"""The stencil benchmark: its suite, its peers and its tables."""
