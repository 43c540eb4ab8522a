"""One folder for each maker of GPUs. core/vendor.py lists the parts that such a folder has."""
