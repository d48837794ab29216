"""The HTTP API and its storage. Private: the routes and the commands are the public surface."""

import atexit
import gc

# Every command and process of the service starts here. Full collections, which walk all that has
# been imported, would take a fifth of the time to start and stop.
gc.set_threshold(*gc.get_threshold()[:2], 1000)
atexit.register(gc.freeze)
