"""The Ray Serve deployments, the HTTP API, the console and the command line."""
