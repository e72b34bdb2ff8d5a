"""Open sessions: agents, scenes, following, and the answers that span agents."""
