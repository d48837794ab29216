"""One router for each resource. Handlers that block are plain functions, and hold no SQL."""
