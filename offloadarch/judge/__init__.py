"""What a machine loads from built files. Start at reading.py, and then loads.py."""
