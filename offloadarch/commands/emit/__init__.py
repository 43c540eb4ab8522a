"""`emit` writes files for builds that have no offloadarch."""
