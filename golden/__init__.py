"""Stored results from R and NIST. Installs as `refimpl.golden`."""
