"""The REST API: parse the request, call inward, shape the reply."""
