"""From the bytes of a journal to numbered, migrated records and their branch tree."""
