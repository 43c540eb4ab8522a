"""One file for each programming model. core/model.py says what such a file provides."""
