"""Running a search: its budget, its process and its progress line. No solver."""
