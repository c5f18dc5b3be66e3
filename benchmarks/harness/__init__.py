"""What the scenarios share: data, the service, load, and the reporting of figures."""
