"""The same pipeline on many machines, through Ray Data. Only a run on a cluster imports Ray."""
