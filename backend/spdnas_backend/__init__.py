"""The HTTP API and its storage. Private: the routes and the commands are the public surface."""
