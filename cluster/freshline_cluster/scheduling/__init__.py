"""All that the Scheduler does without a request."""
