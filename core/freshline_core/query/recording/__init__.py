"""The record that is made durable before a response is given."""
