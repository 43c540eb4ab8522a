"""`path` says where the files that builds need are installed."""
