"""Looking for the secrets' items in raw cells, apart from the reader, so that no verdict rests on a misread file."""
