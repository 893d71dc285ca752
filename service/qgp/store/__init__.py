"""Model records in SQL, and their files in a folder or a bucket."""
