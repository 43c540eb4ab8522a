"""Files that hold other files: folders, static archives, zip files, tar files and container images."""
