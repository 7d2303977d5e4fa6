"""The stored file format, the home directory, readers of user files, and progress reports."""
