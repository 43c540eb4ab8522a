"""Facts about a build in, a plan out. Also the headers, and other tools' spellings of a list."""
