"""What a session proves about the working tree: one history of files, over all agents."""
