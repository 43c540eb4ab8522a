"""What built files hold, counted as the commands count it: in translation units."""
