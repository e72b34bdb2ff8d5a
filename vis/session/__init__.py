"""Open sessions: agents, scenes, following, and questions that involve several agents."""
