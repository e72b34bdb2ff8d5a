"""Review: was the work checked, and what did it destroy?"""
