"""Files that hold other files: folders, static archives, zip files and tar files."""
