"""Kimi Code journals as transcripts. Pure: no files, clock or terminal."""
