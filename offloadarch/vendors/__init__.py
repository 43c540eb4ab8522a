"""One folder for each GPU vendor. core/vendor.py says what such a folder holds."""
