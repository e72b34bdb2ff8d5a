"""Taking the changes of Write and Edit back out of the working tree."""
