"""The name by which the manual reads a file."""

from refimpl.data.files.reading import read_table as read_table
