"""The pages, and the tabs of a run's page. `parts` says how users' text must be shown."""
