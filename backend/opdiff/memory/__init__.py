"""Memory snapshots: loading, replay, views of the result, and a model of the allocator."""
