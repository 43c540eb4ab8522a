"""Plans a CMake build. The files in cmake/ send facts, and carry out the steps that come back."""
