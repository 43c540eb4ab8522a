"""The `env` command."""
