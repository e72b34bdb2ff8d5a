"""The transcript model and its ops: grades, sequencing, pagination, store and replica."""
