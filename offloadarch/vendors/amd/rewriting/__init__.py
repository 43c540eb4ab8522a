"""How AMD's containers of device code are rewritten."""
