"""The bodies of HTTP requests and responses, shared by the service, its OpenAPI document and the client."""
