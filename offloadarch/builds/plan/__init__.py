"""What the plans for CMake and for Meson share."""
