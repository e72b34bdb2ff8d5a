"""Tasks, todos, goals and cron jobs."""
