"""The theorems that a regression library must obey. Installs as `refimpl.properties`."""
