"""Backups: one file that holds the database and the data folder, and restores into SQLite or Postgres."""
