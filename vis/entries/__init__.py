"""The rows and details of turns, calls, tasks and markers."""
