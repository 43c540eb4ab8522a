from doctor_files import library  # noqa: F401
