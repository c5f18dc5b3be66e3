"""Whether answers still hold: on request, and as a feed with webhooks."""
